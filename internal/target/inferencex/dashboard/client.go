// Package dashboard reads published results from the InferenceX dashboard's API.
package dashboard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/network"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/target/inferencex/artifacts"
)

const (
	maxReplyBytes   = 256 << 20 // a model's whole history comes in one reply
	requestTimeout  = 2 * time.Minute
	idleConnections = 2
)

// displayNames maps a model prefix to the name that the API takes for it.
var displayNames = map[string]string{
	"dsr1":            "DeepSeek-R1-0528",
	"dsv4":            "DeepSeek-V4-Pro",
	"dsv41flash":      "DeepSeek-V4.1-Flash",
	"glm5":            "GLM-5",
	"glm5.1":          "GLM-5",
	"glm5.2":          "GLM-5.2",
	"glm5.3":          "GLM-5.2",
	"glm5.3flash":     "GLM-5.3-Flash",
	"gptoss":          "gpt-oss-120b",
	"kimik2.5":        "Kimi-K2.5",
	"kimik2.6":        "Kimi-K2.5",
	"kimik2.7-code":   "Kimi-K2.5",
	"kimik3":          "Kimi-K3",
	"kimik3.1":        "Kimi-K3.1-Pro",
	"llama70b":        "Llama-3.3-70B-Instruct-FP8",
	"minimaxm2.5":     "MiniMax-M2.5",
	"minimaxm2.7":     "MiniMax-M2.5",
	"minimaxm3":       "MiniMax-M3",
	"minimaxm31flash": "MiniMax-M3.1-Flash",
	"musespark":       "Muse-Spark-Open",
	"qwen3.5":         "Qwen-3.5-397B-A17B",
	"qwen3.8next":     "Qwen3.8-Flash-Next",
	"qwen3.827b":      "Qwen3.8-27B",
	"qwen3.827beager": "Qwen3.8-27B-Eager",
}

// Client reads one dashboard. It is safe for concurrent use.
type Client struct {
	base   string
	models map[string]string
	http   *http.Client

	evaluations struct {
		sync.Mutex
		scores []results.Score
		read   time.Time
	}
}

// New returns a client for the API at baseURL, which ends in /api/v1. models
// maps model prefixes to display names, over the built-in ones.
func New(baseURL string, models map[string]string) *Client {
	names := maps.Clone(displayNames)
	maps.Copy(names, models)
	client := &http.Client{Transport: connections, Timeout: requestTimeout}
	return &Client{base: strings.TrimRight(baseURL, "/"), models: names, http: client}
}

var connections = network.NewTransport(idleConnections)

// WithIdleLimit ends a request when the dashboard has been silent for so long. Call it before the client is shared.
func (c *Client) WithIdleLimit(limit time.Duration) *Client {
	if limit > 0 {
		c.http.Transport = network.IdleLimit{Next: connections, Limit: limit}
		c.http.Timeout = max(requestTimeout, limit)
	}
	return c
}

// statusError is a reply other than 200.
type statusError struct {
	route  string
	status int
}

func (e *statusError) Error() string {
	return fmt.Sprintf("dashboard: %s answered %d %s", e.route, e.status, http.StatusText(e.status))
}

func hasStatus(err error, status int) bool {
	reply, ok := errors.AsType[*statusError](err)
	return ok && reply.status == status
}

// request is one call of the API.
type request struct {
	route string
	query url.Values
}

func (c *Client) address(r request) string {
	return strings.TrimSuffix(c.base+"/"+r.route+"?"+r.query.Encode(), "?")
}

// source links to a request, without any login that the base URL holds.
func (c *Client) source(name string, r request) results.Source {
	link, err := url.Parse(c.address(r))
	if err != nil {
		return results.Source{Name: name}
	}
	link.User = nil
	return results.Source{Name: name, URL: link.String()}
}

func (c *Client) get(ctx context.Context, r request) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.address(r), nil)
	if err != nil {
		return nil, errors.New("dashboard: dashboard.url is no valid URL")
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "nightbump")
	reply, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("dashboard: %w", err)
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return nil, &statusError{r.route, reply.StatusCode}
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("dashboard: read %s: %w", r.route, err)
	case len(body) > maxReplyBytes:
		return nil, fmt.Errorf("dashboard: %s sent more than the limit of %d MiB", r.route, maxReplyBytes>>20)
	}
	return body, nil
}

// list fetches a route that answers with an array. Anything else must not pass
// for an empty one, which would read as "nothing published".
func (c *Client) list(ctx context.Context, r request) ([]byte, error) {
	body, err := c.get(ctx, r)
	text := bytes.TrimSpace(body)
	if err == nil && (!bytes.HasPrefix(text, []byte("[")) || !bytes.HasSuffix(text, []byte("]"))) {
		return nil, fmt.Errorf("dashboard: %s did not answer with a list", r.route)
	}
	return body, err
}

// latestImages fetches a line for every curve of every model.
func (c *Client) latestImages(ctx context.Context) ([]line, error) {
	body, err := c.list(ctx, request{route: "latest-images"})
	if err != nil {
		return nil, err
	}
	var lines []line
	if err := json.Unmarshal(body, &lines); err != nil {
		return nil, fmt.Errorf("dashboard: latest-images: %w", err)
	}
	if len(lines) == 0 {
		// Believed, it would let a slower image pass for want of a baseline.
		return nil, errors.New("dashboard: latest-images has no row for any model, which is taken for an outage")
	}
	return lines, nil
}

// rows fetches a list of results, and keeps those that are wanted.
func (c *Client) rows(ctx context.Context, r request, wanted func(results.Curve) bool) (results.Rows, error) {
	body, err := c.list(ctx, r)
	if err != nil {
		return results.Rows{}, err
	}
	var kept results.Rows
	found := false
	err = artifacts.Parse(r.route, body, func(rows results.Rows) {
		found = true
		kept.Add(results.Rows{
			Samples: lists.Filter(rows.Samples, func(s results.Sample) bool { return wanted(results.CurveOf(s.Identity)) }),
			Scores:  lists.Filter(rows.Scores, func(s results.Score) bool { return wanted(results.CurveOf(s.Identity)) }),
		})
	})
	if err != nil {
		// The cause is not wrapped: a bad reply is an outage to wait out, not the user's bad input.
		return results.Rows{}, errors.New("dashboard: " + err.Error())
	}
	if !found && len(bytes.Trim(body, "[] \t\r\n")) > 0 {
		return results.Rows{}, fmt.Errorf("dashboard: %s answered with a list that holds no results", r.route)
	}
	return kept, nil
}

// scores fetches every model's evals, which come in one reply. Bumps that start together share it.
func (c *Client) scores(ctx context.Context, r request) ([]results.Score, error) {
	last := &c.evaluations
	last.Lock()
	defer last.Unlock()
	// An empty answer may be an outage, so it is not shared.
	if len(last.scores) == 0 || time.Since(last.read) > time.Minute {
		rows, err := c.rows(ctx, r, func(results.Curve) bool { return true })
		if err != nil {
			return nil, err
		}
		last.scores, last.read = rows.Scores, time.Now()
	}
	return last.scores, nil
}

// Models returns the prefixes of the models that have published results, sorted.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	lines, err := c.latestImages(ctx)
	return lists.SortedSet(lists.Map(lines, func(l line) string { return l.Model })), err
}
