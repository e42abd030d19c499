package scan_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOtherValuesInheritFromTheChart(t *testing.T) {
	chart := tree{
		"c/Chart.yaml":       "name: c\nappVersion: v0.8.0\n",
		"c/values.yaml":      "llm:\n  image:\n    repository: vllm/vllm-openai\n    tag: ''\nweb:\n  image: {repository: nginx, tag: v1.0.0}\n",
		"c/values-prod.yaml": "llm:\n  image:\n    tag: v0.9.0\nweb:\n  image: {tag: v1.2.3}\n",
		"d/values-prod.yaml": "llm:\n  image:\n    tag: v0.7.0\n",
	}
	found := func(files tree) (lines []string) {
		for _, p := range scanned(t, files.fs()).Pins {
			lines = append(lines, strings.TrimSpace(p.File+" "+p.Image+" "+p.Left[:min(len(p.Left), 18)]))
		}
		return lines
	}
	want := []string{"c/Chart.yaml " + vllm + ":v0.8.0", "c/values-prod.yaml " + vllm + ":v0.9.0"}
	if diff := cmp.Diff(want, found(chart)); diff != "" {
		t.Error(diff)
	}
	edited, _, err := scanned(t, chart.fs()).Edit(map[string]string{"c/values-prod.yaml#llm.image.tag": vllm + ":v0.10.0"})
	must(t, err)
	if got := string(edited["c/values-prod.yaml"]); len(edited) != 1 || got != strings.Replace(chart["c/values-prod.yaml"], "0.9", "0.10", 1) {
		t.Errorf("the edit is %q", edited)
	}

	// A file that sets only the repository takes the chart's tag, and may be laid over the other file too.
	layered := maps.Clone(chart)
	layered["c/cpu-values.yaml"] = "llm:\n  image:\n    repository: vllm/vllm-openai-cpu\n"
	want = []string{"c/Chart.yaml " + vllm + "-cpu:v0.8.0", want[0], want[1] + " its chart's values"}
	if diff := cmp.Diff(want, found(layered)); diff != "" {
		t.Error(diff)
	}
}
