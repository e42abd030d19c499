package workflows

import (
	"math/bits"
	"slices"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
)

const gpuJob = "single-node / c4"

var (
	rename = []launch.Edit{{Op: launch.Rename, Kind: launch.Flag, Name: "--old", NewName: "--new"}}

	preemption     = triage.Diagnosis{Class: triage.Preemption}
	unknownFailure = triage.Diagnosis{Class: triage.Unknown, Job: gpuJob, Fingerprint: "odd"}
	nodeFailure    = triage.Diagnosis{Class: triage.Infrastructure, Job: gpuJob, Fingerprint: "node", Retries: 2}
	flagDrift      = triage.Diagnosis{Class: triage.Drift, Job: gpuJob, Fingerprint: "flag", Edits: rename}
	outOfMemory    = triage.Diagnosis{Class: triage.OutOfMemory, Job: gpuJob, Fingerprint: "oom", Edits: rename, Repeats: 1}
	crash          = triage.Diagnosis{Class: triage.ImageBug, Job: gpuJob, Fingerprint: "crash", Bisect: true}
)

// failing makes the runs for which when holds fail, having measured only the concurrencies given.
func failing(when func(*fakeRun) bool, diagnosis triage.Diagnosis, concs ...int) func(*world) {
	return func(w *world) {
		w.shape = func(r *fakeRun) {
			if when(r) {
				r.fail(diagnosis, concs...)
			}
		}
	}
}

func always(*fakeRun) bool       { return true }
func unrepaired(r *fakeRun) bool { return r.commit.repairs == 0 }
func firstSweep(r *fakeRun) bool { return r.sweep && r.Attempt == 1 }

func TestFailedRun(t *testing.T) {
	fromSmoke := validated[len(smoking):]
	checkWrites(t, map[string]course{
		"a preempted sweep is run again": {failing(firstSweep, preemption, 4, 8), then(then(sweeping, "rerun 2"), delivered...)},
		"the scheduler's own rerun is awaited": {
			func(w *world) {
				failing(firstSweep, preemption, 4, 8)(w)
				w.at(12*time.Hour+10*time.Minute, func() { w.again(w.runs[1]) })
			},
			validated,
		},
		"endless preemption is not the image's fault": {
			failing(always, preemption),
			then(then(then(smoking, slices.Repeat([]string{"rerun 1"}, maxPreemptions)...), "outcome deferred preempted"), withdrawn...),
		},
		"a sweep whose label a person took off is not run again": {
			func(w *world) {
				failing(firstSweep, preemption)(w)
				w.at(duringSweep, func() { w.pull.Labels = nil })
			},
			then(sweeping, "outcome handed-off unlabelled"),
		},
		"an infrastructure failure is run again": {
			failing(func(r *fakeRun) bool { return r.ID == 1 && r.Attempt == 1 }, nodeFailure),
			then(then(smoking, "report smoke, next rerun", "rerun 1"), fromSmoke...),
		},
		"but only twice": {
			failing(always, nodeFailure),
			then(then(smoking, "report smoke, next rerun", "rerun 1", "report smoke, next rerun", "rerun 1",
				"report smoke, next stop", "outcome deferred infrastructure"), withdrawn...),
		},
		"drift is repaired before any run": {
			func(w *world) { w.drift = rename; failing(unrepaired, flagDrift)(w) }, then([]string{"push preflight"}, validated[1:]...),
		},
		"another family's repair is made up front": {
			func(w *world) { w.start.Repairs = rename; failing(unrepaired, flagDrift)(w) }, then([]string{"push memory"}, validated[1:]...),
		},
		"a known failure is repaired": {
			failing(unrepaired, flagDrift), then(then(smoking, "report smoke, next repair", "push signature", "dispatch smoke"), fromSmoke...),
		},
		"a sweep's failing point is tried first, with the label off": {
			failing(func(r *fakeRun) bool { return r.sweep && unrepaired(r) }, outOfMemory, 4, 8),
			then(then(sweeping, "report sweep, next repair", labelOff, "push signature", "dispatch again", "report retest, next sweep", labelOn), delivered...),
		},
		"the same failure twice ends repairing": {
			func(w *world) { w.start.Settings.RepairCommand = true; failing(always, flagDrift)(w) },
			then(then(smoking, "report smoke, next repair", "push signature", "dispatch smoke", "report smoke, next stop", "outcome failed run-failed"), withdrawn...),
		},
		"memory is lowered twice at most": {
			failing(always, outOfMemory),
			then(then(smoking, "report smoke, next repair", "push signature", "dispatch smoke", "report smoke, next repair", "push signature1", "dispatch smoke",
				"report smoke, next stop", "outcome failed run-failed"), withdrawn...),
		},
		"an unknown failure goes to the command": {
			func(w *world) { w.start.Settings.RepairCommand = true; failing(unrepaired, unknownFailure)(w) },
			then(then(smoking, "report smoke, next repair", "push command", "dispatch smoke"), fromSmoke...),
		},
		"a refused repair is not pushed": {
			func(w *world) { w.refusal = "shared"; failing(always, flagDrift)(w) },
			then(then(smoking, "report smoke, next stop", "outcome failed run-failed"), withdrawn...),
		},
		"a crash in a sweep is bisected with the label off": {
			func(w *world) {
				w.nightlies = 1
				failing(func(r *fakeRun) bool { return r.sweep && r.commit.image == newImage }, crash, 4)(w)
			},
			then(then(sweeping, "report sweep, next bisect", labelOff, "push probe1", "dispatch again", "push retarget", "dispatch smoke",
				"report smoke, next sweep", labelOn), delivered...),
		},
		"a regression with no good image goes back to the candidate": {
			func(w *world) { w.nightlies, w.shape = 1, slow },
			then(smoking, "report smoke, next remeasure", "dispatch again", "report remeasure, next bisect", "push probe1", "dispatch again",
				"push retarget", "outcome regressed"),
		},
	})
}

