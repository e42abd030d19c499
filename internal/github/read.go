package github

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

const (
	pageSize = 100
	// maxPages bounds every listing.
	maxPages = 100
)

// reply is a read as our own types hold it: a small part of GitHub's JSON,
// and nothing to decode again after a 304.
type reply struct {
	etag  string
	value any
	more  bool // GitHub named a next page
	asked time.Time
}

// path returns the address of something in the repository.
func (c *Client) path(format string, args ...any) string {
	return "repos/" + c.Identity().Name + "/" + fmt.Sprintf(format, args...)
}

// call sends one request, and decodes the answer unless that is nil.
func (c *Client) call(ctx context.Context, method, path string, body, answer any) error {
	request, err := c.api.NewRequest(method, path, body)
	if err != nil {
		return err
	}
	_, err = c.api.Do(ctx, request, answer)
	return err
}

// read is a conditional GET, which costs no quota while nothing has changed.
// The value is shared with other callers, and must not be modified.
func read[Wire, T any](ctx context.Context, c *Client, path string, convert func(Wire) T) (value T, more bool, err error) {
	arrived := time.Now()
	unlock, err := c.replies.lock(ctx, path)
	if err != nil {
		return value, false, err
	}
	defer unlock()
	last, _ := c.replies.get(path)
	earlier, cached := last.value.(T)
	if cached && last.asked.After(arrived) {
		// Someone asked while we waited our turn, so that answer is as fresh as ours would be.
		return earlier, last.more, nil
	}
	request, err := c.api.NewRequest(http.MethodGet, path, nil)
	if err != nil {
		return value, false, err
	}
	if cached && last.etag != "" {
		request.Header.Set("If-None-Match", last.etag)
	}
	var wire Wire
	asked := time.Now()
	response, err := c.api.Do(ctx, request, &wire)
	switch {
	case cached && Status(err) == http.StatusNotModified:
		value, last.asked = earlier, asked
	case err != nil:
		return value, false, err
	default:
		if err := checkAnswer(wire, response); err != nil {
			return value, false, err
		}
		value = convert(wire)
		last = reply{etag: response.Header.Get("ETag"), value: value, more: response.NextPage != 0, asked: asked}
	}
	c.replies.add(path, last, sizeOf(value))
	return value, last.more, nil
}

// pages yields every item of a listing, and stops at the first error.
func pages[Wire, T any](ctx context.Context, c *Client, path string, convert func(Wire) []T) iter.Seq2[T, error] {
	return pagesOf(ctx, c, path, pageSize, convert)
}

// pagesOf is pages, with size items on each.
func pagesOf[Wire, T any](ctx context.Context, c *Client, path string, size int, convert func(Wire) []T) iter.Seq2[T, error] {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	return func(yield func(T, error) bool) {
		var none T
		for page := 1; page <= maxPages; page++ {
			items, more, err := read(ctx, c, fmt.Sprintf("%s%sper_page=%d&page=%d", path, separator, size, page), convert)
			if err != nil {
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			// A full last page keeps its ETag when another page appears behind it.
			if !more && len(items) < size {
				return
			}
		}
		yield(none, fmt.Errorf("a GitHub listing is longer than the limit of %d pages", maxPages))
	}
}

// each makes the converter of a page from that of an item.
func each[Wire, T any](convert func(Wire) T) func([]Wire) []T {
	return func(wire []Wire) []T { return lists.Map(wire, convert) }
}

// collect reads a whole listing.
func collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	return collectWhile(items, func(T) bool { return true })
}

// collectWhile reads a listing up to the first item that is not wanted, and asks for no page after that.
func collectWhile[T any](items iter.Seq2[T, error], wanted func(T) bool) (all []T, _ error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if !wanted(item) {
			break
		}
		all = append(all, item)
	}
	return all, nil
}
