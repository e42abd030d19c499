package workflows

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
)

const (
	oldImage = "vllm/vllm-openai:v0.1.0"
	newImage = "vllm/vllm-openai:v0.2.0"
	runTime  = 5*time.Hour + 30*time.Minute
)

// world stands in for the activities, in virtual time. It keeps state, so that
// tests assert what people would find afterwards.
type world struct {
	env *testsuite.TestWorkflowEnvironment
	mu  sync.Mutex

	// What a test arranges.
	contract    inferencex.Contract
	baselineErr error
	superseded  string
	imageFault  bump.ImageFault
	lostSends   []lostSend
	listLag     time.Duration
	mainMoves   int // how many of the sweep's starts main spoils
	blankLabels int // how many of the labels start nothing
	shape       func(*fakeRun)

	// What happened.
	pull      github.Pull
	branch    string
	commits   int
	runs      []*fakeRun
	writes    []string
	reports   []report.RunReport
	outcomes  []report.Outcome
	timeline  []report.Event
	summaries []bump.Summary
}

// lostSend is a dispatch whose answer never arrives.
type lostSend struct{ started, limited bool }

type fakeRun struct {
	github.Run
	name       string
	sweep      bool
	listed     time.Time
	ends       time.Time
	conclusion string
	concs      []int
	speed      float64
	failures   []report.Failure
	stuck      bool
	// rerun is what a second attempt measures. It starts as the first is read, and drops its artifacts.
	rerun []int
}

func newWorld(t *testing.T) *world {
	t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	w := &world{
		env:      suite.NewTestWorkflowEnvironment(),
		contract: inferencex.Contract{DraftsSweep: true, ReuseCommand: "/use"},
		shape:    func(*fakeRun) {},
	}
	w.env.SetTestTimeout(time.Minute)
	register(w.env)
	w.env.RegisterActivity(&fakes{w})
	return w
}

func settings() bump.Settings {
	c := config.Default()
	return bump.Settings{Repo: "o/r", Bot: c.Bot, Limits: c.Limits, Timing: c.Timing, Policy: c.Policy}
}

// bump runs a bump to its end. Unless a test does so earlier, a maintainer merges after a month.
func (w *world) bump(t *testing.T) {
	t.Helper()
	w.at(30*24*time.Hour, func() { w.pull.Merged, w.pull.Open = w.pull.Open, false })
	w.execute(ledger{Settings: settings(), Change: inferencex.Change{Family: "f"}})
	if err := w.env.GetWorkflowError(); err != nil {
		t.Fatalf("the bump failed: %v", err)
	}
}

func (w *world) execute(input ledger) {
	w.env.OnSignalExternalWorkflow(mock.Anything, bump.FleetID("o/r"), "", bump.SummarySignal, mock.Anything).Return(
		func(_, _, _, _ string, arg any) error {
			defer w.lock()()
			w.summaries = append(w.summaries, arg.(bump.Summary))
			return nil
		}).Maybe()
	w.env.ExecuteWorkflow(bumpWorkflow, input)
}

// at changes the world at a time, and hints at it as the fleet's poll would.
func (w *world) at(when time.Duration, change func()) {
	w.env.RegisterDelayedCallback(func() {
		unlock := w.lock()
		change()
		unlock()
		w.env.SignalWorkflow(bump.ChangedSignal, nil)
	}, when)
}

func (w *world) lock() (unlock func()) {
	w.mu.Lock()
	now := w.env.Now()
	for _, run := range w.runs {
		if !run.Ended && !now.Before(run.ends) {
			run.Ended, run.Conclusion = true, run.conclusion
		}
	}
	return w.mu.Unlock
}

func (w *world) wrote(format string, args ...any) {
	w.writes = append(w.writes, fmt.Sprintf(format, args...))
}

func (w *world) start(name string, concs ...int) *fakeRun {
	now := w.env.Now()
	run := &fakeRun{
		Run:  github.Run{ID: int64(len(w.runs) + 1), Attempt: 1, Head: "main", Created: now},
		name: name, sweep: name == "", concs: concs, speed: 1,
		listed: now.Add(w.listLag), ends: now.Add(runTime), conclusion: bump.Success,
	}
	if run.sweep {
		run.Head = w.pull.Head
	}
	w.shape(run)
	w.runs = append(w.runs, run)
	return run
}

func (w *world) listed() []*fakeRun {
	return slices.DeleteFunc(slices.Clone(w.runs), func(run *fakeRun) bool { return w.env.Now().Before(run.listed) })
}

