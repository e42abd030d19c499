package bump

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/github/resource"
)

// maxNamedChecks keeps a repository with a large matrix from filling the history.
const maxNamedChecks = 10

// CheckTally is how a repository's own checks stand on one commit.
type CheckTally struct {
	Passed, Failed, Pending CheckGroup `json:",omitzero"`
	Skipped                 int        `json:",omitempty"`
	LastEnded               time.Time  `json:",omitzero"`
	// Forbidden is set where the token may not read them, so that none can be ruled out.
	Forbidden bool `json:",omitempty"`
}

// CheckGroup is the checks that stand alike.
type CheckGroup struct {
	Count int              `json:",omitempty"`
	First []resource.Check `json:",omitempty"` // at most maxNamedChecks
}

func (g *CheckGroup) add(check resource.Check) {
	g.Count++
	if len(g.First) < maxNamedChecks {
		g.First = append(g.First, check)
	}
}

// TallyChecks sorts checks by how they stand. A conclusion that is not known to be harmless is a failure.
func TallyChecks(checks []resource.Check) (tally CheckTally) {
	checks = slices.Clone(checks)
	// The first failure is the likeliest cause, and a cancelled check the least likely.
	slices.SortStableFunc(checks, func(a, b resource.Check) int {
		if isCancelled(a) != isCancelled(b) {
			if isCancelled(a) {
				return 1
			}
			return -1
		}
		return cmp.Or(a.Ended.Compare(b.Ended), cmp.Compare(a.Name, b.Name))
	})
	for _, check := range checks {
		if isReplaced(check, checks) {
			continue
		}
		switch check.Conclusion {
		case "":
			tally.Pending.add(check)
		case resource.Success:
			tally.Passed.add(check)
		case resource.Skipped, "neutral":
			tally.Skipped++
		default:
			tally.Failed.add(check)
		}
		if check.Ended.After(tally.LastEnded) {
			tally.LastEnded = check.Ended
		}
	}
	return tally
}

func isCancelled(check resource.Check) bool { return check.Conclusion == resource.Cancelled }

// isReplaced reports whether a job was cancelled for a later run of itself, as a concurrency group does.
func isReplaced(check resource.Check, all []resource.Check) bool {
	return isCancelled(check) && slices.ContainsFunc(all, func(other resource.Check) bool {
		return other.Name == check.Name && other.JobID > check.JobID && other.Conclusion != resource.Skipped
	})
}

// fingerprint is empty for no checks, so that it leaves a bump that watches none as it was.
func (t CheckTally) fingerprint() string {
	if t.Passed.Count+t.Failed.Count+t.Pending.Count+t.Skipped == 0 && !t.Forbidden {
		return ""
	}
	return fmt.Sprintf(" checks %d %d %d %d %d %t",
		t.Passed.Count, t.Failed.Count, t.Pending.Count, t.Skipped, t.LastEnded.Unix(), t.Forbidden)
}

// CheckVerdict is what the checks of a commit call for. Zero means that it is checked.
type CheckVerdict struct {
	Wait  Wait   // set while it is too early to say
	Fault Reason // why a person must decide
}

// JudgeChecks decides on the checks of a commit that has been the head since a time.
// It reads no clock but now, so an agent that has just started decides as one that has watched.
func JudgeChecks(t CheckTally, since, now time.Time, timing config.Timing) CheckVerdict {
	// GitHub lists a job only once those that it needs have ended, so the last may have a successor.
	quietFrom := t.LastEnded.Add(min(2*timing.Poll, timing.RunAppear))
	wait := Wait{Reason: WaitChecks, Since: since}
	switch {
	case t.Forbidden && !now.Before(since.Add(timing.RunAppear)): // until then a job of Actions may show, which can be read
		return CheckVerdict{Fault: ReasonChecksForbidden}
	case t.Failed.Count > 0 && (!isCancelled(t.Failed.First[0]) || !now.Before(quietFrom)):
		return CheckVerdict{Fault: ReasonChecksFailed}
	case t.Pending.Count > 0:
		wait.Until = since.Add(timing.Run)
		if !now.Before(wait.Until) {
			return CheckVerdict{Fault: ReasonChecksTimedOut}
		}
	case t.Passed.Count+t.Failed.Count == 0:
		wait.Reason, wait.Until = WaitFirstCheck, since.Add(timing.RunAppear)
	default:
		wait.Until = quietFrom
	}
	if now.Before(wait.Until) {
		return CheckVerdict{Wait: wait}
	}
	return CheckVerdict{}
}

// Overturns reports whether a verdict contradicts an outcome that the checks had led to.
func (v CheckVerdict) Overturns(outcome OutcomeName) bool {
	return outcome == Checked && v.Fault == ReasonChecksFailed || outcome == ChecksFailed && v.Fault == ""
}

// MayRepairChecks reports whether a failed check has a mechanical repair that is worth a commit.
func MayRepairChecks(d triage.Diagnosis, done Attempts, s Settings) bool {
	s.Limits.InfrastructureRetries = 0 // the repository's checks are for its people to rerun
	return slices.Contains(Remedies(d, true, done, s), RemedyEdit)
}
