package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v62/github"
	"golang.org/x/time/rate"

	"github.com/nightbump/nightbump/internal/files/input"
)

// enterprisePath is where Enterprise Server has its REST API.
const enterprisePath = "/api/v3/"

var errNotAPI = errors.New("not GitHub's REST API")

// Connect proves that the credential works and, as far as GitHub tells, can write to the repository.
func Connect(ctx context.Context, options Options) (*Client, error) {
	bases, err := apiURLs(options.URL)
	if err != nil {
		return nil, err
	}
	if options.AppID == 0 && !wellFormed(options.Token) {
		return nil, input.Errorf("the GitHub token is empty, or holds a space or another character that no token has; copy it again")
	}
	for _, base := range bases {
		c, err := identify(ctx, base, options)
		if errors.Is(err, errNotAPI) {
			continue
		} else if err != nil {
			return nil, err
		}
		return c, c.findRepository(ctx, options.ReadOnly)
	}
	return nil, refusedAtStartUp("%s is not GitHub's REST API; correct github.url", options.URL)
}

// apiURLs returns where the API may be, given its address or the site's.
func apiURLs(address string) ([]*url.URL, error) {
	base, err := url.Parse(strings.TrimRight(address, "/") + "/")
	if err != nil || base.Host == "" || base.User != nil || base.RawQuery != "" {
		return nil, input.Errorf("github.url is not an address like https://api.github.com or https://HOST/api/v3")
	}
	base.Host = strings.ToLower(base.Host)
	switch host := strings.TrimPrefix(strings.TrimPrefix(base.Host, "api."), "www."); {
	case host == "github.com" || strings.HasSuffix(host, ".ghe.com"):
		return []*url.URL{{Scheme: "https", Host: "api." + host, Path: "/"}}, nil
	case base.Path == "/":
		return []*url.URL{base, base.JoinPath(enterprisePath)}, nil
	}
	return []*url.URL{base}, nil
}

func identify(ctx context.Context, base *url.URL, options Options) (*Client, error) {
	c := &Client{
		wire: newWire(base, options.Timeout), anonymous: newSourceReader(base, "", options.Timeout),
		keptName: options.Repo, signCommits: options.SignCommits,
		replies: newCache[reply](replyBudget), blobs: newCache[[]byte](blobBudget), snapshots: newCache[*Snapshot](snapshotBudget),
	}
	c.identity.Store(&Identity{Name: options.Repo})
	sender := &transport{wire: c.wire, writes: rate.NewLimiter(rate.Every(options.WriteInterval), 1), readOnly: options.ReadOnly}
	c.api = newAPI(base, sender)

	var user *gh.User
	var err error
	if options.AppID == 0 {
		personal := &userToken{wire: c.wire, current: options.Token, reread: options.RereadToken}
		sender.token = personal.token
		user, err = c.identifyUser(ctx, options.TokenSource)
		personal.owner = user.GetID()
	} else {
		var a *app
		a, err = newApp(newWire(base, options.Timeout), options.AppID, options.AppKey)
		if err == nil {
			sender.token = a.token
			user, err = c.identifyApp(ctx, a)
		}
	}
	site := "github.com"
	if base.Path == enterprisePath {
		site = base.Hostname()
	}
	c.Login, c.email = user.GetLogin(), fmt.Sprintf("%d+%s@users.noreply.%s", user.GetID(), user.GetLogin(), site)
	return c, err
}

func (c *Client) identifyUser(ctx context.Context, tokenSource string) (*gh.User, error) {
	user, response, err := c.api.Users.Get(ctx, "")
	switch status := Status(err); {
	case status == http.StatusUnauthorized:
		return nil, input.Errorf("%s rejected the token in %s; replace it with one that is valid and has not expired", c.api.BaseURL.Host, tokenSource)
	case status == http.StatusForbidden && !strings.Contains(err.Error(), "by integration"):
		return nil, forbidden("the token", err)
	case status == http.StatusForbidden:
		return nil, input.Errorf("the token belongs to no user; use a personal access token or a GitHub App, as labels set with a workflow's own token start no sweep")
	case err != nil || user.GetLogin() == "":
		return nil, explainFirstCall(err)
	}
	c.Access = tokenAccess(response)
	return user, nil
}

// explainFirstCall tells a web site, which answers with a page, a redirect or
// a 404, from an API that is out of reach.
func explainFirstCall(err error) error {
	reply, bad := errors.AsType[*BadReplyError](err)
	page := bad && reply.status != 0
	if status := Status(err); err == nil || page || status/100 == 3 || status == http.StatusNotFound || status == http.StatusNotAcceptable {
		return errNotAPI
	}
	return unreachable(err)
}

// forbidden quotes a 403, as only GitHub's words tell single sign-on from a token policy or an IP allow list.
func forbidden(subject string, err error) error {
	return refusedAtStartUp("GitHub refuses %s with %s; check the token's access, its single sign-on "+
		"authorisation and the organisation's IP allow list", subject, refusalText(err))
}

func unreachable(err error) error { return fmt.Errorf("cannot reach GitHub: %w", err) }

func (c *Client) findRepository(ctx context.Context, readOnly bool) error {
	owner, name := c.ownerAndName()
	repo, err := checked(c.api.Repositories.Get(ctx, owner, name))
	switch {
	case Status(err) == http.StatusForbidden:
		return forbidden(c.Login+" access to "+c.Repo(), err)
	case IsGone(err):
		return refusedAtStartUp("the repository %s does not exist, or %s's token cannot see it; check --repo and the token's access", c.Repo(), c.Login)
	case err != nil:
		return unreachable(err)
	}
	// A renamed repository redirects, and not every write follows.
	identity := identityOf(repo)
	identity.Login = c.Login
	c.identity.Store(&identity)
	c.keptName, c.DefaultBranch, c.WebURL = identity.Name, identity.DefaultBranch, identity.WebURL
	push, stated := repo.GetPermissions()["push"]
	// To an App, GitHub states no rights here, whatever it has.
	c.Access.CannotPush, c.Access.Private = stated && !push && !c.Access.App, repo.GetPrivate()
	if readOnly {
		return nil
	}
	return c.CheckAccess()
}

// CheckAccess says how to get the write access that is known to be missing, if any is.
func (c *Client) CheckAccess() error {
	missing := strings.Join(c.Access.Lacks(), ", ")
	switch {
	case c.Access.CannotPush:
		return input.Errorf("%s cannot push to %s; give that account write access", c.Login, c.Repo())
	case missing == "":
		return nil
	case c.Access.App:
		return input.Errorf("%s may not write %s; grant that in the App's permissions, and accept the change on its installation", c.Login, missing)
	}
	return input.Errorf("%s's token lacks the scope %s; add it in the token's settings", c.Login, missing)
}
