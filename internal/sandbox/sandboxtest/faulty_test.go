package sandboxtest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

func counting(t *testing.T, faults st.Faults) (*st.Proxy, *atomic.Int64) {
	t.Helper()
	var arrived atomic.Int64
	api := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Add(1) }))
	t.Cleanup(api.Close)
	return st.Faulty(t, api.URL, faults), &arrived
}

func TestFailsOneWrite(t *testing.T) {
	for after, want := range map[bool]int64{false: 3, true: 4} {
		proxy, arrived := counting(t, st.Faults{Write: 2, After: after})
		c := st.Client{TB: t, API: proxy.URL}
		c.Want(http.StatusOK, http.MethodPost, "/a", nil)
		c.Get("/b")
		c.Want(http.StatusBadGateway, http.MethodPatch, "/c", nil)
		c.Want(http.StatusOK, http.MethodPatch, "/c", nil)
		if diff := cmp.Diff([]string{"POST /a", "PATCH /c", "PATCH /c"}, proxy.Writes()); diff != "" || arrived.Load() != want {
			t.Errorf("after %t: %d requests arrived, want %d\n%s", after, arrived.Load(), want, diff)
		}
	}
}

func TestFailsAShareRepeatably(t *testing.T) {
	const sent = 300
	statuses := func() (all []int) {
		proxy, arrived := counting(t, st.Faults{Seed: 7, Share: 0.2, Stall: time.Millisecond})
		counts := map[int]int{}
		for range sent {
			status := 0
			if response, err := http.Post(proxy.URL, "text/plain", strings.NewReader("x")); err == nil {
				status, _ = response.StatusCode, response.Body.Close()
			}
			all = append(all, status)
			counts[status]++
		}
		injected, passed := proxy.Injected(), counts[http.StatusOK]
		if counts[0] == 0 || counts[0] != injected[st.Reset] || counts[504] == 0 || counts[504] != injected[st.Timeout] || passed < 220 || passed > 260 {
			t.Errorf("statuses %v from %v", counts, injected)
		}
		if tookEffect := int(arrived.Load()); tookEffect <= passed || tookEffect == sent {
			t.Errorf("%d of %d took effect, and %d passed", tookEffect, sent, passed)
		}
		return all
	}
	if diff := cmp.Diff(statuses(), statuses()); diff != "" {
		t.Error(diff)
	}
}

func TestBurstsAlternate(t *testing.T) {
	faults := st.Faults{BurstEvery: 2, Burst: time.Hour}
	proxy, _ := counting(t, faults)
	c := st.Client{TB: t, API: proxy.URL}
	for _, header := range []string{"X-RateLimit-Reset", "Retry-After"} {
		c.Get("/")
		for range 3 {
			if reply := c.Do(http.MethodGet, "/", nil); reply.Status != 403 && reply.Status != 429 || reply.Header.Get(header) == "" {
				t.Errorf("got %d with %v, want a limit with %s", reply.Status, reply.Header, header)
			}
		}
		proxy.Set(faults)
	}
}
