package generic

import (
	"io/fs"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/repair"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/generic/scan"
)

const (
	oldImage = "vllm/vllm-openai:v0.10.0"
	newImage = "vllm/vllm-openai:v0.11.0"
)

type tree = map[string]string

func load(t *testing.T, files tree, rules ...config.Rule) *Repo {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	repo, err := New(config.Config{Rules: rules}).Scan(t.Context(), fsys, scan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func moveAll(t *testing.T, repo *Repo) pin.Change {
	t.Helper()
	var moves []pin.Move
	for _, p := range repo.Pins() {
		moves = append(moves, pin.Move{Key: p.Key, From: p.Image, To: newImage})
	}
	change, err := repo.NewJointChange(moves)
	if err != nil {
		t.Fatal(err)
	}
	return change
}

func TestAFamilyKeepsItsNameAlongItsLine(t *testing.T) {
	for want, line := range map[string][]string{
		"vllm-openai":         {oldImage, "vllm/vllm-openai:v0.27.0-cu129", "vllm/vllm-openai:v0.9.0.post1"},
		"vllm-openai-nightly": {"vllm/vllm-openai:nightly-abcdefab12", "vllm/vllm-openai:cu130-nightly-0123456789"},
		"lmsysorg-sglang":     {"lmsysorg/sglang:v0.5.9-cu130", "lmsysorg/sglang:v0.5.20"},
		"lmsysorg-sglang-rocm-mi35x": {
			"lmsysorg/sglang:v0.5.9-rocm700-mi35x", "lmsysorg/sglang:v0.5.20-rocm720-mi35x",
		},
		"ggml-org-llama-cpp-server-cuda": {
			"ghcr.io/ggml-org/llama.cpp:server-cuda-b9014", "ghcr.io/ggml-org/llama.cpp:server-cuda12-b10200",
		},
		"nvidia-vllm-py": {"nvcr.io/nvidia/vllm:25.09-py3", "nvcr.io/nvidia/vllm:26.01-py3"},
	} {
		for _, image := range line {
			if got := familyName(image, ""); got != want {
				t.Errorf("%s is in %s, not %s", image, got, want)
			}
		}
	}
	if a, b := familyName("a.example/"+oldImage, ""), familyName("b.example/"+oldImage, ""); a == b {
		t.Errorf("two mirrors share the family %s", a)
	}
}

func TestEveryFamilyNameIsSafeInABranch(t *testing.T) {
	random, safe := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`) //nolint:gosec // seeded on purpose
	words := strings.Fields("a .lock .. __ - V1.2 gfx942 nightly x.y " + strings.Repeat("long", 9))
	for range 500 {
		tag := "v"
		for range random.IntN(4) {
			tag += words[random.IntN(len(words))] + "-"
		}
		if name := familyName("localhost:5000/a_b.c/vllm:"+tag, ""); !safe.MatchString(name) || len(name) > maxLineName+5 {
			t.Fatalf("the tag %s gives the family %q", tag, name)
		}
	}
}

func TestRulesSplitAFamilyButNotTiedPins(t *testing.T) {
	repo := load(t, tree{
		"dev/pod.yaml":       "image: " + oldImage,
		"prod/eu/pod.yaml":   "image: docker.io/" + oldImage,
		"prod/us/floats.yml": "image: vllm/vllm-openai:latest",
		"tied/Dockerfile":    "ARG V=v0.10.0\nFROM vllm/vllm-openai:${V}\nFROM vllm/vllm-openai-cpu:${V}\n",
	}, config.Rule{Keys: []string{"prod/*", "*-cpu"}, Group: "Prod"})
	var families []string
	for _, p := range repo.Pins() {
		families = append(families, p.Family)
	}
	if want := []string{"vllm-openai", "vllm-openai-prod", "", "vllm-openai", "vllm-openai"}; !slices.Equal(families, want) {
		t.Errorf("the families of %q are %q", pin.Keys(repo.Pins()), families)
	}
	tied, err := repo.Select([]string{"*-cpu"})
	if err != nil || len(tied) != 2 {
		t.Fatalf("selected %v, %v", tied, err)
	}
	change, _ := repo.NewJointChange([]pin.Move{
		{Key: tied[0].Key, From: tied[0].Image, To: newImage},
		{Key: tied[1].Key, From: tied[1].Image, To: "vllm/vllm-openai-cpu:v0.10.1"},
	})
	if holds, err := repo.Holds(change); err != nil || len(holds) != 1 || holds[0].File != "tied/Dockerfile" {
		t.Errorf("one ARG with two successors is held as %+v, %v", holds, err)
	}
}

func TestAKeySelectsItselfWhateverItHolds(t *testing.T) {
	repo := load(t, tree{"a[1/pod.yaml": "image: " + oldImage, "b[1]/pod.yaml": "image: " + oldImage})
	for _, key := range pin.Keys(repo.Pins()) {
		if got, err := repo.Select([]string{key}); err != nil || len(got) != 1 || got[0].Key != key {
			t.Errorf("%s selects %v, %v", key, got, err)
		}
	}
	if _, err := repo.Select([]string{"c/*"}); !input.IsError(err) {
		t.Errorf("a glob that matches nothing gives %v", err)
	}
}

func TestTheManifestComesBeforeTheRules(t *testing.T) {
	pins := load(t, tree{
		"a.yaml": "image: " + oldImage + "\nnodeSelector:\n  kubernetes.io/arch: amd64\n  nvidia.com/cuda.driver.major: '550'\n",
		"b.yaml": "image: " + oldImage,
	}, config.Rule{Keys: []string{"*"}, Arch: "arm64", MaxCUDA: "12.8", Hardware: "GH200"}).Pins()
	if a, b := pins[0], pins[1]; a.Arch+a.MaxCUDA != "amd6412.4" || b.Arch+b.MaxCUDA+b.Hardware != "arm6412.8gh200" {
		t.Errorf("%+v", pins)
	}
}

func TestApplyRefusesAPinThatHasMoved(t *testing.T) {
	repo := load(t, tree{"pod.yaml": "image: docker.io/" + oldImage + "\r\n"})
	change := moveAll(t, repo)
	_, edited, err := target.Apply(repo, change)
	if err != nil {
		t.Fatal(err)
	}
	data, _ := fs.ReadFile(edited.FS(), "pod.yaml")
	moves := target.MovesBetween(repo, edited, change)
	if string(data) != "image: docker.io/"+newImage+"\r\n" || !slices.Equal(moves, change.Moves) {
		t.Errorf("the edit is %q, with the moves %v", data, moves)
	}
	if _, err := edited.Apply(change); !input.IsError(err) {
		t.Errorf("a second edit gives %v", err)
	}
}

func TestARenameReachesEveryKindOfLaunch(t *testing.T) {
	const deployment = "kind: Pod\nspec:\n  containers:\n  - name: llm\n    image: %s\n    args: [--old]\n" +
		"  - name: proxy\n    image: envoy:v1\n    args: [--old]\n"
	pod := func(image string) string { return strings.Replace(deployment, "%s", image, 1) }
	for name, files := range map[string]tree{
		"container": {"pod.yaml": pod(oldImage)},
		"values":    {"values.yaml": "# llm\nimage:\n  repository: vllm/vllm-openai\n  tag: v0.10.0\nextraArgs:\n  - --old\n"},
		"chart's template": {
			"llm/Chart.yaml":  "name: llm\n",
			"llm/values.yaml": "image:\n  repository: vllm/vllm-openai\n  tag: v0.10.0\n",
			"llm/templates/pod.yaml": "{{- if .Values.enabled }}\n" +
				pod(`"{{ .Values.image.repository }}:{{ .Values.image.tag }}"`) + "{{- end }}\n",
		},
		"inline patch": {
			"pod.yaml": "kind: Pod\nspec:\n  containers:\n  - name: llm\n    image: engine\n",
			"kustomization.yaml": "resources: [pod.yaml]\nimages:\n- name: engine\n  newName: vllm/vllm-openai\n  newTag: v0.10.0\n" +
				"patches:\n- target: {kind: Pod}\n  patch: |\n    - op: add\n      path: /spec/containers/0/args/-\n      value: --old\n",
		},
		"compose": {
			".env":         "TAG=v0.10.0\n",
			"compose.yaml": "services:\n  llm:\n    image: vllm/vllm-openai:${TAG}\n    command: --model m --old\n",
		},
		"stage":  {"Dockerfile": "ARG V=v0.10.0\nFROM vllm/vllm-openai:${V} AS a\nFROM a\nCMD [\"--old\"]\n"},
		"script": {"run.sh": "IMAGE=" + oldImage + "\ndocker run --rm \\\n  \"$IMAGE\" --old\n"},
		"overlay": {
			"base/pod.yaml":           pod("engine"),
			"base/kustomization.yaml": "resources: [pod.yaml]\n",
			"prod/kustomization.yaml": "resources: [../base]\nimages:\n- name: engine\n  newName: vllm/vllm-openai\n  newTag: v0.10.0\n",
		},
	} {
		repo := load(t, files)
		change := moveAll(t, repo)
		_, edited, err := target.Apply(repo, change)
		if err != nil {
			t.Fatal(name, err)
		}
		rename := launch.Edit{Op: launch.Rename, Kind: launch.Flag, Name: "--old", NewName: "--new"}
		patch, err := repair.Mechanical(edited, change, []launch.Edit{rename})
		renamed := 0
		for _, data := range patch.Files {
			renamed += strings.Count(string(data), "--new")
		}
		if err != nil || renamed != 1 {
			t.Errorf("%s: %d flags were renamed in %q; %s %v", name, renamed, patch.Files, patch.Refusal, err)
		}
	}
}
