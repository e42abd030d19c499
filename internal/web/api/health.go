package api

import (
	"net/http"
	"time"

	"github.com/nightbump/nightbump/internal/agent/health"
	"github.com/nightbump/nightbump/internal/lists"
)

// Health is how the process that answers stands. It needs no answer from the fleet.
type Health struct {
	Problems []Problem `json:"problems"`
	LastPoll time.Time `json:"last_poll,omitzero"`
}

// Problem is one way in which the agent cannot see or act.
type Problem struct {
	Kind   string    `json:"kind"`
	Since  time.Time `json:"since"`
	Detail string    `json:"detail,omitempty"`
}

// NewHealth converts a report.
func NewHealth(report health.Report) Health {
	convert := func(p health.Problem) Problem { return Problem{string(p.Kind), p.Since, p.Detail} }
	return Health{Problems: lists.Map(report.Problems, convert), LastPoll: report.LastPoll}
}

func getHealth(backend Backend, _ *http.Request) (any, error) {
	return NewHealth(backend.Health()), nil
}

func getQueue(backend Backend, r *http.Request) (any, error) {
	overview, err := backend.Overview(r.Context())
	queue := NewQueue(overview)
	queue.Problems = NewHealth(backend.Health()).Problems
	return queue, err
}
