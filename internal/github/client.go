// Package github is the part of GitHub's API that a bump needs, for one
// repository, with the API's traps handled in one place.
package github

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// What each cache may hold, in bytes.
const (
	replyBudget    = 24 << 20
	blobBudget     = 24 << 20
	snapshotBudget = 16 << 20
)

// Options say how to reach the repository.
type Options struct {
	URL           string // of the REST API, or of an Enterprise Server
	Repo          string // OWNER/NAME
	Token         string
	TokenSource   string // where the token was read, for messages
	AppID         int64  // if set, the App's key is used in place of a token
	AppKey        []byte
	WriteInterval time.Duration
	ReadOnly      bool // every write fails with ErrReadOnly, and no write access is needed
}

// Client talks to one repository. It is safe for concurrent use.
type Client struct {
	// Login is the account that the token belongs to, or an App's SLUG[bot].
	Login string
	// DefaultBranch is the branch that pull requests go into.
	DefaultBranch string
	// WebURL is the repository's page.
	WebURL string
	// Access is what GitHub told of the credential's rights.
	Access Access

	api         *gh.Client
	wire        *wire
	owner, name string
	email       string
	replies     *cache[reply]
	blobs       *cache[[]byte]
	snapshots   *cache[*Snapshot]
}

func newAPI(base *url.URL, transport http.RoundTripper) *gh.Client {
	api := gh.NewClient(&http.Client{Transport: transport, CheckRedirect: followMoves})
	api.BaseURL, api.UserAgent = base, "nightbump"
	return api
}

// Repo returns OWNER/NAME as GitHub spells it.
func (c *Client) Repo() string { return c.owner + "/" + c.name }

// Email returns the address that our commits carry.
func (c *Client) Email() string { return c.email }

// Status returns the HTTP status with which GitHub refused a call, or 0.
func Status(err error) int {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	if refusal, ok := errors.AsType[*graphError](err); ok {
		return graphStatuses[refusal.Type]
	}
	return 0
}

// unlessMissing makes it a success to delete what is not there.
func unlessMissing(err error) error {
	if Status(err) == http.StatusNotFound {
		return nil
	}
	return err
}
