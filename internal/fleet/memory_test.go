package fleet

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/launch"
)

func TestCheapestGoesFirstAsCanary(t *testing.T) {
	for name, release := range map[string]func(*bump.Summary){"smoked": smoked, "awaits": awaits(bump.Regressed)} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.setup.Settings.Limits.ActiveBumps = 3
			r.offer(proposal("dear", 90, to("n"), behind(9)), proposal("amd", 9, to("n"), onGPU("mi355x")), proposal("other", 1),
				proposal("last", 1), proposal("cheap", 9, to("n")))
			r.expect("amd cheap other | dear:canary last:slot")
			r.tell("other", awaits(bump.Validated))
			r.tell("last", awaits(bump.Validated))
			r.expect("amd cheap last other | dear:canary")
			r.tell("cheap", release)
			r.expect("amd cheap dear last other |")
		})
	}
}

func TestNextCheapestTakesOverFromACanaryThatLearntNothing(t *testing.T) {
	r := newRig(t)
	held := func(p *Proposal) { p.Problem = "broken" }
	r.offer(proposal("c", 30, to("n")), proposal("b", 20, to("n")), proposal("a", 10, to("n")), proposal("stuck", 1, to("n"), held))
	r.tell("a", ends(bump.Failed))
	r.expect("b | c:canary stuck:unresolved")
	r.setup.Settings.Canary = false
	r.discover()
	r.expect("b c | a:rest stuck:unresolved")
}

func TestBadImageIsPassedOverUntilItIsForgotten(t *testing.T) {
	r := newRig(t)
	r.offer(proposal("a", 1, to("n")), proposal("b", 2, to("n")), proposal("only", 3, to("n")))
	r.resolve = func(wish ResolveItem, lessons []bump.Lesson) Found {
		if wish.Family == "b" && KnownBad(lessons, Subject{Hardware: "h200"}, "sha256:n") {
			return Found{Proposal: new(proposal("b", 2, to("older")))}
		}
		return Found{Proposal: new(proposal(wish.Family, 3, to("n")))}
	}
	r.tell("a", r.learns(bump.Lesson{Kind: bump.BadImage, Digest: "sha256:n", Hardware: "h200"}))
	r.expect("a | b:canary only:canary") // it may be bisecting
	r.tell("a", ends(bump.Failed))
	r.expect("b | only:bad-image")
	if start := r.lastStart(); start.Change.Moves[0].Digest != "sha256:older" || !slices.Equal(start.Bad, []string{"sha256:n"}) {
		t.Errorf("started %+v", start)
	}
	memory := r.fleet.Overview(r.now).Memory
	if len(memory) != 1 || memory[0].Family != "a" || !memory[0].Expires.Equal(r.now.Add(14*day)) {
		t.Fatalf("remembers %+v", memory)
	}
	if refusal := r.command(bump.Command{Verb: bump.Forget, Memory: "none"}); refusal == nil || !refusal.NotFound {
		t.Errorf("forgetting nothing gave %v", refusal)
	}
	remembering := throughJSON(t, r.fleet)
	r.obeys(bump.Command{Verb: bump.Forget, Memory: memory[0].ID})
	r.expect("b only |")

	r.fleet = remembering
	r.settle()
	r.pass(14*day - time.Second)
	r.expect("b | only:bad-image")
	r.pass(time.Second)
	r.expect("b only |")
}

func TestLessonsReachOnlyWhatTheyWouldHit(t *testing.T) {
	lessons := []bump.Lesson{
		{Kind: bump.BadImage, Digest: "crash", Hardware: "h200", ModelPrefix: "m"},
		{Kind: bump.BadImage, Digest: "slow", Hardware: "h200", ModelPrefix: "m", ModelOnly: true},
		{Kind: bump.GoodImage, Digest: "crash", Hardware: "h200", ModelPrefix: "spared"},
	}
	for subject, want := range map[Subject][2]bool{
		{Hardware: "h200", ModelPrefix: "m"}:      {true, true},
		{Hardware: "h200", ModelPrefix: "other"}:  {true, false},
		{Hardware: "h200", ModelPrefix: "spared"}: {false, false},
		{Hardware: "b200", ModelPrefix: "m"}:      {false, false},
	} {
		if got := [2]bool{KnownBad(lessons, subject, "crash"), KnownBad(lessons, subject, "slow")}; got != want {
			t.Errorf("%+v: bad are %v, want %v", subject, got, want)
		}
	}
}

