package cli_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/agent/health"
	"github.com/nightbump/nightbump/internal/web/api/apitest"
)

func TestQueueNamesProblemsAlsoWithoutTheFleet(t *testing.T) {
	term := newTerminal(t)
	problem := health.Problem{Kind: health.DefaultBranch, Since: time.Now().Add(-time.Hour), Detail: "a.yaml:3: bad"}
	term.Edit(func(s *apitest.State) { s.Health.Problems = []health.Problem{problem} })
	for status, err := range []error{nil, errors.New("no Temporal")} {
		term.Edit(func(s *apitest.State) { s.Err = err })
		term.run("queue", status, `PROBLEM: The default branch is broken.* 1 h ago.\n  a.yaml:3: bad\n  Correct`)
		term.run("queue --json", status, `"kind": "default-branch"`)
	}
}
