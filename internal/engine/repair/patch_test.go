package repair

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

var lessMemory = []launch.Edit{
	{Op: launch.Lower, Kind: launch.Flag, Name: "--gpu-memory-utilization", Value: "0.05"},
	{Op: launch.Lower, Kind: launch.Flag, Name: "--mem-fraction-static", Value: "0.05"},
}

func TestTheGuardPassesAHigherMemoryFraction(t *testing.T) {
	repo, change := bumped(t, tree().Set(scriptPath, script), scriptKey)
	more := launch.Edit{Op: launch.Raise, Kind: launch.Flag, Name: "--mem-fraction-static", Value: "0.03"}
	patch := repotest.Must(Mechanical(repo, change, []launch.Edit{more}))(t)
	if string(patch.Files[scriptPath]) != strings.Replace(script, "0.85", "0.88", 1) {
		t.Errorf("got %+v", patch)
	}
}

func TestMechanicalAppliesTheEditsThatFit(t *testing.T) {
	for _, newline := range []string{"\n", "\r\n"} {
		saved := strings.ReplaceAll(script, "\n", newline)
		repo, change := bumped(t, tree().Set(scriptPath, saved), scriptKey)
		patch := repotest.Must(Mechanical(repo, change, lessMemory))(t)
		if len(patch.Files) != 1 || string(patch.Files[scriptPath]) != strings.Replace(saved, "0.85", "0.80", 1) ||
			!slices.Equal(patch.Edits, lessMemory[1:]) || patch.Summary != "Lower --mem-fraction-static by 0.05." {
			t.Errorf("got %+v", patch)
		}
		if patch = repotest.Must(Mechanical(repo, change, lessMemory[:1]))(t); patch.Files != nil || patch.Refusal != "" {
			t.Errorf("an edit that fits nowhere gave %+v", patch)
		}
	}
}

func TestMechanicalRefusals(t *testing.T) {
	const plain, mtp = "fox-fp8-mi355x-sglang", "fox-fp8-mi355x-sglang-mtp"
	mtpPath := strings.Replace(sharedPath, ".sh", "_mtp.sh", 1)
	oneScript := tree().Swap(t, "configs/amd-master.yaml", "spec-decoding: mtp, ", "")
	for name, c := range map[string]struct {
		files repotest.Tree
		keys  []string
		edits []launch.Edit
		want  string
	}{
		"a key on another image shares the script": {oneScript, []string{plain}, lessMemory, string(ruleShared) + " (" + mtp + ")"},
		"both keys move":                        {oneScript, []string{plain, mtp}, lessMemory, ""},
		"the other key is on the new image":     {oneScript.Swap(t, "configs/amd-master.yaml", "lmsysorg/sglang:v0.5.11-rocm700-mi35x", newImage), []string{plain}, lessMemory, ""},
		"another key's script runs this one":    {tree().Set(mtpPath, "exec bash fox_fp8_mi355x.sh\n"), []string{plain}, lessMemory, mtp},
		"another key's script only mentions it": {tree().Set(mtpPath, "# Like fox_fp8_mi355x.sh.\nserve\n"), []string{plain}, lessMemory, ""},
		"a broken script":                       {tree().Set(scriptPath, "if true\n"), []string{scriptKey}, lessMemory, scriptPath + ":1: is not valid Bash"},
		"the guard holds for our own edits": {
			tree(), []string{scriptKey}, []launch.Edit{{Op: launch.Set, Kind: launch.Variable, Name: "RUN_EVAL", Value: "false"}}, string(ruleEvals),
		},
	} {
		repo, change := bumped(t, c.files, c.keys...)
		patch := repotest.Must(Mechanical(repo, change, c.edits))(t)
		if refused := c.want != ""; !strings.Contains(patch.Refusal, c.want) || refused != (patch.Files == nil) {
			t.Errorf("%s: refusal %q with %d files; want %q", name, patch.Refusal, len(patch.Files), c.want)
		}
	}
}

func TestTheGuardPassesOrdinaryEditsOfRealFiles(t *testing.T) {
	repo := repotest.Must(inferencex.Load(os.DirFS(sharedtest.Path(t, "inferencex/checkout"))))(t)
	edits := append([]launch.Edit{
		{Op: launch.Set, Kind: launch.Variable, Name: "SGLANG_ENABLE_JIT_DEEPGEMM", Value: "0"},
		{Op: launch.Set, Kind: launch.Flag, Name: "--mm-attention-backend", Value: "triton_attn"},
		{Op: launch.Remove, Kind: launch.Flag, Name: "--async-scheduling"},
		{Op: launch.Rename, Kind: launch.Flag, Name: "--max-num-seqs", NewName: "--max-sequences"},
		{Op: launch.Copy, Kind: launch.Variable, Name: "VLLM_ROCM_USE_AITER", NewName: "VLLM_USE_AITER"},
	}, lessMemory...)
	seen, edited := map[string]bool{}, 0
	for _, pin := range repo.Pins() {
		for _, path := range repotest.Must(repo.LaunchFiles(pin.Key))(t) {
			if seen[path] {
				continue
			}
			seen[path] = true
			before := repotest.Must(fs.ReadFile(repo.FS(), path))(t)
			after, applied, err := launch.Apply(path, before, edits)
			if err != nil || applied == nil {
				continue
			}
			edited++
			wantRule(t, path, judgeContent(path, before, after), allowed)
		}
	}
	if t.Logf("%d of %d launch files were edited", edited, len(seen)); edited < 100 {
		t.Error("too few")
	}
}