func selection(image string, concs ...int) (s inferencex.Selection) {
	for _, conc := range concs {
		s.Points = append(s.Points, inferencex.Point{Key: "k", Image: image, Hash: fmt.Sprint("point", conc), Identity: inferencex.Identity{
			ModelPrefix: "m", Hardware: "h200", Framework: "vllm", Precision: "fp8", SpecDecoding: "none", ISL: 1024, OSL: 1024, Conc: conc,
			Prefill: inferencex.Role{TP: 8, PP: 1, DCP: 1, PCP: 1, EP: 1},
		}})
	}
	return s
}

func samples(image string, speed float64, concs ...int) (rows []results.Sample) {
	for _, p := range selection(image, concs...).Points {
		rows = append(rows, results.Sample{Identity: p.Identity, Image: image, Values: results.Values{
			results.TotalThroughput: 900 * speed, results.OutputThroughput: 100 * speed,
			results.MeanTTFT: 0.5 / speed, results.MeanTPOT: 0.01 / speed,
		}})
	}
	return rows
}

// fakes has the activities' names, which is all that Temporal goes by.
type fakes struct{ *world }

func (f *fakes) Prepare(context.Context, bump.Proposal) (bump.Prepared, error) {
	spec := bump.Spec{Contract: f.contract, Base: "main", Branch: "b"}
	spec.Smoke, spec.Sweep = inferencex.Dispatch{Command: "smoke", Expected: selection(newImage, 4)}, selection(newImage, 4, 8, 16)
	return bump.Prepared{Spec: spec, Published: selection(oldImage, 4, 8, 16)}, nil
}

func (f *fakes) ReadBaseline(_ context.Context, published inferencex.Selection) (results.Baseline, error) {
	return results.NewBaseline(published, results.Published{Current: samples(oldImage, 1, 4, 8, 16)}), f.baselineErr
}

func (f *fakes) CheckImages(context.Context, []inferencex.Move) (bump.ImageFault, error) {
	defer f.lock()()
	return f.imageFault, nil
}

func (f *fakes) PlanRemeasure(_ context.Context, recheck bump.Recheck) ([]inferencex.Dispatch, error) {
	return []inferencex.Dispatch{{Command: "again", Expected: recheck.Failing}}, nil
}

func (f *fakes) CommitImage(context.Context, bump.Edit) (bump.Commit, error) {
	return bump.Commit{SHA: "image", Synced: "main"}, nil
}

func (f *fakes) CommitChangelog(context.Context, bump.Edit) (bump.Commit, error) {
	defer f.lock()()
	if f.commits <= f.mainMoves {
		f.commits++
	}
	return bump.Commit{SHA: fmt.Sprint("entry", f.commits), Synced: "main", Superseded: f.superseded}, nil
}

func (f *fakes) Push(_ context.Context, push bump.Push) error {
	defer f.lock()()
	f.wrote("push %s", push.To)
	f.branch, f.pull.Head = push.To, push.To
	return nil
}

func (f *fakes) DeleteBranch(_ context.Context, own bump.Ownership) (bool, error) {
	defer f.lock()()
	if slices.Contains(own.Commits, f.branch) {
		f.wrote("delete branch")
		f.branch = ""
	}
	return f.branch == "", nil
}

func (f *fakes) OpenPull(context.Context, bump.Spec) (github.Pull, error) {
	defer f.lock()()
	f.wrote("open")
	f.pull = github.Pull{Number: 7, Head: f.branch, Open: true, Draft: true, Mergeable: new(true)}
	return f.pull, nil
}

func (f *fakes) Observe(_ context.Context, target bump.Target) (bump.Observation, error) {
	defer f.lock()()
	seen := bump.Observation{Pull: f.pull}
	if target.RunID != 0 {
		seen.Run = f.runs[target.RunID-1].Run
	}
	return seen, nil
}

func (f *fakes) SetLabel(_ context.Context, label bump.Label) error {
	defer f.lock()()
	switch {
	case f.pull.HasLabel(label.Name) == label.On:
	case !label.On:
		f.wrote("-%s", label.Name)
		f.pull.Labels = slices.DeleteFunc(slices.Clone(f.pull.Labels), func(name string) bool { return name == label.Name })
	default:
		f.wrote("+%s", label.Name)
		f.pull.Labels = append(f.pull.Labels, label.Name)
		if strings.Contains(label.Name, "sweep") && f.commits > f.mainMoves && (f.contract.DraftsSweep || !f.pull.Draft) {
			if f.blankLabels--; f.blankLabels < 0 {
				f.start("", 4, 8, 16)
			}
		}
	}
	return nil
}

