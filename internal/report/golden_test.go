package report_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/registry"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var (
	noon      = time.Date(2026, 10, 27, 12, 0, 0, 0, time.UTC)
	september = rt.Publication{Run: 900, Date: "2026-09-24"}
)

func newRenderer(t testing.TB) *report.Renderer {
	t.Helper()
	r, err := report.New(report.Options{Bot: "nightbump", Chinese: true, HandOffLabel: "nightbump-handoff"})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// must fails the test on an error, in a form that wraps a call.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func exampleBump(t testing.TB) report.Bump {
	old, sweep := rt.Family(rt.OldImage), rt.Family(rt.NewImage)
	key, source := sweep.Points[0].Key, "https://github.com/vllm-project/vllm"
	b := report.Bump{
		Change: inferencex.Change{
			Family: "dsv4-fp4-mi355x-vllm-agentic", Keys: []string{key}, Agentic: true,
			Moves: []inferencex.Move{{Key: key, From: rt.OldImage, To: rt.NewImage, Digest: rt.Digest, Engine: "vLLM"}},
		},
		Baseline: rt.Baseline(t, old, slices.Delete(september.Publish(old), 12, 13)),
		Images: []report.ImagePair{{
			From: rt.OldImage, To: rt.NewImage,
			Old: registry.Image{
				Created: noon.AddDate(0, 0, -34), Source: source, Revision: "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d",
				Stack: map[string]string{"ROCm": "7.2.3", "AITER": "v0.1.22", "torch": "2.10.0"},
			},
			New: registry.Image{
				Created: noon, Source: source, Revision: "9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c",
				Stack: map[string]string{"ROCm": "10.0.0", "AITER": "v0.1.26", "torch": "2.10.0", "Triton": "3.8"},
			},
		}},
		Smoke: inferencex.Dispatch{Expected: inferencex.Selection{Points: []inferencex.Point{sweep.Points[0], sweep.Points[9]}, Evals: sweep.Evals}},
		Sweep: sweep,
		Files: []string{"configs/amd-master.yaml"},
	}
	for _, name := range []string{"benchmarks", "evaluations", "dataset", "history"} {
		b.Baseline.Sources = append(b.Baseline.Sources, results.Source{Name: name, URL: "https://dashboard.example/api/v1/" + name})
	}
	return b
}

// mixedBump is a multi-node family of three keys and two new images, with nothing published.
func mixedBump() report.Bump {
	b := report.Bump{Change: inferencex.Change{Family: "dsr1-fp8-gb200-dynamo-sglang"}, Files: strings.Fields("configs/nvidia-master.yaml a b c d")}
	role := func(workers, tp int) inferencex.Role {
		return inferencex.Role{Workers: workers, TP: tp, PP: 1, PCP: 1, EP: 1}
	}
	for i, tag := range []string{"v0.5.17-cu130", "nightly-dev-cu13-20261026-0a1b2c3d", "v0.5.8-cu130"} {
		key, image := fmt.Sprintf("%s-%c", b.Change.Family, 'a'+i), "lmsysorg/sglang:"+tag
		b.Change.Keys = append(b.Change.Keys, key)
		b.Sweep.Points = append(b.Sweep.Points, rt.Hashed(inferencex.Point{
			Identity: inferencex.Identity{
				ModelPrefix: "dsr1", Hardware: "gb200", Framework: "dynamo-sglang", Precision: "fp8", SpecDecoding: "none",
				Multinode: true, ISL: 8192, OSL: 1024, Conc: 16, Prefill: role(1, 4), Decode: role(i+1, 8),
			},
			Key: key, Runner: "gb200", Image: image,
		}))
		if i < 2 {
			from := fmt.Sprintf("lmsysorg/sglang:v0.5.1%d-cu130", i)
			b.Change.Moves = append(b.Change.Moves, inferencex.Move{Key: key, From: from, To: image, Digest: rt.Digest, Engine: "SGLang"})
			b.Images = append(b.Images, report.ImagePair{From: from, To: image, OldGone: i == 1, New: registry.Image{Stack: map[string]string{"CUDA": "13.0"}}})
		}
	}
	b.Smoke = inferencex.Dispatch{Narrowed: true, Expected: inferencex.Selection{Points: b.Sweep.Points[:2]}}
	return b
}

