package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Access is what GitHub tells of a credential's rights. Of a fine-grained
// token it tells only what the account may do.
type Access struct {
	App         bool
	Permissions map[string]string // an App's, such as "contents": "write"
	Classic     bool
	Scopes      []string  // a classic token's
	Expires     time.Time // zero if never, or not told
	CannotPush  bool      // the account, whatever its token
	Private     bool      // the repository
}

func tokenAccess(response *gh.Response) Access {
	scopes := response.Header.Values("X-Oauth-Scopes")
	expires := response.TokenExpiration.Time
	// GitHub has been seen to state the present time for a fine-grained token.
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil && expires.Sub(date).Abs() < 5*time.Minute {
		expires = time.Time{}
	}
	return Access{
		Classic: len(scopes) > 0,
		Scopes:  strings.Fields(strings.ReplaceAll(strings.Join(scopes, ","), ",", " ")),
		Expires: expires,
	}
}

// Lacks names the permissions or scopes that a bump needs and that are known to be missing.
func (a Access) Lacks() (missing []string) {
	if a.App {
		for _, name := range []string{"actions", "contents", "pull_requests"} {
			if a.Permissions[name] != "write" {
				missing = append(missing, name)
			}
		}
	}
	if a.Classic && !slices.Contains(a.Scopes, "repo") && (a.Private || !slices.Contains(a.Scopes, "public_repo")) {
		missing = append(missing, "repo")
	}
	return missing
}

// CanWrite reports whether an account has write access to the repository.
func (c *Client) CanWrite(ctx context.Context, login string) (bool, error) {
	level, _, err := read(ctx, c, c.path("collaborators/%s/permission", url.PathEscape(login)), (*gh.RepositoryPermissionLevel).GetPermission)
	if IsGone(err) && strings.Contains(err.Error(), "is not a user") { // a plain 404 may be passing
		return false, nil
	}
	return level == "admin" || level == "maintain" || level == "write", err
}

// Probe is what GitHub made of a write that changes nothing.
type Probe struct {
	Permission string // as a token's settings name it
	Refused    bool
	Granted    bool // if neither, the write failed as it must, which proves nothing
}

// ProbeWrites tries the permissions that GitHub does not state, as those of a
// fine-grained token. Only Contents has a write that can succeed unseen: the
// empty blob. The others are a pull request from the default branch into
// itself, and a cancel of a run that cannot exist.
func (c *Client) ProbeWrites(ctx context.Context) ([]Probe, error) {
	var probes []Probe
	for _, try := range []struct {
		permission, path string
		body             any
	}{
		{"Contents", "git/blobs", map[string]string{"content": ""}},
		{"Pull requests", "pulls", map[string]string{"title": "nightbump doctor", "head": c.DefaultBranch, "base": c.DefaultBranch}},
		{"Actions", "actions/runs/0/cancel", nil},
	} {
		err := c.call(ctx, http.MethodPost, c.path("%s", try.path), try.body, nil)
		status := Status(err)
		if err != nil && status != http.StatusForbidden && status != http.StatusNotFound && status != http.StatusUnprocessableEntity {
			return nil, err
		}
		probes = append(probes, Probe{Permission: try.permission, Refused: status == http.StatusForbidden, Granted: err == nil})
	}
	return probes, nil
}
