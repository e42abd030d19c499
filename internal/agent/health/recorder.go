package health

import (
	"maps"
	"sync"
	"time"
)

// Recorder keeps the readings of one process. Its zero value is ready, and it is safe for concurrent use.
type Recorder struct {
	mu       sync.Mutex
	readings Readings
}

// Record notes that a check passed, if err is nil, or else that it failed.
func (r *Recorder) Record(kind Kind, err error) {
	r.update(kind, func(streak Streak, now time.Time) Streak {
		if err == nil {
			return Streak{Passed: now}
		}
		streak.Detail = err.Error()
		return streak.extended(now)
	})
}

// Expect notes that a check is due. That counts against it until it passes, so one that hangs is noticed too.
func (r *Recorder) Expect(kind Kind) { r.update(kind, Streak.extended) }

// Forget ends a streak without a pass, for a check that another process has taken over.
func (r *Recorder) Forget(kind Kind) {
	r.update(kind, func(streak Streak, _ time.Time) Streak { return Streak{Passed: streak.Passed} })
}

// Readings returns a copy of the readings.
func (r *Recorder) Readings() Readings {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.readings)
}

func (r *Recorder) update(kind Kind, change func(Streak, time.Time) Streak) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.readings == nil {
		r.readings = Readings{}
	}
	r.readings[kind] = change(r.readings[kind], time.Now())
}

func (s Streak) extended(now time.Time) Streak {
	if s.Count == 0 {
		s.First = now
	}
	s.Last = now
	s.Count++
	return s
}
