package inferencex_test

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

// generated reads a command as the generator would, and returns what it yields.
func generated(tb testing.TB, repo *inferencex.Repo, command string) measure.Selection {
	tb.Helper()
	flags := map[string][]string{}
	for _, part := range strings.Split(command, " --")[1:] {
		words := strings.Fields(part)
		flags[words[0]] = words[1:]
	}
	filter := inferencex.Filter{SeqLens: flags["seq-lens"], Scenarios: flags["scenario-type"], Smoke: flags["smoke"] != nil}
	for _, conc := range flags["conc"] {
		filter.Concs = append(filter.Concs, must(strconv.Atoi(conc))(tb))
	}
	s := must(repo.Matrix(flags["config-keys"], filter))(tb).Selection()
	for i := range s.Points {
		s.Points[i].Fingerprint = ""
	}
	if flags["no-evals"] != nil {
		s.Evals = nil
	}
	if flags["evals-only"] != nil {
		s.Points = nil
	}
	return s
}

func TestSmoke(t *testing.T) {
	const onAMD = "test-config --config-files configs/amd-master.yaml --config-keys "
	configs, e2e := repotest.Configs(), repotest.E2E()
	short := configs.Swap(t, amd, "conc-end: 48", "conc-end: 4").Swap(t, amd, "conc-end: 128", "conc-end: 4")
	for name, c := range map[string]struct {
		tree     repotest.Tree
		pairs    []string
		command  string
		narrowed bool
	}{
		"the built-in selection": {e2e, []string{reference, newNightly}, onAMD + reference + " --scenario-type agentic-coding --smoke", false},
		"a generator without it": {
			e2e.Set("inferencex-e2e/infx/matrix/generate.py", "flags = ['--conc']"),
			[]string{reference, newNightly}, onAMD + reference + " --conc 1 64 --no-evals", false,
		},
		"the lowest of each shape": {configs, []string{owl, newNightly}, onAMD + owl + " --conc 1 32 --no-evals", false},
		"only the moved key":       {configs, []string{foxMTP, newSGLang}, onAMD + foxMTP + " --conc 8 --no-evals", false},
		"nothing to narrow":        {configs, []string{foxSmall, newSGLang}, onAMD + foxSmall + " --conc 4 --no-evals", false},
		"the smallest deployment": {
			configs, []string{foxDisagg, newSGLang},
			"test-config --config-files configs/nvidia-master.yaml --config-keys " + foxDisagg + " --conc 4 --no-evals", true,
		},
		"one key for one image": {short, []string{fox, newSGLang, foxMTP, newSGLang}, onAMD + fox + " --seq-lens 8k1k --conc 4 --no-evals", true},
		"a key for each image": {
			short, []string{fox, newSGLang, foxMTP, newSGLang + "-b"}, onAMD + fox + " " + foxMTP + " --seq-lens 8k1k --conc 4 8 --no-evals", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			before := load(t, c.tree)
			bump := change(t, before, c.pairs...)
			repo := applied(t, before, bump)
			equal(t, measure.Dispatch{Command: c.command, Narrowed: c.narrowed, Expected: generated(t, repo, c.command)}, must(repo.Smoke(bump))(t))
		})
	}
}

func TestSmokeOfTheReferencePullRequest(t *testing.T) {
	repo := load(t, repotest.E2E())
	expected := must(repo.Smoke(change(t, repo, reference, newNightly)))(t).Expected
	equal(t, []string{"AgentX c1 TP8 EP1 8ccc66", "AgentX c64 TP8 EP1 206f05"}, labels(expected.Points))
	equal(t, []string{"gsm8k AgentX c64 TP8 EP1", "gsm8k AgentX c192 TP8 EP1 DPA"}, labels(expected.Evals))
}

func TestCommandsRefuseWhatAShellWouldRead(t *testing.T) {
	for _, key := range []string{"a;b", "$(id)", "a b", "a*", "--help", "a`b`", "a\nb"} {
		repo := load(t, repotest.Configs().Swap(t, amd, owl, strconv.Quote(key)))
		_, err := repo.Smoke(change(t, repo, key, newNightly))
		refused(t, err, "cannot be named in a workflow's shell command")
	}
	repo := load(t, repotest.Configs().Set("configs/$x-master.yaml", repotest.Configs()[amd]).Set(amd, ""))
	_, err := repo.Smoke(change(t, repo, owl, newNightly))
	refused(t, err, "cannot be named in a workflow's shell command")
}

func TestRemeasure(t *testing.T) {
	tails := func(runs []measure.Dispatch) (list []string) {
		for _, run := range runs {
			_, tail, _ := strings.Cut(run.Command, "--config-keys ")
			list = append(list, tail)
		}
		return list
	}
	repo := load(t, repotest.E2E())
	all := must(repo.Matrix([]string{reference}, inferencex.Filter{}))(t).Selection()
	equal(t, []string{reference + " --conc 4 8 --no-evals"}, tails(must(repo.Remeasure(all.Points[1:3], nil))(t)))
	equal(t, []string{reference + " --conc 192 --smoke"}, tails(must(repo.Remeasure(all.Points[11:], all.Evals[1:]))(t)))
	equal(t, []string{reference + " --conc 4 --no-evals", reference + " --conc 192 --evals-only"},
		tails(must(repo.Remeasure(all.Points[1:2], all.Evals[1:]))(t)))
	gone := all.Points[0]
	gone.Hash = "another"
	_, err := repo.Remeasure([]measure.Point{gone}, nil)
	refused(t, err, "no longer yields")

	repo = load(t, repotest.Configs())
	all = must(repo.Matrix([]string{fox}, inferencex.Filter{}))(t).Selection()
	equal(t, []string{fox + " --seq-lens 1k1k --conc 4 --no-evals"}, tails(must(repo.Remeasure(all.Points[:1], all.Evals))(t)))
}

func TestRemeasureHoldsWhateverIsAskedFor(t *testing.T) {
	repo := load(t, repotest.E2E().Set("inferencex-e2e/configs/more-master.yaml", repotest.Configs()[amd]))
	var keys []string
	for _, pin := range repo.Pins() {
		keys = append(keys, pin.Key)
	}
	all := must(repo.Matrix(keys, inferencex.Filter{}))(t).Selection()
	rapid.Check(t, func(rt *rapid.T) {
		points := rapid.SliceOfN(rapid.SampledFrom(all.Points), 0, 3).Draw(rt, "points")
		evals := rapid.SliceOfN(rapid.SampledFrom(all.Evals), 0, 4).Draw(rt, "evals")
		runs, err := repo.Remeasure(points, evals)
		if err != nil {
			rt.Fatal(err)
		}
		measured := map[any]bool{}
		for _, run := range runs {
			yield := generated(t, repo, run.Command)
			for _, p := range yield.Points {
				measured[p] = true
			}
			for _, e := range yield.Evals {
				measured[e] = true
			}
		}
		for _, p := range points {
			if !measured[p] {
				rt.Errorf("no run measures %s", p.Label())
			}
		}
		for _, e := range evals {
			if !measured[e] {
				rt.Errorf("no run measures %s", e.Label())
			}
		}
	})
}
