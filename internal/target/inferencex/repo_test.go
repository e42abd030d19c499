package inferencex_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/treefs"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

func TestPins(t *testing.T) {
	pins := load(t, repotest.Configs()).Pins()
	equal(t, pin.Pin{
		Key: foxDisagg, File: nvidia, Line: 2, Image: "nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc18", ModelPrefix: "fox",
		Framework: "dynamo-trt", Runner: "gb200", Hardware: "gb200", Arch: "arm64", Family: "fox-fp4-gb200-dynamo-trt",
	}, pins[4])
	var families []string
	for _, pinned := range pins[:4] {
		families = append(families, pinned.Family+" "+pinned.Arch)
	}
	equal(t, []string{fox + " amd64", fox + " amd64", foxSmall + " amd64", owl + " amd64"}, families)
}

func TestFamilyNamesAreUniqueAndSafeInABranch(t *testing.T) {
	tree := repotest.Configs().Swap(t, amd, "model-prefix: owl", `model-prefix: "../Owl 2..x~"`)
	tree = tree.Set("configs/more-master.yaml", strings.ReplaceAll(tree[nvidia], "fox-fp", "other-fp"))
	repo := load(t, tree)
	odd, _ := repo.Pin(owl)
	equal(t, "owl-2-x-fp4-mi355x-vllm-agentic", odd.Family)
	here, _ := repo.Pin(foxDisagg)
	there, _ := repo.Pin("other-fp4-gb200-dynamo-trt")
	if here.Family == there.Family {
		t.Errorf("keys of two files share the family %s", here.Family)
	}
}

func TestLayouts(t *testing.T) {
	oldest := repotest.Tree{
		".github/configs/amd-master.yaml": repotest.Configs()[nvidia],
		".github/configs/runners.yaml":    "gb200: [gb200-nv_0]\n",
		"configs":                         "a file, not a folder",
	}
	repo := load(t, oldest)
	equal(t, changelog, repo.ChangelogPath())
	equal(t, true, repo.TakesDigest(foxDisagg))

	repo = load(t, repotest.E2E().Set(amd, "left-behind: {}\n"))
	equal(t, "inferencex-e2e/"+changelog, repo.ChangelogPath())
	equal(t, reference, repo.Pins()[0].Key)
}

func TestLoadRefusesBadFiles(t *testing.T) {
	good := repotest.Configs()
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for want, tree := range map[string]repotest.Tree{
		"not the root of an InferenceX checkout":                    {"README.md": "hello"},
		amd + ":4: invalid YAML":                                    good.Swap(t, amd, "  model: acme/Fox", "  model: a: b"),
		amd + `:21: duplicate key "` + fox + `", first at line 2`:   good.Swap(t, amd, foxMTP+":", fox+":"),
		nvidia + `:1: duplicate key "` + fox + `", first at ` + amd: good.Swap(t, nvidia, foxDisagg+":", fox+":"),
		amd + ":1: a master config must be a map":                   good.Set(amd, "- a\n"),
		"use fewer aliases":                                         good.Set(amd, bomb),
		amd + ": is larger than the limit":                          good.Set(amd, strings.Repeat("#", input.MaxYAMLBytes+1)),
		"configs/runners.yaml:":                                     good.Set("configs/runners.yaml", "labels:\n  a: [\n"),
	} {
		_, err := inferencex.Load(tree.FS())
		refused(t, err, want)
	}
}

func TestABrokenEntryFailsAlone(t *testing.T) {
	const image = `image: "lmsysorg/sglang:v0.5.11-rocm700-mi35x"`
	for written, want := range map[string]string{
		"image:":                    "image is missing",
		"image: [a, b]":             "image must be a piece of text",
		"imgae: x":                  "image is missing",
		image + "\n  disagg: maybe": "disagg must be true or false",
	} {
		repo := load(t, repotest.Configs().Swap(t, amd, image, written))
		for _, pinned := range repo.Pins() {
			if broken := pinned.Key == foxMTP; broken != (pinned.Problem != "") || broken && !strings.Contains(pinned.Problem, want) {
				t.Errorf("with %q, %s has the problem %q", written, pinned.Key, pinned.Problem)
			}
		}
		_, err := repo.Matrix([]string{foxMTP}, inferencex.Filter{})
		refused(t, err, want)
		equal(t, []string{fox}, change(t, repo, fox, newSGLang).Keys)
	}
}

