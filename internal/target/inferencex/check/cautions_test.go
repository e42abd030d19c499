package check_test

import (
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/target/inferencex/check"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

const (
	lateAMD       = "inferencex-e2e/configs/amd-master.yaml"
	lateChangelog = "inferencex-e2e/perf-changelog.yaml"
	lateKey       = "dsv4-fp4-mi355x-vllm-agentic-mtp"
	newVLLM       = "vllm/vllm-openai-rocm:v0.28.0"
)

func TestPinnedDynamoWarns(t *testing.T) {
	base := repotest.Configs().Swap(t, wide, "name: wide\n", "dynamo: {version: 0.8.1}\n")
	pinned := wide + ":1: warning: " + foxDisagg + ": the recipe installs Dynamo 0.8.1"
	expect(t, must(check.Offline(bumpOf(base, bumped(t, base, foxDisagg, newTRT))))(t), pinned)
	expect(t, must(check.Offline(bumpOf(base, bumped(t, base, foxDisagg, newSGLang))))(t),
		wide+":1: warning: it installs Dynamo 0.8.1, which cannot start on SGLang v0.5.19", pinned)
}

func TestEvalOnlyKeyNeedsNoPlaceInTheEntry(t *testing.T) {
	base := repotest.E2E()
	fields, _, _ := strings.Cut(strings.TrimPrefix(base[lateAMD], lateKey), "      - &plain")
	base = base.Set(lateAMD, base[lateAMD]+"mono"+fields+"      - { <<: *plain, conc-list: [1] }\n")
	findings := must(check.Offline(bumpOf(base, bumped(t, base, lateKey, newVLLM, "mono", newVLLM))))(t)
	expect(t, findings, lateAMD+":31: warning: mono: it only repeats another key's points")
}

func TestUnknownScenarioIsSkippedWithAWarning(t *testing.T) {
	base := repotest.E2E()
	head := bumped(t, base, lateKey, newVLLM)
	head = head.Set(lateAMD, head[lateAMD]+"video: {image: a/b:1, scenarios: {video-generation: [{}]}}\n").
		Swap(t, lateChangelog, "    - agentic-coding\n", "    - agentic-coding\n    - video-generation\n")
	expect(t, must(check.Offline(bumpOf(base, head)))(t),
		lateAMD+":30: warning: video is skipped")
}

func TestChangelogFolderIsRefused(t *testing.T) {
	base := repotest.E2E()
	head := bumped(t, base, lateKey, newVLLM).Set("inferencex-e2e/perf-changelog/42.yaml", "config-keys: [a]")
	_, err := check.Offline(bumpOf(base, head))
	if err == nil || !strings.Contains(err.Error(), "the changelog has moved to this folder") {
		t.Errorf("got %v", err)
	}
}
