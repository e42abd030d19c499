package bump

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/github/resource"
)

var pushed = time.Date(2026, 10, 27, 12, 0, 0, 0, time.UTC)

// job has ended five minutes after the push, unless it has no conclusion.
func job(id int64, name, conclusion string) resource.Check {
	check := resource.Check{JobID: id, Name: name, Conclusion: conclusion}
	if conclusion != "" {
		check.Ended = pushed.Add(5 * time.Minute)
	}
	return check
}

func TestJudgeChecks(t *testing.T) {
	type checks = []resource.Check
	green, pending := job(1, "lint", "success"), job(2, "test", "")
	for _, c := range []struct {
		name   string
		checks checks
		after  time.Duration
		wait   WaitReason
		fault  Reason
	}{
		{"none yet", nil, 9 * time.Minute, WaitFirstCheck, ""},
		{"none at all", nil, 10 * time.Minute, "", ""},
		{"skipped ones prove nothing", checks{job(1, "lint", "skipped")}, 9 * time.Minute, WaitFirstCheck, ""},
		{"a later job may follow a green one", checks{green}, 6 * time.Minute, WaitChecks, ""},
		{"green", checks{green, job(2, "test", "neutral")}, 7 * time.Minute, "", ""},
		{"pending", checks{green, pending}, 71 * time.Hour, WaitChecks, ""},
		{"pending for ever", checks{green, pending}, 72 * time.Hour, "", ReasonChecksTimedOut},
		{"red does not wait for the rest", checks{job(1, "lint", "failure"), pending}, 5 * time.Minute, "", ReasonChecksFailed},
		{"a new conclusion is no pass", checks{job(1, "lint", "vetoed")}, time.Hour, "", ReasonChecksFailed},
		{"a namesake hides no failure", checks{job(1, "a", "failure"), job(2, "a", "success")}, time.Hour, "", ReasonChecksFailed},
		{"cancelled, and may be replaced", checks{job(1, "a", "cancelled")}, 6 * time.Minute, WaitChecks, ""},
		{"cancelled for good", checks{job(1, "a", "cancelled")}, time.Hour, "", ReasonChecksFailed},
		{"cancelled and replaced", checks{job(1, "a", "cancelled"), job(2, "a", "success")}, time.Hour, "", ""},
		{"cancelled, then skipped", checks{job(1, "a", "cancelled"), job(2, "a", "skipped")}, time.Hour, "", ReasonChecksFailed},
	} {
		got := JudgeChecks(TallyChecks(c.checks), pushed, pushed.Add(c.after), config.Default().Timing)
		if got.Wait.Reason != c.wait || got.Fault != c.fault {
			t.Errorf("%s: got %+v, want the wait %q and the fault %q", c.name, got, c.wait, c.fault)
		}
	}
	unread := JudgeChecks(CheckTally{Forbidden: true}, pushed, pushed.Add(time.Hour), config.Default().Timing)
	if unread.Fault != ReasonChecksForbidden {
		t.Errorf("checks that cannot be read give %+v", unread)
	}
}

// The poll and the bump read the checks apart, so GitHub's order must not wake the bump.
func TestATallyIgnoresOrderAndHidesNoFailure(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // seeded on purpose
	conclusions := []string{"", "success", "skipped", "cancelled", "failure"}
	for range 200 {
		var checks []resource.Check
		for i := range random.IntN(40) {
			checks = append(checks, job(int64(i+1), fmt.Sprint("job ", i), conclusions[random.IntN(len(conclusions))]))
		}
		tally := TallyChecks(checks)
		random.Shuffle(len(checks), func(i, j int) { checks[i], checks[j] = checks[j], checks[i] })
		if again := TallyChecks(checks); !reflect.DeepEqual(tally, again) {
			t.Fatalf("%+v became %+v", tally, again)
		}
		if total := tally.Passed.Count + tally.Failed.Count + tally.Pending.Count + tally.Skipped; total != len(checks) {
			t.Fatalf("%d of %d checks were counted", total, len(checks))
		}
		failed := slices.ContainsFunc(checks, func(c resource.Check) bool { return c.Conclusion == "failure" })
		if failed && tally.Failed.First[0].Conclusion != "failure" {
			t.Fatalf("a cancelled check comes before the failure: %+v", tally.Failed)
		}
	}
}

func TestPreflightRepairsAreThoseThatTheHeadNoLongerNeeds(t *testing.T) {
	finding := func(name string) preflight.Finding {
		return preflight.Finding{Name: name, File: name + ".yaml", Repair: &launch.Edit{Op: launch.Rename, Name: name}}
	}
	made, refused := finding("a"), finding("b")
	bare := preflight.Report{Findings: []preflight.Finding{made, refused}}
	got := PreflightRepairs(bare, preflight.Report{Findings: []preflight.Finding{refused}})
	want := []Repair{{Source: FromPreflight, Edits: []launch.Edit{*made.Repair}, Files: []string{"a.yaml"}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := PreflightRepairs(bare, preflight.Report{Unchecked: make([]preflight.Unchecked, 1)}); got != nil {
		t.Errorf("a head that could not be checked is said to hold %+v", got)
	}
}
