// Package github is the part of GitHub's API that a bump needs, for one
// repository, with the API's traps handled in one place.
package github

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/nightbump/nightbump/internal/input"
)

const (
	pageSize = 100
	// maxPages bounds every listing, at 10,000 items.
	maxPages = 100
	// cachedBlobs is several times the number of configs and recipes in InferenceX.
	cachedBlobs = 2048
)

// Options say how to reach the repository.
type Options struct {
	URL           string // of the REST API, without a final slash
	Repo          string // OWNER/NAME
	Token         string
	TokenSource   string // where the token was read, for messages
	WriteInterval time.Duration
}

// Client talks to one repository. It is safe for concurrent use.
type Client struct {
	// Login is the account that the token belongs to.
	Login string
	// DefaultBranch is the branch that pull requests go into.
	DefaultBranch string
	// WebURL is the repository's page.
	WebURL string

	api         *gh.Client
	storage     *http.Client // for redirect targets, which must not see the token
	owner, name string
	email       string
	blobs       *lru.Cache[string, []byte]
}

// Connect proves that the token works and can write to the repository.
func Connect(ctx context.Context, options Options) (*Client, error) {
	base, err := url.Parse(options.URL + "/")
	if err != nil {
		return nil, input.Errorf("github.url: %v", err)
	}
	if strings.ContainsFunc(options.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, input.Errorf("the GitHub token holds a space or another character that no token has; copy it again")
	}
	c := &Client{
		api:     gh.NewClient(&http.Client{Transport: newTransport(base, options.Token, options.WriteInterval)}),
		storage: &http.Client{},
	}
	c.api.BaseURL, c.api.UserAgent = base, "nightbump"
	c.owner, c.name, _ = strings.Cut(options.Repo, "/")
	if c.blobs, err = lru.New[string, []byte](cachedBlobs); err != nil {
		return nil, err
	}
	if err := c.identify(ctx, options.TokenSource); err != nil {
		return nil, err
	}
	return c, c.findRepository(ctx)
}

func (c *Client) identify(ctx context.Context, tokenSource string) error {
	user, _, err := c.api.Users.Get(ctx, "")
	switch Status(err) {
	case http.StatusUnauthorized:
		return input.Errorf("%s rejected the token in %s; replace it with one that is valid and has not expired", c.api.BaseURL.Host, tokenSource)
	case http.StatusForbidden:
		return input.Errorf("the token belongs to no user; use a personal access token, as labels set with a workflow's own token start no sweep")
	case http.StatusNotFound:
		return input.Errorf("%s is not GitHub's REST API; correct github.url", c.api.BaseURL)
	}
	if err != nil {
		return fmt.Errorf("cannot reach GitHub: %w", err)
	}
	c.Login = user.GetLogin()
	c.email = fmt.Sprintf("%d+%s@users.noreply.github.com", user.GetID(), c.Login)
	return nil
}

func (c *Client) findRepository(ctx context.Context) error {
	repo, _, err := c.api.Repositories.Get(ctx, c.owner, c.name)
	if status := Status(err); status == http.StatusNotFound || status == http.StatusForbidden {
		return input.Errorf("the repository %s does not exist, or %s's token cannot see it; check --repo and the token's access", c.Repo(), c.Login)
	}
	if err != nil {
		return fmt.Errorf("cannot reach GitHub: %w", err)
	}
	if push, stated := repo.GetPermissions()["push"]; stated && !push {
		return input.Errorf("%s cannot push to %s; give that account write access", c.Login, c.Repo())
	}
	// A renamed repository redirects, and a redirected write would become a read.
	c.owner, c.name = repo.GetOwner().GetLogin(), repo.GetName()
	c.DefaultBranch, c.WebURL = repo.GetDefaultBranch(), repo.GetHTMLURL()
	return nil
}

// Repo returns OWNER/NAME as GitHub spells it.
func (c *Client) Repo() string { return c.owner + "/" + c.name }

// Status returns the HTTP status with which GitHub refused a call, or 0.
func Status(err error) int {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	return 0
}

// pages yields every item of a listing, and stops at the first error.
func pages[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		options := gh.ListOptions{PerPage: pageSize}
		for range maxPages {
			items, response, err := list(options)
			if err != nil {
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if options.Page = response.NextPage; options.Page == 0 {
				return
			}
		}
		yield(none, fmt.Errorf("a GitHub listing is longer than the limit of %d pages", maxPages))
	}
}

// collect reads a whole listing into our own type.
func collect[T, U any](items iter.Seq2[T, error], convert func(T) U) ([]U, error) {
	var all []U
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, convert(item))
	}
	return all, nil
}