func assess(t testing.TB, b report.Bump, stage report.Stage, points, evals []rt.Row, further ...results.Artifact) results.Assessment {
	trial := rt.Trial(b.Sweep, rt.Evidence(t, points, evals, further...), b.Baseline)
	trial.Run.Ended = noon.Add(9 * time.Hour)
	if stage != report.Sweep {
		trial.Expected = b.Smoke.Expected
		trial.Run = results.Run{ID: 1001, Attempt: 1, URL: "https://github.example/o/r/actions/runs/1001", Commit: rt.Commit, Ended: noon.Add(2 * time.Hour)}
	}
	return results.Assess(trial)
}

// betterSweep gains with the load, and loses a little at one point.
func betterSweep(t testing.TB, b report.Bump) results.Assessment {
	points, evals := rt.Measure(b.Sweep, 1)
	for i, p := range b.Sweep.Points {
		points[i] = rt.Result(p, rt.Typical(p).Times([]float64{1.03, 0.994, 1.02, 1.05, 1.09, 1.13, 1.17, 1.26, 1.42, 1.04, 1.08, 1.15}[i]))
	}
	points[4] = points[4].With("request_accounting.records_dropped_total", 11)
	evals[1] = rt.Score(b.Sweep.Evals[1], 0.9651)
	return assess(t, b, report.Sweep, points, evals)
}

func timeline() []report.Event {
	run := func(hours int, kind report.EventKind, stage report.Stage, id int64, conclusion string) report.Event {
		url := fmt.Sprint("https://github.example/o/r/actions/runs/", id)
		return report.Event{At: noon.Add(time.Duration(hours) * time.Hour), Kind: kind, Stage: stage, RunID: id, RunURL: url, Conclusion: conclusion}
	}
	return []report.Event{
		{At: noon, Kind: report.Opened},
		run(0, report.Parked, report.Smoke, 1001, ""),
		run(2, report.Resumed, report.Smoke, 1001, "success"),
		{At: noon.Add(2 * time.Hour), Kind: report.SweepRetried},
		run(2, report.Parked, report.Sweep, 1002, ""),
		run(9, report.Resumed, report.Sweep, 1002, "success"),
		{At: noon.Add(9 * time.Hour), Kind: report.Ended, Conclusion: string(report.Validated)},
	}
}

