package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// ErrNotFound is the registry's word that a tag or digest does not exist.
var ErrNotFound = errors.New("not found in the registry")

// Options configure a Client. The zero value talks to the registries that
// references name, with the credentials in Docker's store.
type Options struct {
	// Mirror is the URL of a registry that gets every request, by repository
	// path. No other host is then contacted.
	Mirror string
	// CacheDir keeps manifests and image configs by digest; "" keeps nothing.
	CacheDir string
	// Lines extend the built-in table.
	Lines []Line
	// Copies maps a repository in a mirror or a private registry to the one
	// that it copies, whose tag lines it then has.
	Copies map[string]string
	// AnyRepository lets pins move that are on no line. A repository whose path
	// ends in a known one is taken for its copy, and any other pin moves to the
	// newest tag that differs from it only in version, date and commit.
	AnyRepository bool
	// Transport sends the requests; nil is a default that honours HTTPS_PROXY.
	Transport http.RoundTripper
	// Timeout shortens the 20 seconds that a request, or a credential helper, may take.
	Timeout time.Duration
}

// Client reads registries. It is safe for concurrent use, and between calls it
// remembers nothing that a registry can change.
type Client struct {
	lines     table
	mirror    *url.URL
	cache     *cache
	transport http.RoundTripper
	limiters  memo[string, *hostLimiter] // by host

	originals     map[repository]repository // by copy
	anyRepository bool
	derived       memo[derivation, table]

	timeout    time.Duration
	helperTurn chan struct{} // held while Docker's credential store is read
}

// NewClient returns a client. It contacts nothing.
func NewClient(o Options) (*Client, error) {
	lines, err := newTable(o.Lines)
	if err != nil {
		return nil, err
	}
	c := &Client{lines: lines, cache: &cache{dir: o.CacheDir}, transport: o.Transport}
	c.anyRepository = o.AnyRepository
	c.originals, err = lines.readCopies(o.Copies)
	if err != nil {
		return nil, err
	}
	c.timeout, c.helperTurn = requestTimeout, make(chan struct{}, 1)
	if o.Timeout > 0 {
		c.timeout = min(o.Timeout, requestTimeout)
	}
	if c.transport == nil {
		c.transport = remote.DefaultTransport
	}
	if o.Mirror != "" {
		c.mirror, err = url.Parse(o.Mirror)
		if err != nil || c.mirror.Host == "" || c.mirror.Scheme != "http" && c.mirror.Scheme != "https" {
			return nil, errors.New("the mirror must be a URL that starts with http:// or https://")
		}
	}
	return c, nil
}

// Digest returns the index digest that ref's tag names now, whatever digest ref
// itself has. For a reference without a tag it confirms that the digest exists.
func (c *Client) Digest(ctx context.Context, ref string) (string, error) {
	r, err := ParseRef(ref)
	if err != nil {
		return "", err
	}
	return c.newScan(ctx).digest(r.repository(), cmp.Or(r.tag, r.digest))
}

// locate returns where a repository is really read from.
func (c *Client) locate(repo repository) repository {
	if c.mirror == nil {
		return repo
	}
	// A path in the mirror's URL is a project, as Harbor and Artifactory have.
	project := strings.TrimPrefix(strings.Trim(c.mirror.Path, "/")+"/", "v2/")
	return repository{c.mirror.Host, strings.TrimPrefix(project+repo.path, "/")}
}

// scan is one consistent look at the registries: each question is asked once,
// and its answer or failure holds for all who share the scan. It lives no
// longer than the call whose context it holds.
type scan struct {
	*Client
	ctx context.Context
	// planning is set where a pin that is wrongly taken for deleted only makes its bump more urgent.
	planning bool

	logins    memo[string, *login] // by host
	sessions  memo[repository, *session]
	listings  memo[repository, map[string]bool]
	rows      memo[*row, []*tag]
	fields    memo[criteria, field]
	digests   memo[address, string]
	builds    memo[address, build]
	manifests memo[address, manifest]
	configs   memo[address, imageConfig]
	hubs      memo[repository, *hub]
}

// address is a tag or a digest in a repository.
type address struct {
	repo repository
	id   string
}

func (a address) String() string {
	if strings.Contains(a.id, ":") {
		return fmt.Sprintf("%s@%s", a.repo, a.id)
	}
	return fmt.Sprintf("%s:%s", a.repo, a.id)
}

func (c *Client) newScan(ctx context.Context) *scan { return &scan{Client: c, ctx: ctx} }
