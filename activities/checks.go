package activities

import (
	"context"
	"errors"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/github/resource"
)

// diagnosedChecks is few, as one cause usually fails many checks alike.
const diagnosedChecks = 3

func (a *Activities) tallyChecks(ctx context.Context, commit string) (bump.CheckTally, error) {
	checks, err := a.GitHub.Checks(ctx, commit)
	if errors.Is(err, github.ErrChecksForbidden) {
		return bump.CheckTally{Forbidden: true}, nil
	}
	return bump.TallyChecks(checks), err
}

// DiagnoseChecks says why checks failed, from the logs of those that GitHub Actions
// ran. The diagnosis is zero where no log can be read, or none shows an error.
func (a *Activities) DiagnoseChecks(ctx context.Context, failed []resource.Check) (best triage.Diagnosis, err error) {
	reads, logs := &outages{}, 0
	for _, check := range failed {
		if check.JobID == 0 || logs == diagnosedChecks || best.Signature != "" {
			continue
		}
		logs++
		if found := a.diagnoseCheck(ctx, check, reads); found.Signature != "" || best.Class == "" {
			best = found
		}
	}
	if logs == 0 {
		return best, nil
	}
	return best, a.doubt(reads.failed && best.Signature == "", "the log of "+failed[0].URL+" cannot be read")
}

func (a *Activities) diagnoseCheck(ctx context.Context, check resource.Check, reads *outages) triage.Diagnosis {
	log, err := reads.watch(a.GitHub.OpenJobLog(ctx, check.JobID))
	if err != nil {
		return triage.Diagnosis{}
	}
	defer func() { _ = log.Close() }()
	diagnosis, _ := a.Signatures.DiagnoseLog(log) // reads has noted a log that broke off
	if diagnosis.Class != "" {
		diagnosis.Job, diagnosis.JobURL = check.Name, check.URL
	}
	return diagnosis
}