func (f *fakes) SetDraft(_ context.Context, draft bump.Draft) error {
	defer f.lock()()
	if f.pull.Draft != draft.Draft {
		f.wrote("draft=%t", draft.Draft)
		f.pull.Draft = draft.Draft
	}
	return nil
}

func (f *fakes) ClosePull(context.Context, int) error {
	defer f.lock()()
	f.wrote("close")
	f.pull.Open = false
	return nil
}

func (f *fakes) ClosedBy(context.Context, int) (string, error) { return "maintainer", nil }

func (f *fakes) Dispatch(_ context.Context, dispatch bump.Dispatch) (bump.Dispatched, error) {
	defer f.lock()()
	if dispatch.Contract.SmokeWorkflow == "refuses" {
		return bump.Dispatched{}, temporal.NewNonRetryableApplicationError("Unexpected inputs provided", "", nil)
	}
	if len(f.lostSends) == 0 {
		f.wrote("dispatch %s", dispatch.Command)
		return bump.Dispatched{RunID: f.start(dispatch.Name, 4).ID}, nil
	}
	lost := f.lostSends[0]
	f.lostSends = f.lostSends[1:]
	if lost.limited {
		return bump.Dispatched{Unsent: true}, nil
	}
	if lost.started {
		f.start(dispatch.Name, 4)
	}
	return bump.Dispatched{}, errors.New("502")
}

func (f *fakes) FindRun(_ context.Context, dispatch bump.Dispatch) (int64, error) {
	defer f.lock()()
	for _, run := range f.listed() {
		if run.name == dispatch.Name {
			return run.ID, nil
		}
	}
	return 0, nil
}

func (f *fakes) FindSweep(_ context.Context, search bump.SweepSearch) (bump.SweepStart, error) {
	defer f.lock()()
	for _, run := range f.listed() {
		if run.sweep && run.Head == search.Commit && run.ID > search.After {
			return bump.SweepStart{Started: run.ID}, nil
		}
	}
	return bump.SweepStart{MainMoved: f.commits <= f.mainMoves}, nil
}

func (f *fakes) CancelRuns(_ context.Context, own bump.Ownership) (running []github.Run, _ error) {
	defer f.lock()()
	for _, run := range f.runs {
		if run.Ended || run.ID == own.Spare || !slices.Contains(own.RunIDs, run.ID) && !slices.Contains(f.listed(), run) {
			continue
		}
		running = append(running, run.Run)
		if !run.stuck && run.conclusion != bump.Cancelled {
			f.wrote("cancel %d", run.ID)
			run.ends, run.conclusion = f.env.Now().Add(time.Minute), bump.Cancelled
		}
	}
	return running, nil
}

func (f *fakes) Collect(_ context.Context, id int64) (bump.Collected, error) {
	defer f.lock()()
	run := f.runs[id-1]
	collected := bump.Collected{Failures: run.failures}
	for _, conc := range run.concs {
		collected.Evidence.Uploads = append(collected.Evidence.Uploads, results.Upload{
			Name: fmt.Sprint("bmk_", conc), Created: f.env.Now(), Rows: results.Rows{Samples: samples(newImage, run.speed, conc)},
		})
	}
	if run.rerun != nil {
		run.Attempt, run.Ended, run.ends = run.Attempt+1, false, f.env.Now().Add(runTime)
		run.concs, run.rerun, run.conclusion = run.rerun, nil, bump.Success
	}
	return collected, nil
}

func (f *fakes) PostTimeline(_ context.Context, timeline bump.Timeline) error {
	defer f.lock()()
	f.timeline = timeline.Events
	return nil
}

func (f *fakes) PostReport(_ context.Context, post bump.RunReport) error {
	defer f.lock()()
	f.wrote("report %s, next %s", post.Report.Stage, post.Report.Next)
	f.reports = append(f.reports, post.Report)
	return nil
}

func (f *fakes) PostOutcome(_ context.Context, post bump.Outcome) error {
	defer f.lock()()
	f.wrote("%s", strings.TrimSpace(fmt.Sprint("outcome ", post.Outcome.Name, " ", post.Outcome.Reason)))
	f.outcomes = append(f.outcomes, post.Outcome)
	return nil
}
