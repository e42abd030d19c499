package cluster

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/engine"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

const least = "test-config --config-files f --config-keys k "

func wantError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got error %v, want %q", what, err, want)
	}
}

func TestParseCommand(t *testing.T) {
	got, err := parseCommand(least+"l --conc 9 --conc 1\t64 --seq-lens=8k1k --no-evals --smoke", true)
	want := command{
		files: []string{"f"}, keys: []string{"k", "l"}, noEvals: true,
		filter: inferencex.Filter{Concs: []int{1, 64}, SeqLens: []string{"8k1k"}, Smoke: true},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(command{})); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for text, want := range map[string]string{
		"":                                "required",
		"test-config --config-keys k":     "required",
		"sweep":                           "invalid choice",
		least + "--smoke":                 "unrecognized",
		least + "--no-evals extra":        "unrecognized",
		least + "--conc":                  "at least one",
		least + "--conc 1,2":              "invalid int",
		least + "--seq-lens 8192_1024":    "invalid choice",
		least + "--scenario-type agentic": "invalid choice",
		least + "--no-evals --evals-only": "not allowed",
		least + "$(true)":                 "shell",
	} {
		_, err := parseCommand(text, false)
		wantError(t, text, err, want)
	}
}

func FuzzParseCommand(f *testing.F) {
	f.Add(least+"--conc=1 --smoke", true)
	f.Fuzz(func(t *testing.T, text string, e2e bool) {
		if c, err := parseCommand(text, e2e); err == nil && (len(c.keys) == 0 || len(c.files) == 0 || c.filter.Smoke && !e2e) {
			t.Errorf("accepted %+v", c)
		}
	})
}

const goodEntry = "- config-keys: [k]\n  description: [Text.]\n  pr-link: https://host/pull/7\n"

func TestCheckAppended(t *testing.T) {
	const base = "old \n"
	edited := func(from, to string) string { return base + "\n" + strings.Replace(goodEntry, from, to, 1) }
	for after, want := range map[string]string{
		base:                             "",
		edited("", ""):                   "",
		edited("7", "XXX"):               "",
		edited("7", "8"):                 "pr-link",
		edited("7\n", "7\n\n"):           "one newline",
		edited("\n", "\r\n"):             "line ends",
		edited("Text.", "a\u2028b"):      "line ends",
		edited("Text.", "1.5"):           "list of strings",
		edited("\n", "\n  pr-link: x\n"): "pr-link",
		base + goodEntry:                 "one empty line",
		"old\n\n" + goodEntry:            "must stay",
	} {
		wantError(t, after, checkAppended(base, after, "https://host/pull/7", true), want)
	}
}

func FuzzParseEntries(f *testing.F) {
	f.Add(goodEntry)
	f.Add("- null\n")
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := parseEntries(text)
		if err == nil && (len(entries) == 0 || len(entries[0].Keys) == 0) {
			t.Errorf("accepted %+v", entries)
		}
	})
}

func TestCheckRecipe(t *testing.T) {
	tree := NewTree(fstest.MapFS{
		"benchmarks/alias.yaml":    {Data: []byte("model: {container: dynamo-sglang}")},
		"benchmarks/repeated.yaml": {Data: []byte("model: {container: 'nvcr.io/a:old', container: 'nvcr.io/a:new'}")},
		"benchmarks/merged.yaml":   {Data: []byte("x: &x {container: 'nvcr.io/a:old'}\nmodel: &m {<<: [*m, *x]}")},
		"benchmarks/identity.yaml": {Data: []byte("model: {container: 'nvcr.io/a:new'}\nidentity: {container: {image: 'nvcr.io/a:old'}}")},
		"benchmarks/multi_node/srt-slurm-recipes/r.yaml": {Data: []byte(`
base: {model: {container: "nvcr.io/a:new"}}
override_old: {model: {container: "nvcr.io/a:old"}}
override_other: {name: other}
zip_override_both: {model: {container: ["nvcr.io/a:old", "nvcr.io/a:new"]}}`)},
	})
	for recipe, want := range map[string]string{
		"benchmarks/alias.yaml":               "",
		"benchmarks/identity.yaml":            "identity.container.image is",
		"benchmarks/repeated.yaml":            "",
		"benchmarks/merged.yaml":              "model.container is",
		"recipes/elsewhere.yaml":              "",
		"recipes/r.yaml:override_other":       "",
		"recipes/r.yaml:override_old":         "model.container is",
		"recipes/r.yaml:zip_override_both[0]": "model.container is",
		"recipes/r.yaml:zip_override_both[1]": "",
	} {
		row := bench.Row{Image: "nvcr.io#a:new", Prefill: bench.Worker{Settings: []string{"CONFIG_FILE=" + recipe}}}
		_, err := tree.readRecipe(row)
		wantError(t, recipe, err, want)
	}
	_, err := tree.readRecipe(bench.Row{Recipe: "benchmarks/absent.yaml"})
	wantError(t, "a missing srt-recipe", err, "does not exist")
}

