package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

const (
	pageSize = 1000 // the most that ghcr.io and ECR give

	maxTags      = 200_000
	maxPages     = 2000
	maxIdlePages = 3 // in a row, that add no tag
)

// errCursorRefused is how ECR answers a tag name in last, where it wants a token of its own.
var errCursorRefused = errors.New("the page was refused")

// listing returns every tag of a repository, or an error: never some of them.
func (s *scan) listing(repo repository) (map[string]bool, error) {
	return s.listings.get(repo, func() (map[string]bool, error) {
		sess, err := s.session(repo)
		var tags map[string]bool
		if err == nil {
			tags, err = sess.list(s.ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot list the tags of %s: %w", repo, err)
		}
		return tags, nil
	})
}

// tags returns the listed tags that fit a row, in no order.
func (s *scan) tags(r *row) ([]*tag, error) {
	return s.rows.get(r, func() ([]*tag, error) {
		names, err := s.listing(r.repo)
		var tags []*tag
		for name := range names {
			if t, ok := r.parse(name); ok {
				tags = append(tags, new(t))
			}
		}
		return tags, err
	})
}

// list pages by itself, since the library's lister has no limits and takes a
// missing Link, or a reply without tags, for the end.
func (sess *session) list(ctx context.Context) (map[string]bool, error) {
	tags := map[string]bool{}
	at := sess.pageAfter("")
	guessed := false // no Link named this page
	for pages, idle, previous := 1, 0, 0; ; pages++ {
		page, next, err := sess.page(ctx, at)
		if err == nil && len(page) == 0 && !guessed {
			page, next, err = sess.page(ctx, at) // an empty page may be passing
		}
		switch {
		case guessed && errors.Is(err, errCursorRefused):
			return tags, nil
		case err != nil:
			return nil, err
		case pages == 1 && len(page) == 0 && next == nil:
			return nil, errors.New("the registry lists no tag at all, which is taken for an outage")
		}
		known := len(tags)
		for _, name := range page {
			tags[name] = true
		}
		idle++
		if len(tags) > known {
			idle = 0
		}
		guessed = next == nil && idle == 0 && looksFull(len(page), previous)
		if guessed {
			next = sess.pageAfter(page[len(page)-1])
		}
		switch {
		case len(tags) > maxTags, next != nil && pages == maxPages:
			return nil, fmt.Errorf("the listing is over the limit of %d tags or %d pages", maxTags, maxPages)
		case next == nil:
			return tags, nil
		case idle == maxIdlePages:
			return nil, errors.New("the registry's pages go round without adding tags")
		}
		at, previous = next, len(page)
	}
}

// looksFull reports whether a page may have met a cap on its size. Some
// registries cap pages and send no Link, so such a page is not taken for the last.
func looksFull(size, previous int) bool { return size == previous || size%50 == 0 }

func (sess *session) pageAfter(last string) *url.URL {
	query := url.Values{"n": {strconv.Itoa(pageSize)}}
	if last != "" {
		query.Set("last", last)
	}
	return &url.URL{
		Scheme: sess.name.Scheme(), Host: sess.name.RegistryStr(),
		Path: "/v2/" + sess.name.RepositoryStr() + "/tags/list", RawQuery: query.Encode(),
	}
}

func (sess *session) page(ctx context.Context, at *url.URL) (tags []string, next *url.URL, err error) {
	var reply struct{ Tags json.RawMessage }
	header, err := getJSON(ctx, sess.http, at.String(), &reply)
	if status(err) == http.StatusNotFound {
		return nil, nil, fmt.Errorf("%s does not have the repository (404)", at.Host)
	}
	if status(err) == http.StatusBadRequest || status(err) == http.StatusMethodNotAllowed {
		return nil, nil, fmt.Errorf("%w: %w", errCursorRefused, sess.explain(err))
	}
	if err != nil {
		return nil, nil, sess.explain(err)
	}
	if json.Unmarshal(reply.Tags, &tags) != nil {
		return nil, nil, errors.New("the reply holds no list of tags")
	}
	next, err = nextPage(at, strings.Join(header.Values("Link"), ","))
	return tags, next, err
}

func getJSON(ctx context.Context, client *http.Client, address string, reply any) (http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if err := transport.CheckError(resp, http.StatusOK); err != nil {
		return nil, err
	}
	if err := json.NewDecoder(resp.Body).Decode(reply); err != nil {
		return nil, fmt.Errorf("the reply is cut short or is not the JSON expected: %w", err)
	}
	return resp.Header, nil
}

var (
	linkShape = regexp.MustCompile(`<([^>]*)>([^<]*)`)
	relNext   = regexp.MustCompile(`(?i)rel\s*=\s*"?[\w ]*\bnext\b`)
)

// nextPage reads a Link header (RFC 8288). It returns nil on the last page.
func nextPage(at *url.URL, header string) (*url.URL, error) {
	links := linkShape.FindAllStringSubmatch(header, -1)
	if links == nil && header != "" {
		return nil, fmt.Errorf("cannot read the Link header %.100q", header)
	}
	for _, link := range links {
		target, parameters := link[1], link[2]
		if target == "" || strings.Contains(strings.ToLower(parameters), "rel") && !relNext.MatchString(parameters) {
			continue
		}
		next, err := at.Parse(target)
		if err != nil || next.Host != at.Host {
			return nil, fmt.Errorf("the next page, %.100q, is not on %s", target, at.Host)
		}
		return next, nil
	}
	return nil, nil
}
