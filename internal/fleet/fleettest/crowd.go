// Package fleettest makes up the discoveries and summaries of a very large repository.
package fleettest

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/plan"
)

// noise is 64 hexadecimal digits that do not compress, as those of a digest do not.
func noise(kind string, n int) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, kind, n)))
}

func image(kind string, n int) (name, digest string) {
	digest = "sha256:" + noise(kind, n)
	return "vllm/vllm-openai-rocm:nightly-" + noise(kind+" commit", n)[:40] + "@" + digest, digest
}

// Offer has at least so many pins, all stale. Every second family has two keys,
// and no two families share an image, which is the worst case for compression.
func Offer(pins int) (offer fleet.Offer) {
	owners := []string{"@organisation/a-team", "@organisation/another-team"}
	for n := 0; len(offer.Pins) < pins; n++ {
		family := fmt.Sprintf("qwen3.5-fp8-mi355x-sglang-agentic-%04d", n)
		from, _ := image("old", n)
		to, digest := image("new", n)
		p := fleet.Proposal{
			Change: pin.Change{Family: family}, Smoke: 1.25, Sweep: float64(n%97) + 0.125, Nodes: 1,
			Runners: []string{"cluster:mi355x-amds"}, Owners: owners, DaysBehind: n % 60,
		}
		for _, key := range []string{family, family + "-mtp"}[:1+n%2] {
			p.Change.Keys = append(p.Change.Keys, key)
			p.Change.Moves = append(p.Change.Moves, pin.Move{Key: key, From: from, To: to, Digest: digest, Engine: "vLLM"})
			p.Subjects = append(p.Subjects, fleet.Subject{Key: key, Hardware: "mi355x", ModelPrefix: "qwen3.5"})
			offer.Pins = append(offer.Pins, bump.PinView{Hardware: "mi355x", Owners: owners, Pin: plan.Pin{
				Key: key, File: "inferencex-e2e/configs/amd-master.yaml", Line: 20 * len(offer.Pins), Family: family,
				Status: plan.Stale, Current: from, Candidate: &to, Digest: &digest, DaysBehind: new(n % 60),
				Reason: "the newest nightly of its line", Engine: "vLLM",
			}})
		}
		offer.Proposals = append(offer.Proposals, p)
	}
	return offer
}

// Parked is the summary of a bump that waits for its sweep.
func Parked(p fleet.Proposal, pr int, now time.Time) bump.Summary {
	const site = "https://github.example/organisation/repository"
	return bump.Summary{
		Change: p.Change, Started: now, Updated: now, Execution: noise("run", pr)[:36], Owners: p.Owners,
		State: bump.Parked, Stage: bump.Sweep, Smoked: true, Running: true,
		PR: pr, URL: fmt.Sprint(site, "/pull/", pr), RunURL: fmt.Sprint(site, "/actions/runs/", 2e10+pr),
		Title:   "Update the vLLM image of " + p.Change.Family + " to " + p.Change.Moves[0].To,
		Wait:    bump.Wait{Reason: bump.WaitRun, Since: now, Until: now.Add(time.Hour)},
		Watch:   bump.Watch{RunID: int64(2e10 + pr), Seen: noise("seen", pr)},
		Run:     bump.Request{Number: 2, Stage: bump.Sweep, Runners: p.Runners, Nodes: 1, GPUHours: p.Sweep},
		Charges: []bump.Charge{{Number: 1, At: now, GPUHours: p.Smoke}, {Number: 2, At: now, GPUHours: p.Sweep}},
	}
}

// Failed is the last summary of a bump that found its image bad.
func Failed(p fleet.Proposal, pr int, now time.Time) bump.Summary {
	summary, move := Parked(p, pr, now), p.Change.Moves[0]
	summary.State, summary.Outcome = bump.Ended, bump.Failed
	summary.Lessons = []bump.Lesson{{
		Kind: bump.BadImage, At: now, Image: move.To, Digest: move.Digest, Hardware: "mi355x", Cause: "out of memory",
	}}
	return summary
}