// messages returns the example messages, by golden file.
func messages(t *testing.T, r *report.Renderer) map[string][]string {
	b, mixed := exampleBump(t), mixedBump()
	run := func(b report.Bump, stage report.Stage, a results.Assessment, passed bool, next report.Next) []string {
		return must(r.Report(b, report.RunReport{Stage: stage, Assessment: a, Conclusion: "success", Passed: passed, Next: next}))(t)
	}
	smoke := func(factor float64) results.Assessment {
		points, evals := rt.Measure(b.Smoke.Expected, factor)
		return assess(t, b, report.Smoke, points, evals)
	}
	outcome := func(o report.Outcome) string { return must(r.Outcome(b, o))(t) }

	better, slow := betterSweep(t, b), smoke(0.6)
	again := smoke(0.61)
	held := slow.Confirm(again)
	points, evals := rt.Measure(b.Sweep, 1.01)
	points[2], points[3] = points[2].With("image", rt.OldImage), points[3].With("request_metrics.latency.ttft.mean", "NaN")
	points[5], points[6] = points[4], points[6].With("conc", 47)
	b.Baseline.Dropped = []inferencex.Identity{b.Sweep.Points[11].Identity}
	b.Baseline.Dropped[0].Conc = 256
	partial := assess(t, b, report.Sweep, points, evals[1:], results.Artifact{Name: "bmk_agentic_c40", Expired: true})
	b.Baseline.Dropped = nil
	points, evals = rt.Measure(mixed.Sweep, 1)
	unpublished := assess(t, mixed, report.Sweep, points, evals)
	gaps := exampleBump(t)
	gaps.Baseline.Points[0].Gap = results.Cause{Reason: results.BadBaseline, Got: "mean_ttft"}
	gaps.Baseline.Points[1].Dataset = "traces-0301"
	gaps.Baseline.Points[2].Values[results.MeanTPOT] = 0
	gaps.Baseline.Points[3].Image = rt.NewImage
	points, evals = rt.Measure(gaps.Sweep, 0.95)
	evals[1] = rt.Score(gaps.Sweep.Evals[1], 0.92)
	uneven := assess(t, gaps, report.Sweep, points, evals)

	texts := map[string][]string{
		"body":       {must(r.Body(b))(t)},
		"body-mixed": {must(r.Body(mixed))(t)},
		"status":     {must(r.Status(timeline()[:2]))(t), must(r.Status(timeline()))(t), must(r.Event(timeline()[2]))(t)},
		"smoke":      run(b, report.Smoke, smoke(1.04), true, report.NextSweep),
		"sweep":      run(b, report.Sweep, better, true, report.NextReview),
		"regression": slices.Concat(
			run(b, report.Smoke, slow, false, report.NextRemeasure),
			run(b, report.Remeasure, again, false, report.NextDecision),
			run(b, report.Remeasure, smoke(1), true, report.NextReview)),
		"partial":     run(b, report.Sweep, partial, false, report.NextStop),
		"no-baseline": run(mixed, report.Sweep, unpublished, true, report.NextReview),
		"gaps":        run(gaps, report.Sweep, uneven, true, report.NextReview),
		"outcomes": {
			outcome(report.Outcome{Name: report.Validated, Runs: []results.Run{slow.Run, better.Run}, Final: &better, Reuse: "/use 1002"}),
			outcome(report.Outcome{Name: report.Regressed, Runs: []results.Run{slow.Run}, Final: &held}),
			outcome(report.Outcome{Name: report.Failed, Reason: report.ReasonIncomplete, Runs: []results.Run{partial.Run}, Final: &partial}),
			outcome(report.Outcome{Name: report.Superseded, Reason: report.ReasonMainChanged, Detail: "configs/amd-master.yaml"}),
			outcome(report.Outcome{Name: report.HandedOff, Reason: report.ReasonForeignCommit, Actor: "maintainer"}),
			outcome(report.Outcome{
				Name: report.ClosedByMaintainer, Actor: "maintainer", BranchDeleted: true,
				Cancelled: []results.Run{slow.Run}, StillRunning: []results.Run{better.Run},
			}),
		},
	}
	maps.Copy(texts, troubleMessages(t, r))
	return texts
}

func checkGolden(t *testing.T, name string, texts []string) {
	t.Helper()
	got, file := strings.Join(texts, "\n\n---\n\n")+"\n", filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(must(os.ReadFile(file))(t)), got); diff != "" {
		t.Errorf("%s differs (-want +got); if that is meant, run with -update:\n%s", file, diff)
	}
}

func TestMessagesMatchTheirGoldenFiles(t *testing.T) {
	for name, texts := range messages(t, newRenderer(t)) {
		checkGolden(t, name+".md", texts)
	}
}

func TestTitlesAndCommitsMatchTheirGoldenFile(t *testing.T) {
	r := newRenderer(t)
	var texts []string
	joint := mixedBump()
	joint.Change.Family, joint.Sweep.Points[1].ModelPrefix = "joint-0a1b2c3d", "qwen"
	joint.Change.Moves[1].Key, joint.Change.Moves[1].To = "qwen-fp8-gb200-dynamo-sglang", joint.Change.Moves[0].To
	for _, b := range []report.Bump{exampleBump(t), mixedBump(), joint} {
		texts = append(texts, must(r.Title(b))(t))
		for _, kind := range []report.CommitKind{report.CommitImage, report.CommitChangelog, report.CommitSync} {
			texts = append(texts, must(r.Commit(kind, b))(t))
		}
	}
	b := repairedBump(t)
	for _, kind := range []report.CommitKind{report.CommitUpkeep, report.CommitProbe, report.CommitRetarget} {
		texts = append(texts, must(r.Commit(kind, b))(t))
	}
	texts = append(texts, must(r.Commit(report.CommitRetarget, bisectedBump(t)))(t))
	for ; len(b.Repairs) > 0; b.Repairs = b.Repairs[:len(b.Repairs)-1] {
		texts = append(texts, must(r.Commit(report.CommitRepair, b))(t))
	}
	checkGolden(t, "titles-and-commits.txt", texts)
}
