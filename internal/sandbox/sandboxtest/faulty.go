package sandboxtest

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Faults says what a Proxy does to the traffic. The zero value is nothing.
type Faults struct {
	Seed uint64
	// Write is the number, from 1, of the one write that gets a 502: before it
	// takes effect, or with After once it has.
	Write int
	After bool
	// Share of all requests fails with a 5xx, a reset or a timeout, half of them after taking effect.
	Share float64
	Stall time.Duration // how long a timeout hangs before its 504; 2 s unless set
	// Every BurstEvery requests, all are refused for Burst: by the primary and
	// the secondary rate limit in turn.
	BurstEvery int
	Burst      time.Duration // 1 s unless set
}

// Fault is one way for a request to fail.
type Fault string

// The faults.
const (
	ServerError    Fault = "server error"
	Reset          Fault = "reset"
	Timeout        Fault = "timeout"
	PrimaryLimit   Fault = "primary limit"
	SecondaryLimit Fault = "secondary limit"
)

// Proxy stands between a client and the API, and fails requests.
type Proxy struct {
	URL     string
	forward http.Handler

	mu        sync.Mutex
	faults    Faults
	random    *rand.Rand
	requests  int
	writes    []string
	injected  map[Fault]int
	bursts    int
	burstEnds time.Time
}

// Faulty starts a Proxy for the API at github, until the test ends.
func Faulty(tb testing.TB, github string, faults Faults) *Proxy {
	tb.Helper()
	p := &Proxy{forward: reverseProxy(tb, github), injected: map[Fault]int{}}
	p.Set(faults)
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	tb.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Set replaces the faults, and ends a burst. Writes go on being counted from the start.
func (p *Proxy) Set(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults, p.burstEnds = faults, time.Time{}
	p.random = rand.New(rand.NewPCG(faults.Seed, 0)) //nolint:gosec // it must be repeatable
}

// Writes returns the method and path of each write so far, failed ones too.
func (p *Proxy) Writes() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.writes)
}

// Injected returns how many requests each fault has struck.
func (p *Proxy) Injected() map[Fault]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.injected)
}

// blow is what happens to one request.
type blow struct {
	fault  Fault // empty for nothing
	after  bool
	status int
	until  time.Time // of a timeout or a limit
}

func (p *Proxy) decide(r *http.Request, now time.Time) (b blow) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.faults
	// An App's token exchange changes nothing in the repository.
	write := r.Method != http.MethodGet && r.Method != http.MethodHead && !strings.HasPrefix(r.URL.Path, "/app/")
	if write {
		p.writes = append(p.writes, r.Method+" "+r.URL.Path)
	}
	if !now.Before(p.burstEnds) {
		if p.requests++; f.BurstEvery > 0 && p.requests%f.BurstEvery == 0 {
			p.bursts, p.burstEnds = p.bursts+1, now.Add(cmp.Or(f.Burst, time.Second))
		}
	}
	switch {
	case write && len(p.writes) == f.Write:
		b = blow{fault: ServerError, after: f.After, status: http.StatusBadGateway}
	case now.Before(p.burstEnds):
		b = blow{fault: []Fault{SecondaryLimit, PrimaryLimit}[p.bursts%2], status: oneOf(p.random, 403, 429), until: p.burstEnds}
	case p.random.Float64() < f.Share:
		b = blow{
			fault: oneOf(p.random, ServerError, Reset, Timeout), after: oneOf(p.random, false, true),
			status: oneOf(p.random, 500, 502, 503), until: now.Add(cmp.Or(f.Stall, 2*time.Second)),
		}
	default:
		return b
	}
	p.injected[b.fault]++
	return b
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	b := p.decide(r, time.Now())
	if b.fault == "" {
		p.forward.ServeHTTP(w, r)
		return
	}
	if b.after {
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
	}
	_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the client leaving
	message, wait := "Server Error", time.Until(b.until)
	switch b.fault {
	case Reset:
		reset(w)
		return
	case Timeout:
		select {
		case <-time.After(wait):
		case <-r.Context().Done():
		}
		b.status, message = http.StatusGatewayTimeout, "We couldn't respond to your request in time."
	case PrimaryLimit:
		w.Header().Set("X-RateLimit-Limit", "5000")
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(b.until.Unix()+1, 10))
		message = "API rate limit exceeded"
	case SecondaryLimit:
		w.Header().Set("Retry-After", strconv.Itoa(max(int(math.Ceil(wait.Seconds())), 1)))
		message = "You have exceeded a secondary rate limit."
	case ServerError:
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(b.status)
	_, _ = fmt.Fprintf(w, `{"message":%q}`, message) // the client may have gone
}

// reset drops the connection with a TCP reset.
func reset(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // without it, the close is an orderly one
	}
	_ = conn.Close()
}