func TestRepairsAreLimited(t *testing.T) {
	w := newWorld(t)
	w.shape = func(r *fakeRun) {
		diagnosis := flagDrift
		diagnosis.Fingerprint = r.commit.SHA
		r.fail(diagnosis)
	}
	w.bump(t)
	if got := w.outcomes[0]; got.Name != bump.Failed || got.Repairs != 5 || len(w.runs) != 6 {
		t.Errorf("%s after %d repairs and %d runs", got.Name, got.Repairs, len(w.runs))
	}
}

func TestPreemptionCostsOnlyWhatIsMissing(t *testing.T) {
	w := newWorld(t)
	failing(firstSweep, preemption, 4, 8)(w)
	w.bump(t)
	i := slices.IndexFunc(w.summaries, func(s bump.Summary) bool { return s.Run.Number == 3 })
	if got, want := w.summaries[i].Run, selection(newImage, 16).GPUHours(); got.GPUHours != want || got.Reserved {
		t.Errorf("the rerun asked for %+v, want %v GPU hours", got, want)
	}
	if got := w.outcomes[0]; got.Repairs != 0 || got.Retries != 0 || got.GPUHours != 30 || len(got.Runs) != 2 {
		t.Errorf("outcome %+v", got)
	}
}

func TestBisectionFindsTheFirstBadImage(t *testing.T) {
	const between = 13
	for name, breaks := range map[string]func(*fakeRun){"crash": func(r *fakeRun) { r.fail(crash) }, "regression": slow} {
		for good := range between + 1 {
			w := newWorld(t)
			images := []string{oldImage}
			for n := range between {
				images = append(images, nightly(n+1))
			}
			images = append(images, newImage)
			w.nightlies, w.shape = between, func(r *fakeRun) {
				if slices.Index(images, r.commit.image) > good {
					breaks(r)
				}
			}
			w.at(3*afterwards/2, func() { w.pull.Open, w.pull.Merged = false, w.pull.Open })
			w.bump(t)
			outcome, culprit, want := w.outcomes[0], w.bumps[0].Culprit, images[good]
			if good == 0 {
				want = newImage
			}
			if culprit.LastGood != images[good] || culprit.FirstBad != images[good+1] || culprit.Probes > bits.Len(between) {
				t.Errorf("%s after %d good: found %+v", name, good, culprit)
			}
			if (outcome.Name == bump.Validated) != (good > 0) || outcome.Repairs != 0 || w.title != want || w.heads[w.pull.Head].image != want {
				t.Errorf("%s after %d good: %s, titled %s, with %s on the branch", name, good, outcome.Name, w.title, w.heads[w.pull.Head].image)
			}
			blamed := slices.DeleteFunc(w.last().Lessons, func(l bump.Lesson) bool { return l.Kind != bump.BadImage })
			if len(blamed) != between+1-good || blamed[0].Image != images[good+1] || blamed[0].ModelOnly != (name == "regression") {
				t.Errorf("%s after %d good: blamed %+v", name, good, blamed)
			}
		}
	}
}

func TestBisectionUsesWhatOthersFound(t *testing.T) {
	w := newWorld(t)
	w.nightlies, w.start.Good, w.start.Bad = 13, []string{nightly(9)}, []string{nightly(10)}
	failing(func(r *fakeRun) bool { return r.commit.image == newImage }, crash)(w)
	w.bump(t)
	if len(w.runs) != 4 || w.title != nightly(9) {
		t.Errorf("%d runs, and titled %s", len(w.runs), w.title)
	}
}

