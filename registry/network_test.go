package registry_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/registry"
)

// releases has v0.1.0 to v0.N.0 of vLLM, and an SGLang that no fault touches.
func releases(n int) *registrytest.Registry {
	reg := world{sglang: {on(1, "v0.1.0"), on(2, "v0.2.0")}}.Registry()
	for i := 1; i <= n; i++ {
		reg.Add(vllm, image{Tag: fmt.Sprintf("v0.%d.0", i), Created: day(1).Add(time.Duration(i) * time.Minute)})
	}
	return reg
}

// faulty lets fault answer the requests for vLLM whose method and URL hold all of words.
func faulty(reg http.Handler, words string, fault http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		for word := range strings.FieldsSeq(words + " " + vllm) {
			if !strings.Contains(req.Method+req.URL.String(), word) {
				reg.ServeHTTP(w, req)
				return
			}
		}
		fault(w, req)
	}
}

// reply answers with a status, a body and pairs of header and value.
func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// without drops a header from a handler's replies.
func without(header string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		recorder := httptest.NewRecorder()
		next.ServeHTTP(recorder, req)
		for name, values := range recorder.Header() {
			if name != header {
				w.Header()[name] = values
			}
		}
		w.WriteHeader(recorder.Code)
		_, _ = recorder.Body.WriteTo(w)
	}
}

func TestAFaultFailsOnlyItsPins(t *testing.T) {
	var page atomic.Int64
	endless := func(w http.ResponseWriter, req *http.Request) {
		n := page.Add(1)
		reply(200, fmt.Sprintf(`{"tags":["t%d"]}`, n), "Link", fmt.Sprintf(`<?last=%d>; rel="next"`, n))(w, req)
	}
	hang := func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }
	for _, c := range []struct {
		name, when string
		fault      http.HandlerFunc
		want       string
	}{
		{"429 on a later page", "last=", reply(429, ""), "rate limited (429)"},
		{"429 for hours", "GET manifests", reply(429, "", "Retry-After", "21600"), "try again in 6h0m0s"},
		{"429 on a config", "blobs", reply(429, "", "Retry-After", "1"), "rate limited"},
		{"500 on a later page", "last=", reply(500, "oh\x1b[2J\nno"), "500 Internal Server Error: oh [2J no"},
		{"404 on a later page", "last=", reply(404, ""), "404"},
		{"half a page", "last=", reply(200, `{"tags":["v0.4.0","v0.`), "cut short"},
		{"a login page", "tags", reply(200, "<html>"), "not the JSON"},
		{"no tags in the reply", "tags", reply(200, "{}"), "no list of tags"},
		{"a listing that ends early", "tags", reply(200, `{"tags":["v0.1.0"]}`), "incomplete"},
		{"pages in a circle", "tags", reply(200, `{"tags":["a"]}`, "Link", `<?last=a>; rel="next"`), "go round"},
		{"pages without end", "tags", endless, "over the limit"},
		{"a broken link", "tags", reply(200, `{"tags":["a"]}`, "Link", "next"), "Link header"},
		{"a link to elsewhere", "tags", reply(200, `{"tags":["a"]}`, "Link", `<https://other.test/>; rel="next"`), "is not on mirror.test"},
		{"a redirect to elsewhere", "blobs", reply(307, "", "Location", "https://other.test/"), "no other host"},
		{"an oversized reply", "tags", reply(200, strings.Repeat(" ", 17<<20)), "16 MiB"},
		{"a wrong manifest", "GET manifests", reply(200, "{}"), "does not match"},
		{"a missing config", "blobs", reply(404, ""), "cannot read"},
		{"no access", "", reply(403, ""), "docker login mirror.test"},
		{"no answer", "", hang, "no answer within 20s"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				reg := releases(9)
				reg.PageSize = 3
				start := time.Now()
				got := resolveAll(t, mirrorOf(t, faulty(reg, c.when, c.fault)), now,
					pin(t, vllm+":v0.2.0"), pin(t, sglang+":v0.1.0"), pin(t, vllm+":custom"))
				wantFailure(t, got[0], c.want)
				wantSuccessor(t, got[1], sglang+":v0.2.0")
				wantSuccessor(t, got[2], "")
				if waited := time.Since(start); waited > 20*time.Second {
					t.Errorf("waited %s on the virtual clock", waited)
				}
			})
		})
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	for name, header := range map[string]func(time.Time) string{
		"seconds": func(time.Time) string { return "7" },
		"date":    func(at time.Time) string { return at.UTC().Format(http.TimeFormat) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				reg, open := releases(3), time.Now().Add(7*time.Second)
				var refused atomic.Int64
				client := mirrorOf(t, faulty(reg, "tags", func(w http.ResponseWriter, req *http.Request) {
					if !time.Now().Before(open) {
						reg.ServeHTTP(w, req)
						return
					}
					refused.Add(1)
					reply(429, "", "Retry-After", header(open))(w, req)
				}))
				wantSuccessor(t, resolve(t, client, vllm+":v0.1.0"), vllm+":v0.3.0")
				if refused.Load() != 1 {
					t.Errorf("refused %d times, want once", refused.Load())
				}
			})
		})
	}
}

