package activities

import (
	"fmt"
	"maps"
	"sync"
	"time"
)

// longestRetryPause is more than a bump waits between two tries.
const longestRetryPause = 90 * time.Minute

// doubts remembers since when a service has been saying that something is gone,
// empty or refused. Services say that in passing too, so it is believed only once
// it is said again much later. A restart forgets, which only makes the agent wait longer.
type doubts struct {
	mu    sync.Mutex
	heard map[string]hearing
}

type hearing struct {
	claim       string
	first, last time.Time
}

// confirmed notes that a claim has been heard, and reports whether it was first heard a window ago.
func (d *doubts) confirmed(claim string, window time.Duration, now time.Time) bool {
	return d.confirmedOf(claim, claim, window, now)
}

// confirmedOf is confirmed for a subject of which several things may be claimed. A new claim starts the wait again.
func (d *doubts) confirmedOf(subject, claim string, window time.Duration, now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A claim that nobody has asked about lately must not confirm one of a later outage.
	maps.DeleteFunc(d.heard, func(_ string, h hearing) bool { return now.Sub(h.last) > 2*window+longestRetryPause })
	if d.heard == nil {
		d.heard = map[string]hearing{}
	}
	h, known := d.heard[subject]
	if !known || h.claim != claim {
		h = hearing{claim: claim, first: now}
	}
	h.last = now
	d.heard[subject] = h
	return now.Sub(h.first) >= window
}

// clear is for when the service has said the opposite.
func (d *doubts) clear(subject string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.heard, subject)
}

// doubt takes in whether a service makes a claim now. It returns an error, for
// Temporal to retry, while the claim is made but has not stood for timing.doubt.
func (a *Activities) doubt(made bool, claim string) error {
	if !made {
		a.doubts.clear(claim)
		return nil
	}
	if a.doubts.confirmed(claim, a.Config.Timing.Doubt, time.Now()) {
		return nil
	}
	return fmt.Errorf("it seems that %s, which is believed only after %s", claim, a.Config.Timing.Doubt)
}