func TestBisectionProbesAnImageThatOnlyPassedASiblingsSmokeRun(t *testing.T) {
	w := newWorld(t)
	w.nightlies, w.start.Good = 3, []string{nightly(3)}
	failing(func(r *fakeRun) bool {
		return r.ID > 1 && (r.commit.image == newImage || r.commit.image == nightly(3))
	}, crash, 4, 8)(w)
	w.bump(t)
	if got := w.bumps[0].Culprit; w.outcomes[0].Name != bump.Validated || got.FirstBad != nightly(3) || w.title != nightly(2) {
		t.Errorf("%s on %s, and %s is called the first bad image", w.outcomes[0].Name, w.title, got.FirstBad)
	}
}

func TestASuccessfulRetryOverturnsTheBlame(t *testing.T) {
	w := newWorld(t)
	w.shape = func(r *fakeRun) {
		if r.ID == 2 || r.ID == 3 { // the sweep and its second measurement
			slow(r)
		}
	}
	w.command(afterwards, bump.Retry)
	w.bump(t)
	var said []string
	for _, lesson := range w.last().Lessons {
		said = append(said, string(lesson.Kind)+" in "+string(lesson.Stage))
	}
	if want := []string{"good-image in smoke", "bad-image in sweep", "good-image in smoke", "good-image in sweep"}; !slices.Equal(said, want) {
		t.Errorf("the fleet heard %q, want %q", said, want)
	}
}

func TestCloseDuringAProbeRejectsTheCandidate(t *testing.T) {
	w := newWorld(t)
	w.nightlies = 13
	failing(always, crash)(w)
	closeAt(duringSweep)(w)
	w.bump(t)
	if got := w.last(); len(w.runs) != 2 || got.Outcome != bump.ClosedByMaintainer || got.Change.Moves[0].To != newImage {
		t.Errorf("after %d runs the fleet heard %+v", len(w.runs), got)
	}
}

func TestSecondMeasurementIsRunAgain(t *testing.T) {
	w := newWorld(t)
	w.shape = func(r *fakeRun) {
		if slow(r); r.ID == 2 && r.Attempt == 1 {
			r.fail(nodeFailure)
		}
	}
	w.bump(t)
	equalWrites(t, then(smoking, "report smoke, next remeasure", "dispatch again", "report remeasure, next rerun", "rerun 2",
		"report remeasure, next decision", "outcome regressed"), w)
}

func TestLastFailureIsTriedFirst(t *testing.T) {
	suspect := func(w *world) { w.start.Suspect = selection(oldImage, 16) }
	retesting := then(opened, "dispatch again")
	checkWrites(t, map[string]course{
		"and has gone": {suspect, then(then(retesting, "report retest, next smoke"), validated[len(opened):]...)},
		"and is still slow": {
			func(w *world) { suspect(w); w.shape = slow },
			then(retesting, "report retest, next remeasure", "dispatch again", "report remeasure, next decision", "outcome regressed"),
		},
		"unless the smoke run is just that": {func(w *world) { w.start.Suspect = selection(oldImage, 4) }, validated},
	})
}

func TestBisectionIsNotMisled(t *testing.T) {
	lower := outOfMemory
	lower.Edits = []launch.Edit{{Op: launch.Lower, Kind: launch.Flag, Name: "--memory", Value: "0.05"}}
	for name, test := range map[string]struct {
		arrange func(*world)
		other   func(*fakeRun)
		want    string
	}{
		"by a failure that was repaired": {other: func(r *fakeRun) {
			if unrepaired(r) {
				r.fail(lower)
			}
		}, want: nightly(7)},
		"by another kind of failure": {other: func(r *fakeRun) {
			if r.commit.image == nightly(4) {
				r.fail(flagDrift)
			}
		}, want: nightly(7)},
		"by a nightly that is pruned": {arrange: func(w *world) { w.pruned = nightly(7) }, other: func(*fakeRun) {}, want: nightly(6)},
	} {
		w := newWorld(t)
		w.nightlies, w.shape = 7, func(r *fakeRun) {
			if r.commit.image == newImage {
				r.fail(crash)
			}
			test.other(r)
		}
		if test.arrange != nil {
			test.arrange(w)
		}
		w.bump(t)
		blamed := slices.DeleteFunc(w.last().Lessons, func(l bump.Lesson) bool { return l.Kind != bump.BadImage })
		if got := w.outcomes[0]; got.Name != bump.Validated || w.title != test.want || len(blamed) != 1 || got.Repairs > 1 {
			t.Errorf("%s: %s on %s after %d repairs, and blamed %+v", name, got.Name, w.title, got.Repairs, blamed)
		}
	}
}