func TestNewestSound(t *testing.T) {
	// Oldest first: a dot is untried, + is good, and a letter is the cause of a failure.
	for line, want := range map[string]int{"..a": 1, "a": -1, "aa": -1, ".+a..a": 1, ".a..b": 3, "a.+.a": 3, ".a.a.": 4, "a.a": -1} {
		var lessons []bump.Lesson
		digests := strings.Split("0123456789"[:len(line)], "")
		for i, mark := range line {
			if mark == '+' {
				lessons = append(lessons, bump.Lesson{Kind: bump.GoodImage, Digest: digests[i]})
			} else if mark != '.' {
				lessons = append(lessons, bump.Lesson{Kind: bump.BadImage, Digest: digests[i], Cause: string(mark)})
			}
		}
		if got := NewestUsable(lessons, Subject{}, digests); got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
}

func TestRepairIsOfferedAlongItsLine(t *testing.T) {
	rename := launch.Edit{Op: launch.Rename, Kind: launch.Flag, Name: "--old", NewName: "--new"}
	lower := launch.Edit{Op: launch.Lower, Kind: launch.Flag, Name: "--memory", Value: "0.05"}
	r := newRig(t)
	r.offer(proposal("a", 1))
	good := bump.Lesson{Kind: bump.GoodImage, Digest: "sha256:a", Hardware: "h200", ModelPrefix: "a"}
	r.tell("a", smoked, r.learns(good), r.learns(bump.Lesson{
		Kind: bump.GoodRepair, Image: "x/engine:nightly-a1", Digest: "sha256:a", Hardware: "h200", ModelPrefix: "a", Edits: []launch.Edit{rename, lower},
	}))
	r.offer(
		proposal("newer", 1), proposal("twin", 1, func(p *Proposal) { p.Subjects[0].ModelPrefix = "a" }),
		proposal("older", 1, func(p *Proposal) { p.Subjects[0].Older = true }),
		proposal("release", 1, func(p *Proposal) { p.Change.Moves[0].To = "x/engine:v1.2" }),
	)
	for i, want := range [][]launch.Edit{{rename}, {rename, lower}, nil, nil} {
		if start := r.starts[i+1]; !slices.Equal(start.Repairs, want) || slices.Contains(start.Good, "sha256:a") != (i == 1) {
			t.Errorf("%s is offered %v, and told that %q are good", start.Change.Family, start.Repairs, start.Good)
		}
	}
}

func TestTwoFaultsInTwoDaysRestACluster(t *testing.T) {
	fault := bump.Lesson{Kind: bump.ClusterFault, Runner: "cluster:h200-a"}
	r := newRig(t)
	r.setup.Settings.Limits.RunsPerCluster = 2
	r.offer(proposal("a", 1, on("cluster:h200-a")))
	r.tell("a", r.learns(fault))
	r.pass(49 * time.Hour)
	r.tell("a", r.learns(fault), wants(1, 1, true))
	r.tell("a", r.spent(1))
	r.expectPermits("a1")
	r.pass(47 * time.Hour)
	r.tell("a", r.learns(fault), wants(2, 1, true))
	r.offer(proposal("broad", 1, on("h200")), proposal("elsewhere", 1))
	r.pass(12*time.Hour - time.Second)
	r.expectPermits("a2:cluster-rest")
	r.expect("a elsewhere | broad:cluster-rest")
	r.pass(time.Second)
	r.expectPermits("a2")
	r.expect("a broad elsewhere |")
}

func TestTheRulesDecideWhatOneLineIs(t *testing.T) {
	for _, c := range []struct {
		older, newer     string
		released, latest bool
	}{
		{"vllm/vllm-openai:v0.27.0", "vllm/vllm-openai:v0.28.0", true, true},
		{"lmsysorg/sglang:v0.5.9-rocm720-mi30x", "lmsysorg/sglang:v0.5.10-rocm720-mi35x", true, false},
		{"vllm/vllm-openai:v0.27.0", "vllm/vllm-openai:nightly-" + strings.Repeat("a1", 20), false, false},
		{"acme/engine:nightly-0101", "acme/engine:nightly-0102", true, true},
	} {
		for rules, want := range map[int]bool{0: c.released, LatestRules: c.latest} {
			if got := (&Fleet{Rules: rules}).sameLine(c.older, c.newer); got != want {
				t.Errorf("rules %d: %s and %s are one line: %v, want %v", rules, c.older, c.newer, got, want)
			}
		}
	}
}
