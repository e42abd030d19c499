package control

import (
	"context"
	"sync"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
)

const (
	// overviewPatience is how long a reader waits for a busy fleet before it takes the last overview.
	overviewPatience = 500 * time.Millisecond
	// longestRest bounds how long an overview is given out with no new query.
	longestRest = 5 * time.Second
	// oldestOverview keeps a stuck fleet from looking well.
	oldestOverview = 30 * time.Second
)

// overviews shares one query of the fleet among all who ask meanwhile.
type overviews struct {
	query func() (bump.Overview, error)

	mu      sync.Mutex
	last    *reading // nil unless the latest query to end succeeded
	pending *reading
}

// reading is one query. Its other fields are set before done is closed.
type reading struct {
	done         chan struct{}
	overview     bump.Overview
	err          error
	began, ended time.Time
}

// get returns an overview that the caller must not change.
func (o *overviews) get(ctx context.Context) (bump.Overview, error) {
	next, last := o.begin()
	var impatience <-chan time.Time
	if last != nil && time.Since(last.ended) < oldestOverview {
		impatience = time.After(overviewPatience)
	}
	select {
	case <-next.done:
		return next.overview, next.err
	case <-impatience:
		return last.overview, nil
	case <-ctx.Done():
		return bump.Overview{}, ctx.Err()
	}
}

// begin returns the reading to wait for, and the one to fall back on.
func (o *overviews) begin() (next, last *reading) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// The fleet decides nothing while it answers, so readers get about a fifth of its time.
	if o.last != nil && time.Since(o.last.ended) < min(4*o.last.ended.Sub(o.last.began), longestRest) {
		return o.last, nil
	}
	if o.pending == nil {
		o.pending = &reading{done: make(chan struct{}), began: time.Now()}
		go o.read(o.pending)
	}
	return o.pending, o.last
}

func (o *overviews) read(r *reading) {
	defer close(r.done)
	r.overview, r.err = o.query()
	r.ended = time.Now()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending != r {
		return // it was forgotten meanwhile
	}
	o.pending, o.last = nil, nil
	if r.err == nil {
		o.last = r
	}
}

// forget makes sure that whoever gave a command sees its effect.
func (o *overviews) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pending, o.last = nil, nil
}
