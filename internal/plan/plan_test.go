package plan_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/registry"
)

const (
	vllm   = "vllm/vllm-openai"
	master = "configs/nvidia-master.yaml"
)

var (
	oldNightly = "nightly-" + strings.Repeat("0", 40)
	newNightly = "nightly-" + strings.Repeat("1", 40)
)

func day(n int) time.Time { return time.Date(2026, time.September, n, 12, 0, 0, 0, time.UTC) }

func smallRegistry() *registrytest.Registry {
	return registrytest.World{vllm: {
		{Tag: "v0.1.0", Created: day(1)}, {Tag: "v0.2.0", Created: day(11)}, {Tag: "v0.3.0", Created: day(21)},
		{Tag: newNightly, Created: day(29)}, {Tag: "kimi", Created: day(2)},
	}}.Registry()
}

// entry returns a config whose key reads MODEL-RUNNER[-MORE].
func entry(key, image string, more ...string) string {
	parts := strings.Split(key, "-")
	return fmt.Sprintf(`%s:
  image: %s
  model: org/model
  model-prefix: %s
  runner: %s
  precision: fp8
  framework: vllm
  scenarios: {fixed-seq-len: [{isl: 1024, osl: 1024, search-space: [{tp: 8, conc-list: [4]}]}]}
`, key, image, parts[0], parts[1]) + strings.Join(more, "")
}

func checkout(entries ...string) fs.FS {
	return fstest.MapFS{
		master:                 {Data: []byte(strings.Join(entries, ""))},
		"configs/runners.yaml": {Data: []byte("b200: [b200-cw_0]\ngb200: [gb200-nv_0]\nh100: [h100-dgxc-slurm_0]\n")},
	}
}

func load(tb testing.TB, files fs.FS) *inferencex.Repo {
	tb.Helper()
	repo, err := inferencex.Load(files)
	if err != nil {
		tb.Fatal(err)
	}
	return repo
}

func request(tb testing.TB, files fs.FS, reg *registrytest.Registry, settings config.Config) plan.Request {
	tb.Helper()
	settings.Registry = config.Registry{Mirror: config.URL(reg.Start(tb)), Cache: config.Path(tb.TempDir())}
	client, err := plan.NewClient(settings)
	if err != nil {
		tb.Fatal(err)
	}
	return plan.Request{Repo: load(tb, files), Client: client, Config: settings, Now: day(30)}
}

