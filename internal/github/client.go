// Package github is the part of GitHub's API that a bump needs, for one
// repository, with the API's traps handled in one place.
package github

import (
	"net/http"
	"net/url"
	"sync/atomic"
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
	URL         string // of the REST API, or of an Enterprise Server
	Repo        string // OWNER/NAME
	Token       string
	TokenSource string // where the token was read, for messages
	// RereadToken, if set, is asked for another token when GitHub rejects the present one.
	RereadToken   func() (string, error)
	AppID         int64 // if set, the App's key is used in place of a token
	AppKey        []byte
	WriteInterval time.Duration
	Timeout       time.Duration // of a request, and of a silence in a download; a minute unless set
	SignCommits   bool          // commits name no author or committer, so that GitHub signs an App's
	ReadOnly      bool          // every write fails with ErrReadOnly, and no write access is needed
}

// Client talks to one repository. It is safe for concurrent use.
type Client struct {
	// Login is the account that the token belongs to, or an App's SLUG[bot].
	Login string
	// DefaultBranch is the branch that pull requests went into at Connect. Identity has the present one.
	DefaultBranch string
	// WebURL is the repository's page at Connect.
	WebURL string
	// Access is what GitHub told of the credential's rights.
	Access Access

	api         *gh.Client
	wire        *wire
	anonymous   *Client // for public source that is refused to the token
	identity    atomic.Pointer[Identity]
	keptName    string
	signCommits bool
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

// Email returns the address that our commits carry.
func (c *Client) Email() string { return c.email }