func TestABodyCutShortIsAskedForAgain(t *testing.T) {
	reg := releases(3)
	var cut atomic.Bool
	server := httptest.NewServer(faulty(reg, "tags", func(w http.ResponseWriter, req *http.Request) {
		if cut.Swap(true) {
			reg.ServeHTTP(w, req)
			return
		}
		reply(200, `{"tags":["v0.1.0"]}`, "Content-Length", "500")(w, req)
	}))
	defer server.Close()
	wantSuccessor(t, resolve(t, newClient(t, registry.Options{Mirror: server.URL}), vllm+":v0.1.0"), vllm+":v0.3.0")
}

func TestADeadRegistry(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	got := resolveAll(t, newClient(t, registry.Options{Mirror: server.URL}), now, pin(t, vllm+":v0.1.0"), pin(t, vllm+":custom"))
	wantFailure(t, got[0], "refused")
	if custom := got[1]; custom.Err != nil || custom.Expired || len(custom.Warnings) != 1 || custom.Warnings[0].Kind != registry.Unchecked {
		t.Errorf("a custom pin should only be unchecked: %+v", custom)
	}
}

func TestRegistriesThatBendTheSpecification(t *testing.T) {
	capped := releases(120)
	capped.PageSize = 50
	whole := releases(100)
	for name, c := range map[string]struct {
		handler http.Handler
		want    string
	}{
		"pages without Link":  {without("Link", capped), "v0.120.0"},
		"HEAD without digest": {without("Docker-Content-Digest", releases(3)), "v0.3.0"},
		"no HEAD":             {faulty(releases(3), "HEAD", reply(405, "")), "v0.3.0"},
		"a listed tag gone":   {faulty(releases(3), "v0.3.0", reply(404, `{"errors": [{"code": "MANIFEST_UNKNOWN"}]}`)), "v0.2.0"},
		"paging ignored": {faulty(whole, "tags", func(w http.ResponseWriter, req *http.Request) {
			req.URL.RawQuery = ""
			whole.ServeHTTP(w, req)
		}), "v0.100.0"},
	} {
		t.Run(name, func(t *testing.T) {
			wantSuccessor(t, resolve(t, mirrorOf(t, c.handler), vllm+":v0.1.0"), vllm+":"+c.want)
		})
	}
}

func TestAMirrorsPathIsAProject(t *testing.T) {
	url := world{"proxy/" + vllm: {on(1, "v0.1.0"), on(2, "v0.2.0")}}.Registry().Start(t)
	for _, path := range []string{"/proxy", "/v2/proxy/"} {
		wantSuccessor(t, resolve(t, newClient(t, registry.Options{Mirror: url + path}), vllm+":v0.1.0"), vllm+":v0.2.0")
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := mirrorOf(t, reply(429, "", "Retry-After", "25"))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if _, err := client.Digest(ctx, vllm+":v0.1.0"); err == nil || time.Since(start) != time.Second {
			t.Errorf("got %v after %s on the virtual clock", err, time.Since(start))
		}
	})
}
