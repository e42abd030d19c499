package sandboxtest

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Spoiler stands in front of all five services, and spoils the requests that it
// is told to. Give its Wrap to sandbox.Options.Middleware. It neither spoils
// nor lists the requests of a Client. The zero value spoils nothing.
type Spoiler struct {
	mu      sync.Mutex
	seen    map[Request]bool
	choose  func(Request) Way // nil, or "", for a true answer
	spoiled int
}

// Spoil spoils one kind of request for a while, which starts when the first comes.
// It replaces any earlier order.
func (s *Spoiler) Spoil(target Request, way Way, lasts time.Duration) {
	var first time.Time
	s.set(func(request Request) Way {
		if request != target {
			return ""
		}
		if first.IsZero() {
			first = time.Now()
		} else if time.Since(first) > lasts {
			return ""
		}
		return way
	})
}

// SpoilShare spoils a share of all requests until Heal, each in one of the ways given, or of all Ways.
// It replaces any earlier order.
func (s *Spoiler) SpoilShare(seed uint64, share float64, ways ...Way) {
	if len(ways) == 0 {
		ways = Ways
	}
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // it must be repeatable
	s.set(func(Request) Way {
		if random.Float64() >= share {
			return ""
		}
		return oneOf(random, ways...)
	})
}

// Heal ends the spoiling. A request that has stalled stays so until its client gives up.
func (s *Spoiler) Heal() { s.set(nil) }

func (s *Spoiler) set(choose func(Request) Way) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.choose = choose
}

// Seen returns the distinct requests so far, sorted.
func (s *Spoiler) Seen() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.seen), func(a, b Request) int { return strings.Compare(a.String(), b.String()) })
}

// Spoiled returns how many requests have been spoiled.
func (s *Spoiler) Spoiled() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spoiled
}

// Wrap puts the Spoiler in front of one service.
func (s *Spoiler) Wrap(service string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var way Way
		if r.UserAgent() != clientAgent {
			way = s.decide(requestOf(service, r))
		}
		way.answer(w, r, next)
	})
}

func (s *Spoiler) decide(request Request) Way {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[Request]bool{}
	}
	s.seen[request] = true
	if s.choose == nil {
		return ""
	}
	way := s.choose(request)
	if way != "" {
		s.spoiled++
	}
	return way
}
