package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/plan"
)

// crowded has 200 live bumps, 30 queued and all that it keeps of 800 ended ones.
// Names are as long as InferenceX's, and every second family has two keys.
func crowded(tb testing.TB) *rig {
	r := newRig(tb)
	limits := &r.setup.Settings.Limits
	limits.ActiveBumps, limits.AwaitingPeople, limits.RunsPerCluster, limits.GPUHoursPerDay = 200, 200, 200, 1e9
	r.setup.Settings.Timing.Rest = time.Second
	owners := []string{"@organisation/a-team", "@organisation/another-team"}
	for i := range 230 {
		name, digest := fmt.Sprintf("qwen3.5-fp8-mi355x-sglang-agentic-%03d", i), fmt.Sprintf("sha256:%064d", i)
		image := fmt.Sprintf("vllm/vllm-openai-rocm:nightly-%040d", i)
		p := Proposal{Change: pin.Change{Family: name}, Smoke: 1.234567, Sweep: 12.34567, Runners: []string{"cluster:mi355x-amds"}, Owners: owners}
		for _, key := range []string{name, name + "-mtp"}[:1+i%2] {
			move := pin.Move{Key: key, From: image, To: image + "@" + digest, Digest: digest, Engine: "vLLM"}
			p.Change.Keys, p.Change.Moves = append(p.Change.Keys, key), append(p.Change.Moves, move)
			p.Subjects = append(p.Subjects, Subject{Key: key, Hardware: "mi355x", ModelPrefix: "qwen3.5"})
			r.pins = append(r.pins, bump.PinView{Hardware: "mi355x", Owners: owners, Pin: plan.Pin{
				Key: key, File: "inferencex-e2e/configs/amd-master.yaml", Family: name, Current: image, Candidate: &move.To, Digest: &digest, Reason: "the newest nightly",
			}})
		}
		r.proposals = append(r.proposals, p)
	}
	for pr := 1; ; {
		r.pass(time.Minute)
		r.discover()
		for _, b := range append([]*live(nil), r.fleet.Live...) {
			s := r.bumps[b.name()]
			s.PR, s.Title, s.Execution, s.Smoked = pr, strings.Repeat("t", 220), strings.Repeat("e", 36), true
			s.URL, s.RunURL, s.Watch.Seen = strings.Repeat("u", 60), strings.Repeat("r", 75), strings.Repeat("s", 95)
			s.Charges = []bump.Charge{{Number: 1, At: r.now, GPUHours: 1.234567}, {Number: 2, At: r.now, GPUHours: 12.34567}}
			s.Lessons = []bump.Lesson{{Kind: bump.GoodImage, At: r.now, Image: s.Change.Moves[0].To, Digest: fmt.Sprintf("sha256:%064d", -pr)}}
			if s.Failed = failedPoint(s.Change.Moves[0]); pr%3 == 0 {
				s.Lessons[0].Kind = bump.BadImage
			}
			if wants(2, 1, true)(s); pr <= 800 {
				ends(bump.Failed)(s)
			}
			r.fleet.Record(*s, r.now)
			pr++
		}
		if pr > 1000 {
			r.settle()
			return r
		}
	}
}

func failedPoint(move pin.Move) measure.Selection {
	hash := strings.Repeat("h", 64)
	return measure.Selection{Points: []measure.Point{{
		Key: move.Key, Model: "Qwen/Qwen3.5-397B-A17B-FP8", Runner: "cluster:mi355x-amds", Image: move.To, Hash: hash, Fingerprint: hash,
	}}}
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	r := crowded(t)
	got := []int{len(r.fleet.Live), len(r.fleet.Ended), len(r.fleet.Memory), len(r.fleet.Suspects)}
	if want := []int{200, maxEnded, maxMemories, maxSuspects}; !slices.Equal(got, want) {
		t.Errorf("live bumps, ended bumps, lessons and suspects are %v, want %v", got, want)
	}
}

func BenchmarkSummary(b *testing.B) {
	r := crowded(b)
	summary := *r.bumps[r.fleet.Live[0].name()]
	summary.Running = true
	for _, name := range []string{"routine", "replanned"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if name == "replanned" {
					summary.Reserve++
				}
				r.fleet.Record(summary, r.now)
				r.fleet.Plan(r.now)
			}
		})
	}
}