func TestSelect(t *testing.T) {
	repo := load(t, repotest.Configs())
	var keys []string
	for _, pinned := range must(repo.Select([]string{"owl-*", fox + "*", fox}))(t) {
		keys = append(keys, pinned.Key)
	}
	equal(t, []string{fox, foxMTP, owl}, keys)
	equal(t, repo.Pins(), must(repo.Select(nil))(t))
	_, err := repo.Select([]string{fox, "Fox_fp8_mi300x_sglang"})
	refused(t, err, `did you mean "`+foxSmall+`"?`)
	_, err = repo.Select([]string{"fox-["})
	refused(t, err, "not a valid key pattern")
}

// remote serves a tree as GitHub does: a listing for free, and a request per file.
func remote(tree repotest.Tree, fetch func(path string) error) fs.FS {
	var blobs []treefs.Blob
	for path := range tree {
		blobs = append(blobs, treefs.Blob{Path: path, SHA: path})
	}
	return treefs.New(blobs, func(path string) ([]byte, error) { return []byte(tree[path]), fetch(path) })
}

func TestReadsEachFileOnceAndOnlyWhenNeeded(t *testing.T) {
	var mu sync.Mutex
	reads := map[string]int{}
	repo := must(inferencex.Load(remote(repotest.Configs(), func(path string) error {
		mu.Lock()
		defer mu.Unlock()
		reads[path]++
		return nil
	})))(t)
	want := map[string]int{amd: 1, nvidia: 1, "configs/runners.yaml": 1}
	equal(t, want, reads)

	c := change(t, repo, foxDisagg, "nvcr.io#nvidia/tensorrt-llm/release:1.3.0rc24")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			_, err1 := repo.Blocked(foxDisagg)
			_, err2 := repo.Apply(c)
			if err := errors.Join(err1, err2); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	want[wide], want[narrow] = 1, 1
	equal(t, want, reads)
}

func TestAFailedReadIsNotAbsenceAndIsTriedAgain(t *testing.T) {
	outage := errors.New("bad gateway")
	failing := "configs/runners.yaml"
	fsys := remote(repotest.Configs(), func(path string) error {
		if path == failing {
			return outage
		}
		return nil
	})
	if _, err := inferencex.Load(fsys); !errors.Is(err, outage) {
		t.Errorf("Load: %v", err)
	}
	failing = wide
	repo := must(inferencex.Load(fsys))(t)
	if _, err := repo.Blocked(foxDisagg); !errors.Is(err, outage) {
		t.Errorf("Blocked: %v", err)
	}
	if _, err := repo.Apply(change(t, repo, foxDisagg, newSGLang)); !errors.Is(err, outage) {
		t.Errorf("Apply: %v", err)
	}
	failing = ""
	equal(t, "", must(repo.Blocked(foxDisagg))(t))
}

func TestContract(t *testing.T) {
	//nolint:gosec // G101 takes the "pW" of SweepWorkflow for a password.
	want := measure.Contract{
		SmokeWorkflow: "e2e-tests.yml", SweepWorkflow: "run-sweep.yml", ReuseCommand: "/reuse-sweep-run",
		SmokeInputs: []string{"generate-cli-command", "test-name", "ref", "fail-fast"},
	}
	equal(t, want, must(load(t, repotest.Configs()).Contract())(t))
	want.SmokeInputs[3], want.DraftsSweep, want.ReuseCommand = "klaud-run", true, "/use"
	equal(t, want, must(load(t, repotest.E2E()).Contract())(t))

	_, err := load(t, repotest.Configs().Set(".github/workflows/run-sweep.yml", "")).Contract()
	refused(t, err, "run-sweep.yml: is missing")
	_, err = load(t, repotest.Configs().Swap(t, ".github/workflows/e2e-tests.yml", " ref:", " commit:")).Contract()
	refused(t, err, "must declare the inputs")
}

// FuzzMaster requires that no master config makes any reader panic, and that
// an edit which is accepted moves its key.
func FuzzMaster(f *testing.F) {
	tree := repotest.E2E()
	for _, seed := range []string{tree[e2eNvidia], repotest.Configs()[amd], repotest.Configs()[nvidia]} {
		f.Add(seed, tree[variants])
	}
	f.Fuzz(func(t *testing.T, master, recipe string) {
		repo, err := inferencex.Load(tree.Set(e2eNvidia, master).Set(variants, recipe).FS())
		if err != nil {
			return
		}
		for _, pinned := range repo.Pins() {
			_, _ = repo.Blocked(pinned.Key)
			_, _ = repo.LaunchFiles(pinned.Key)
			c, err := repo.NewJointChange([]pin.Move{{Key: pinned.Key, From: pinned.Image, To: newSGLang}})
			if err != nil {
				continue
			}
			_, _ = repo.Smoke(c)
			if files, err := repo.Apply(c); err == nil {
				moved, _ := must(repo.With(files))(t).Pin(pinned.Key)
				equal(t, newSGLang, moved.Image)
			}
		}
	})
}
