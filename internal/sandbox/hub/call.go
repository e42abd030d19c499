package hub

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

const (
	largestRequest = 64 << 20
	apiVersion     = "2022-11-28"
)

// A handler returns the reply's body: nil for none, raw for bytes, and JSON
// for anything else. It runs with h.mu held.
type handler func(*call) (any, error)

type raw []byte

// call is one request and what is known of its reply.
type call struct {
	*http.Request
	view
	user   *user
	body   []byte
	status int
	reply  http.Header
}

// refusal is an error as GitHub words it.
type refusal struct {
	status  int
	message string
	details []object
}

func (r *refusal) Error() string { return r.message }

var errNotFound = refuse(http.StatusNotFound, "Not Found")

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

func unprocessable(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

func validationFailed(detail object) error {
	return &refusal{status: http.StatusUnprocessableEntity, message: "Validation Failed", details: []object{detail}}
}

func invalidField(resource, field string) error {
	return validationFailed(object{"resource": resource, "code": "invalid", "field": field})
}

func invalid(resource, format string, args ...any) error {
	return validationFailed(object{"resource": resource, "code": "custom", "message": fmt.Sprintf(format, args...)})
}

// ifMissing gives GitHub's wording to a git object that is not there.
func ifMissing(err, instead error) error {
	if errors.Is(err, gitstore.ErrMissing) {
		return instead
	}
	return err
}

func (h *Hub) handle(pattern string, next handler) {
	h.serve(pattern, func(c *call) []byte { return h.answer(c, next) })
}

func (h *Hub) serve(pattern string, answer func(*call) []byte) {
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, view: view{h, "http://" + r.Host}, status: http.StatusOK, reply: w.Header()}
		var err error
		c.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, largestRequest))
		if err != nil {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		var body []byte
		h.locked(func() {
			c.reply.Set("Date", h.now().UTC().Format(http.TimeFormat))
			body = answer(c)
		})
		w.WriteHeader(c.status)
		_, _ = w.Write(body) // the client may have gone
	})
}

func (h *Hub) answer(c *call, next handler) []byte {
	c.user = h.authenticate(c.token())
	if c.user == nil {
		if c.Header.Get("Authorization") == "" {
			return c.encode(nil, refuse(http.StatusUnauthorized, "Requires authentication"))
		}
		return c.encode(nil, refuse(http.StatusUnauthorized, "Bad credentials"))
	}
	if version := c.Header.Get("X-GitHub-Api-Version"); version != "" && version != apiVersion {
		return c.encode(nil, refuse(http.StatusBadRequest, "API version %s is not supported.", version))
	}

	quota, free := &c.user.quota, c.URL.Path == "/rate_limit"
	quota.renew(time.Now())
	defer quota.report(c.reply, h.traps.ClockSkew)
	if !free {
		if err := c.limited(time.Now()); err != nil {
			quota.usage.Limited++
			return c.encode(nil, err)
		}
	}
	body := c.encode(next(c))
	if c.Method == http.MethodGet && c.status == http.StatusOK && c.unchanged(body) {
		c.status = http.StatusNotModified
		quota.usage.NotModified++
		return nil
	}
	if !free {
		quota.used++
		quota.usage.Counted++
	}
	return body
}

// token returns the request's credential, or "".
func (c *call) token() string {
	scheme, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "bearer") && !strings.EqualFold(scheme, "token") {
		return ""
	}
	return token
}

func (c *call) encode(body any, err error) []byte {
	if err != nil {
		r, ok := errors.AsType[*refusal](err)
		if !ok {
			r = &refusal{status: http.StatusInternalServerError, message: err.Error()}
		}
		c.status = r.status
		reason := object{"message": r.message, "documentation_url": "https://docs.github.com/rest", "status": strconv.Itoa(r.status)}
		if r.details != nil {
			reason["errors"] = r.details
		}
		body = reason
	}
	switch body := body.(type) {
	case nil:
		return nil
	case raw:
		c.reply.Set("Content-Type", "application/vnd.github.raw")
		return body
	}
	data, err := json.Marshal(body)
	if err != nil {
		return c.encode(nil, err)
	}
	c.reply.Set("Content-Type", "application/json; charset=utf-8")
	return data
}

// unchanged sets the ETag, which differs from token to token, and reports
// whether the client has it already.
func (c *call) unchanged(body []byte) bool {
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(slices.Concat([]byte(c.token()), body)))
	c.reply.Set("ETag", "W/"+tag)
	c.reply.Set("Cache-Control", "private, max-age=60, s-maxage=60")
	return strings.Contains(c.Header.Get("If-None-Match"), tag)
}

func (c *call) decode(into any) error {
	if len(c.body) == 0 {
		return nil // the missing fields are refused by name
	}
	if !json.Valid(c.body) {
		return refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	if err := json.Unmarshal(c.body, into); err != nil {
		return unprocessable("Invalid request.\n\n%v", err)
	}
	return nil
}

func notSupplied(field string) error {
	return unprocessable("Invalid request.\n\n%q wasn't supplied.", field)
}

func (c *call) created(body any) (any, error) {
	c.status = http.StatusCreated
	return body, nil
}

func (c *call) noContent() (any, error) {
	c.status = http.StatusNoContent
	return nil, nil
}

func (c *call) query(name string) string { return c.URL.Query().Get(name) }

// number returns a number in the path, or 0.
func (c *call) number(name string) int64 {
	n, _ := strconv.ParseInt(c.PathValue(name), 10, 64)
	return n
}

// instant returns a time in the query, or the zero time.
func (c *call) instant(name string) (time.Time, error) {
	if c.query(name) == "" {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, c.query(name))
	if err != nil {
		return t, unprocessable("The %s parameter needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ", name)
	}
	return t.Add(-c.hub.traps.ClockSkew), nil
}

func (c *call) wantsRaw() bool { return strings.Contains(c.Header.Get("Accept"), ".raw") }

// page returns the items that the request asks for, and links the other pages.
func page[T any](c *call, items []T) []T {
	positive := func(name string, otherwise int) int {
		n, _ := strconv.Atoi(c.query(name))
		return cmp.Or(max(n, 0), otherwise)
	}
	size, number := min(positive("per_page", 30), 100), positive("page", 1)
	last := max((len(items)+size-1)/size, 1)

	targets := map[string]int{}
	if number < last {
		targets["next"], targets["last"] = number+1, last
	}
	if number > 1 {
		targets["prev"], targets["first"] = number-1, 1
	}
	var links []string
	for _, rel := range slices.Sorted(maps.Keys(targets)) {
		query := c.URL.Query()
		query.Set("page", strconv.Itoa(targets[rel]))
		links = append(links, fmt.Sprintf("<%s%s?%s>; rel=%q", c.origin, c.URL.EscapedPath(), query.Encode(), rel))
	}
	if links != nil {
		c.reply.Set("Link", strings.Join(links, ", "))
	}
	if number > last {
		return nil
	}
	return items[(number-1)*size : min(number*size, len(items))]
}
