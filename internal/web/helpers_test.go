package web_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/web"
	"github.com/nightbump/nightbump/internal/web/api"
	"github.com/nightbump/nightbump/internal/web/api/apitest"
)

const token = "correct-horse-battery"

func newHandler(tb testing.TB, backend api.Backend, token string) http.Handler {
	tb.Helper()
	handler, err := web.New(web.Options{Backend: backend, Token: token, Listen: "127.0.0.1:0"})
	if err != nil {
		tb.Fatal(err)
	}
	return handler
}

// visitor keeps cookies and follows redirects, as a browser without scripts does.
type visitor struct {
	*apitest.Backend
	t      *testing.T
	url    string
	client *http.Client
}

func newVisitor(t *testing.T, token string) visitor {
	t.Helper()
	backend := apitest.New(t, time.Now())
	server := httptest.NewServer(newHandler(t, backend, token))
	t.Cleanup(server.Close)
	jar, _ := cookiejar.New(nil)
	return visitor{backend, t, server.URL, &http.Client{Jar: jar}}
}

type page struct {
	t      *testing.T
	status int
	header http.Header
	at     string // after redirects
	html   string
}

// send takes headers as names and values in turn.
func (v visitor) send(method, path, body string, headers ...string) page {
	v.t.Helper()
	request, err := http.NewRequest(method, v.url+path, strings.NewReader(body))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i+1 < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return page{v.t, response.StatusCode, response.Header, response.Request.URL.RequestURI(), string(content)}
}

func (v visitor) get(path string, headers ...string) page {
	v.t.Helper()
	return v.send(http.MethodGet, path, "", headers...)
}

// post takes fields as names and values in turn.
func (v visitor) post(path string, fields ...string) page {
	v.t.Helper()
	form := url.Values{}
	for i := 0; i+1 < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return v.send(http.MethodPost, path, form.Encode())
}

var tag = regexp.MustCompile(`<[^>]*>`)

func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(p.html, " "))), " ")
}

// shows requires a status, and texts in this order.
func (p page) shows(status int, texts ...string) page {
	p.t.Helper()
	rest := p.text()
	if p.status != status {
		p.t.Errorf("%s: status %d, want %d: %s", p.at, p.status, status, rest)
	}
	for _, text := range texts {
		_, after, found := strings.Cut(rest, text)
		if !found {
			p.t.Errorf("%s lacks %q in: %s", p.at, text, rest)
			break
		}
		rest = after
	}
	return p
}

// all returns the first group of each match in the markup.
func (p page) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(p.html, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}
