package github

import (
	"fmt"
	"math/rand"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/quick"

	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

// tagged serves a body that never changes, and counts how often it is sent.
func tagged(body string, counted *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch page := r.FormValue("page"); {
		case r.Header.Get("If-None-Match") == `"v1"`:
			w.WriteHeader(http.StatusNotModified)
		case page != "" && page != "1":
			answer(200, "[]", "ETag", `"v1"`)(w, r)
		default:
			counted.Add(1)
			answer(200, body, "ETag", `"v1"`)(w, r)
		}
	}
}

func TestPolledRepliesOutlastOneOffs(t *testing.T) {
	var polled, oneOff atomic.Int32
	client := connect(t, map[string]http.HandlerFunc{
		"pulls/{n}":        tagged(`{"state": "open", "body": "`+strings.Repeat("x", 8<<10)+`"}`, &polled),
		"actions/runs/{n}": tagged(`{"status": "queued"}`, &polled),
		"pulls/{n}/files":  tagged(`[{"patch": "`+strings.Repeat("x", 2<<20)+`"}]`, &oneOff),
	})
	for round := range 3 {
		for n := range 200 {
			if must(client.Run(t.Context(), int64(n)))(t).Ended || !must(client.Pull(t.Context(), n))(t).Open {
				t.Fatalf("round %d misread bump %d", round, n)
			}
		}
		for n := 0; round == 1 && n < replyBudget>>21+1; n++ {
			must(client.PullFiles(t.Context(), n))(t)
		}
	}
	if held := client.replies.once.bytes + client.replies.again.bytes; polled.Load() != 400 || held > replyBudget || held < replyBudget/2 {
		t.Errorf("%d polls were counted, and %d bytes are held", polled.Load(), held)
	}
}

func TestReadsShareOnlyAnAnswerAskedAfterThem(t *testing.T) {
	var calls atomic.Int32
	release := make(chan struct{})
	client := connect(t, map[string]http.HandlerFunc{"pulls/1": func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"number": %d, "state": "open"}`, calls.Add(1))
		<-release
	}})
	var readers sync.WaitGroup
	expect := func(number int) {
		readers.Go(func() {
			if pull, err := client.Pull(t.Context(), 1); err != nil || pull.Number != number {
				t.Errorf("got answer %d, %v; want %d", pull.Number, err, number)
			}
		})
	}
	expect(1)
	sandboxtest.Eventually(t, "the first read is in flight", func() bool { return calls.Load() == 1 })
	for range 20 {
		expect(2)
	}
	sandboxtest.Eventually(t, "the others wait", func() bool {
		client.replies.mu.Lock()
		defer client.replies.mu.Unlock()
		return client.replies.locks[client.path("pulls/1")].callers == 21
	})
	close(release)
	if readers.Wait(); len(client.replies.locks) != 0 {
		t.Errorf("%d turns are left", len(client.replies.locks))
	}
}

func TestCacheKeepsItsBudgetAndTheLatestValues(t *testing.T) {
	const budget = 20_000
	property := func(steps []struct {
		Key   uint8
		Bytes uint16
		Read  bool
	}) bool {
		c, latest := newCache[int](budget), map[string]int{}
		for i, step := range steps {
			key, bytes := fmt.Sprint(step.Key%24), int(step.Bytes%6000)
			if !step.Read {
				c.add(key, i, bytes)
				latest[key] = i
				if kept := c.once.Contains(key) || c.again.Contains(key); kept != (bytes+len(key)+entryOverhead <= budget/4) {
					return false
				}
			} else if got, found := c.get(key); found && got != latest[key] {
				return false
			}
			held := 0
			for _, entry := range append(c.once.Values(), c.again.Values()...) {
				held += entry.bytes
			}
			if held > budget || held != c.once.bytes+c.again.bytes {
				return false
			}
		}
		return true
	}
	if err := quick.Check(property, &quick.Config{MaxCount: 500, Rand: rand.New(rand.NewSource(1))}); err != nil { //nolint:gosec // seeded on purpose
		t.Error(err)
	}
}

// BenchmarkQuietPoll reads 100 open pull requests, of GitHub's 20 kB each, and
// 50 runs. The time includes the server's.
func BenchmarkQuietPoll(b *testing.B) {
	repo := `{"id": 1` + strings.Repeat(`, "html_url": "https://git.example/`+strings.Repeat("x", 60)+`"`, 60) + `}`
	var pulls []string
	for n := range 100 {
		pulls = append(pulls, fmt.Sprintf(`{"number": %d, "body": %q, "head": {"repo": %s}, "base": {"repo": %[3]s}}`, n, strings.Repeat("x", 8<<10), repo))
	}
	var counted atomic.Int32
	client := connect(b, map[string]http.HandlerFunc{
		"pulls":            tagged("["+strings.Join(pulls, ",")+"]", &counted),
		"actions/runs/{n}": tagged(`{"status": "queued", "repository": `+repo+`, "head_repository": `+repo+`}`, &counted),
	})
	poll := func() {
		must(client.OpenPulls(b.Context()))(b)
		for n := range 50 {
			must(client.Run(b.Context(), int64(n)))(b)
		}
	}
	poll()
	counted.Store(0)
	b.ReportAllocs()
	for b.Loop() {
		poll()
	}
	b.ReportMetric(float64(counted.Load()), "counted")
}