func TestRecipeArgs(t *testing.T) {
	tree := NewTree(fstest.MapFS{"r.yaml": {Data: []byte(`
shared: &shared {kept: 1, snake_case: a}
base: {roles: {agg: {args: {<<: *shared, switch: true, dropped: true, off: false, size: 1}}}}
zip_override_x: {roles: {agg: {args: {dropped: null, size: [2, 3]}}}}`)}})
	got, err := tree.readRecipe(bench.Row{Recipe: "r.yaml:zip_override_x[1]"})
	if diff := cmp.Diff(engine.Args{"kept": "1", "snake-case": "a", "switch": "", "size": "3"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func FuzzReadRecipe(f *testing.F) {
	f.Add("base: &b {<<: *b, roles: {agg: {args: {a_b: [1]}}}}", "x[2]")
	f.Fuzz(func(t *testing.T, text, variant string) {
		args, _ := NewTree(fstest.MapFS{"r.yaml": {Data: []byte(text)}}).readRecipe(bench.Row{Recipe: "r.yaml:" + variant})
		for name := range args {
			if strings.Contains(name, "_") {
				t.Errorf("flag %q", name)
			}
		}
	})
}

func TestOnlyAnOperatorStagesSomeImages(t *testing.T) {
	row := bench.Row{Image: "a:new", Runner: "h100-multinode", Multinode: true}
	for imported, starts := range map[string]bool{"a:new": true, "a:old": false} {
		c := New(Config{Imported: []bench.Row{{Image: imported, Runner: row.Runner}}})
		_, fault := gpuJob{execution: &execution{Cluster: c, tree: NewTree(fstest.MapFS{})}, row: row}.importImage()
		if (fault == nil) != starts {
			t.Errorf("with %s staged: %q", imported, fault)
		}
	}
}

func TestLabelsNarrowASweep(t *testing.T) {
	rows := []bench.Row{
		{Fingerprint: "a", Concs: []int{8}}, {Fingerprint: "a", Concs: []int{4}},
		{Fingerprint: "b", Concs: []int{32, 16}}, {EvalOnly: true, Concs: []int{64}},
	}
	for label, want := range map[string]string{"full-sweep-enabled": "8 4 32x16 64", "sweep-enabled": "4 16 64", "evals-only": "64"} {
		x := sweeping{mode: primaryLabels[label], request: newRequest(hub.Event{Pull: &hub.PullRequest{Labels: []string{label}}})}
		var got []string
		for _, row := range x.narrow(rows) {
			got = append(got, joinConcs(row))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", label, got, want)
		}
	}
}

// The recipe check must not refuse what InferenceX really runs.
func TestRealRecipes(t *testing.T) {
	tree := NewTree(os.DirFS(sharedtest.Path(t, "inferencex/checkout")))
	rows, err := tree.Published()
	if err != nil || len(rows) != 1820+649 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	var refused []string
	for _, row := range rows {
		if _, err := tree.readRecipe(row); err != nil && !slices.Contains(refused, err.Error()) {
			refused = append(refused, err.Error())
		}
	}
	if len(refused) != 1 || !strings.Contains(refused[0], "mid-curve-megamoe-mtp2") { // which does name another image than its key
		t.Errorf("refused:\n%s", strings.Join(refused, "\n"))
	}
}
