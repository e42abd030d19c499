package github

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// ErrOtherRepository says that the repository's name now belongs to another.
var ErrOtherRepository = errors.New("the name now belongs to another repository")

// Identity is what can change about a repository while the agent runs, with the ID that cannot.
type Identity struct {
	ID            int64
	Name          string // OWNER/NAME
	DefaultBranch string
	WebURL        string
	Login         string // of the bot
}

func identityOf(repo *gh.Repository) Identity {
	return Identity{
		ID: repo.GetID(), Name: repo.GetOwner().GetLogin() + "/" + repo.GetName(),
		DefaultBranch: repo.GetDefaultBranch(), WebURL: repo.GetHTMLURL(),
	}
}

// Identity returns the identity as last read, which the client's own calls go by. It sends nothing.
func (c *Client) Identity() Identity { return *c.identity.Load() }

// ReadIdentity reads the identity afresh, and so follows a rename.
func (c *Client) ReadIdentity(ctx context.Context) (Identity, error) {
	login := c.Login
	if !c.Access.App {
		var err error
		login, _, err = read(ctx, c, "user", (*gh.User).GetLogin)
		if err != nil {
			return Identity{}, err
		}
	}
	return c.followRename(ctx, login)
}

func (c *Client) followRename(ctx context.Context, login string) (Identity, error) {
	known := c.Identity()
	now, _, err := read(ctx, c, "repos/"+known.Name, identityOf)
	if err != nil {
		return Identity{}, err
	}
	if now.ID != known.ID {
		return Identity{}, fmt.Errorf("%s: %w", known.Name, ErrOtherRepository)
	}
	now.Login = login
	c.identity.Store(&now)
	return now, nil
}

// RepositoryID returns the ID of the repository that has, or had, an OWNER/NAME.
func (c *Client) RepositoryID(ctx context.Context, name string) (int64, error) {
	other, _, err := read(ctx, c, "repos/"+escapeRef(name), identityOf)
	return other.ID, err
}

// IsRepository reports whether a webhook's repository is this one, under any of its names.
func (c *Client) IsRepository(id int64, name string) bool {
	known := c.Identity()
	return id != 0 && id == known.ID || strings.EqualFold(name, known.Name)
}

// Repo returns the OWNER/NAME that the agent's queues and workflows are kept
// under. A rename does not change it; Identity has the present name.
func (c *Client) Repo() string { return c.keptName }

// KeepName sets what Repo returns, which is otherwise the name at Connect. Call it before the client is shared.
func (c *Client) KeepName(name string) { c.keptName = name }

// ownerAndName returns the two parts of the present name.
func (c *Client) ownerAndName() (owner, name string) {
	owner, name, _ = strings.Cut(c.Identity().Name, "/")
	return owner, name
}