func mustMake(tb testing.TB, r plan.Request) plan.Plan {
	tb.Helper()
	p, err := plan.Make(tb.Context(), r)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func candidates(p plan.Plan) map[string]string {
	got := map[string]string{}
	for _, pinned := range p.Pins {
		got[pinned.Key] = ""
		if pinned.Candidate != nil {
			got[pinned.Key] = *pinned.Candidate
		}
	}
	return got
}

func TestADeletedPinWithNoSuccessorIsNotUpToDate(t *testing.T) {
	p := mustMake(t, request(t, checkout(entry("gone-b200", vllm+":v0.9.0")), smallRegistry(), config.Config{}))
	const want = "1 pin: 0 to bump, 1 deleted with no successor. Urgent: the registry has deleted 1 pin."
	if p.Pins[0].Status != plan.Gone || p.Summary() != want {
		t.Errorf("status %s, summary %q", p.Pins[0].Status, p.Summary())
	}
}

func TestRules(t *testing.T) {
	reg := smallRegistry()
	old, digest := vllm+":v0.1.0", "@"+reg.Digest(vllm, "v0.3.0")
	withDigest := old + "@" + reg.Digest(vllm, "v0.1.0")
	files := checkout(
		entry("plain-b200", old), entry("plain-gb200", old), entry("kept-b200", withDigest), entry("never-gb200", withDigest),
		entry("always-b200", old), entry("night-b200", old), entry("night-b200-aged", old), entry("off-b200", "TBD"), entry("off-b200-on", old),
	)
	settings := config.Config{Rules: []config.Rule{
		{Keys: []string{"never-*"}, Digest: config.DigestNever},
		{Keys: []string{"always-*"}, Digest: config.DigestAlways},
		{Keys: []string{"other", "night-*"}, Channel: config.Channel(registry.Nightly)},
		{Keys: []string{"*-aged"}, Channel: config.Channel(registry.Release), MinAge: new(10 * 24 * time.Hour)},
		{Keys: []string{"off-*"}, Ignore: new(true)},
		{Keys: []string{"*-on"}, Ignore: new(false)},
	}}
	p := mustMake(t, request(t, files, reg, settings))
	want := map[string]string{
		"plain-b200": vllm + ":v0.3.0", "plain-gb200": vllm + ":v0.3.0" + digest, "kept-b200": vllm + ":v0.3.0" + digest,
		"never-gb200": vllm + ":v0.3.0", "always-b200": vllm + ":v0.3.0" + digest,
		"night-b200": vllm + ":" + newNightly, "night-b200-aged": vllm + ":v0.2.0", "off-b200": "", "off-b200-on": vllm + ":v0.3.0",
	}
	if diff := cmp.Diff(want, candidates(p)); diff != "" || p.Failures() != nil {
		t.Errorf("failures %q\n%s", p.Failures(), diff)
	}
}

func TestProposalsMoveOnlyStalePins(t *testing.T) {
	reg, old := smallRegistry(), vllm+":v0.1.0"
	files := checkout(
		entry("a-b200-1", old), entry("a-b200-2", vllm+":"+oldNightly), entry("a-b200-ignored", old), entry("a-b200-unselected", old),
		entry("blocked-h100", old, "  multinode: true\n"), entry("current-b200", vllm+":v0.3.0"),
	)
	r := request(t, files, reg, config.Config{
		Keys:  []string{"a-b200-[12i]*", "b*", "c*"},
		Rules: []config.Rule{{Keys: []string{"*-ignored"}, Ignore: new(true)}},
	})
	var progress []string
	r.Progress = func(done, total int) { progress = append(progress, fmt.Sprint(done, "/", total)) }
	got, err := mustMake(t, r).Proposals(r.Repo)
	want := []plan.Proposal{{Expired: true, DaysBehind: 20, Change: pin.Change{
		Family: "a-fp8-b200-vllm", Keys: []string{"a-b200-1", "a-b200-2", "a-b200-ignored", "a-b200-unselected"},
		Moves: []pin.Move{
			{Key: "a-b200-1", From: old, To: vllm + ":v0.3.0", Digest: reg.Digest(vllm, "v0.3.0"), Engine: "vLLM"},
			{Key: "a-b200-2", From: vllm + ":" + oldNightly, To: vllm + ":" + newNightly, Digest: reg.Digest(vllm, newNightly), Engine: "vLLM"},
		},
	}}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	if got := strings.Join(progress, " "); got != "0/4 1/4 2/4 3/4 4/4" {
		t.Errorf("progress: %s", got)
	}
}

func TestTable(t *testing.T) {
	files := checkout(
		entry("fresh-b200", vllm+":v0.3.0"), entry("fresh-b200-kimi", vllm+":kimi"), entry("near-b200", vllm+":v0.2.0"),
		entry("far-h100", vllm+":v0.1.0", "  multinode: true\n"), entry("gone-b200", vllm+":glm"), entry("bad-b200", `"a\e[2J"`),
	)
	const want = `bad-fp8-b200-vllm
  error    bad-b200  "a\x1b[2J"  could not be resolved
    ! error: configs/nvidia-master.yaml:43: "a\x1b[2J" is no image reference: it has no tag; write REPOSITORY:TAG

gone-fp8-b200-vllm
  EXPIRED  gone-b200  vllm/vllm-openai:glm  a custom or floating tag is left alone
    ! expired: the registry has deleted the pin; replace it by hand

far-fp8-h100-vllm
  blocked  far-h100  vllm/vllm-openai:v0.1.0 -> v0.3.0  20 days behind: the newest release
    ! blocked: the multi-node launcher h100-dgxc-slurm runs only images that an operator has staged

near-fp8-b200-vllm
  stale    near-b200  vllm/vllm-openai:v0.2.0 -> v0.3.0  10 days behind: the newest release

fresh-fp8-b200-vllm
  current  fresh-b200       vllm/vllm-openai:v0.3.0  no newer release
  custom   fresh-b200-kimi  vllm/vllm-openai:kimi    a custom or floating tag is left alone

6 pins: 1 to bump, 1 blocked, 1 up to date, 2 custom, 1 failed. Urgent: the registry has deleted 1 pin.
`
	if diff := cmp.Diff(want, mustMake(t, request(t, files, smallRegistry(), config.Config{})).Table()); diff != "" {
		t.Error(diff)
	}
}

func TestDiffTouchesOnlyImagesAndNamesWhatItLeavesOut(t *testing.T) {
	const plain = 150 // more changes than the diff library searches for
	entries := []string{entry("tied-b200", "&shared "+vllm+":v0.1.0"), entry("off-b200", "*shared")}
	for i := range plain {
		entries = append(entries, entry(fmt.Sprint("many-b200-", i), vllm+":v0.2.0"))
	}
	r := request(t, checkout(entries...), smallRegistry(), config.Config{Rules: []config.Rule{{Keys: []string{"off-*"}, Ignore: new(true)}}})
	patch, err := mustMake(t, r).Diff(r.Repo)
	if err == nil || !strings.Contains(err.Error(), "leaves out tied-fp8-b200-vllm") {
		t.Errorf("error: %v", err)
	}
	if edits := strings.Count(patch, "\n-  image: "+vllm+":v0.2.0\n+  image: "+vllm+":v0.3.0\n"); edits != plain || strings.Count(patch, "\n+ ") != plain {
		t.Errorf("%d edits in:\n%s", edits, patch)
	}
}

func TestAnInterruptedPlanIsNoPlan(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r := request(t, checkout(entry("a-b200", vllm+":v0.1.0")), smallRegistry(), config.Config{})
	if _, err := plan.Make(ctx, r); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
