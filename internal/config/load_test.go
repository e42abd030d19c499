package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/input"
)

func load(tb testing.TB, dir, text string, env map[string]string, flags ...Flag) (Config, error) {
	tb.Helper()
	file := filepath.Join(dir, "c.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return Load(file, func(name string) string { return env[name] }, flags)
}

func TestPrecedence(t *testing.T) {
	dir := t.TempDir()
	got, err := load(t, dir, "repo: file/r\nstate: s\nlisten: file:1\nkeys: [file]\ngate: {eval-floors: {mine: 0.7}}\n",
		map[string]string{"NIGHTBUMP_REPO": "env/r", "NIGHTBUMP_KEYS": "a, b", "NIGHTBUMP_GITHUB_TOKEN_FILE": "t", "NIGHTBUMP_TIMING_REST": "7d"},
		Flag{Name: "--repo", Key: "repo", Values: []string{"flag/r"}})
	want := Default()
	want.Repo, want.Keys, want.Listen, want.State = "flag/r", []string{"a", "b"}, "file:1", Path(filepath.Join(dir, "s"))
	want.GitHub.TokenFile, want.Timing.Rest, want.Policy.Gate.EvalFloors["mine"] = "t", 7*24*time.Hour, 0.7
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, config (-want +got):\n%s", err, diff)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "channel: nightly\nreport:\n  chinese: false\nrules:\n  - keys: [a]\n    min-age: 24h\n  - keys: [b]\n    min-age: 24h\n"
	dir := t.TempDir()
	want, err := load(t, dir, clean, nil)
	if err != nil || want.Report.Chinese || *want.Rules[1].MinAge != 24*time.Hour {
		t.Fatalf("error %v, config %+v", err, want)
	}
	for name, text := range map[string]string{
		"Windows":      "\uFEFF" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", "\r\n"),
		"markers":      "# settings\n---\n" + clean + "bot:\n...\n---\n",
		"quotes, case": strings.NewReplacer("nightly", `"Nightly" # daily`, "false", "'No'", "24h", "1d", "[a]", "a").Replace(clean),
		"anchors":      "channel: nightly\nreport: {chinese: off}\nrules:\n  - &r {keys: [a], min-age: 24h}\n  - <<: *r\n    keys: [b]\n",
	} {
		got, err := load(t, dir, text, nil)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: error %v, config (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestErrorsNameLineAndRemedy(t *testing.T) {
	for text, want := range map[string]string{ //nolint:gosec // these are bad settings, not credentials
		"bot:\n  branch_prefx: x\n":                `:2: unknown setting "bot.branch_prefx"; did you mean "branch-prefix"?`,
		"Repo: a/b\n":                              `:1: unknown setting "Repo"; did you mean "repo"?`,
		"\ntimings:\n  poll: 1s\n":                 `:2: unknown setting "timings"; did you mean "timing"?`,
		"limits:\n  speed: 1\n":                    `:2: unknown setting "limits.speed"; the settings here are active-bumps, awaiting-people`,
		"timing:\n  poll: 60\n":                    ":2: timing.poll: must be a length of time with its unit",
		"timing:\n  poll: 2h\n":                    "timing.recheck: must be at least 2h0m0s",
		"repo: https://github.com/a/b\n":           ":1: repo: must be OWNER/NAME",
		"github:\n  url: https://secret@host\n":    ":2: github.url: must be a URL with no credentials",
		"github: x\n":                              ":1: github: must hold `name: value` lines",
		"rules:\n  - keys: a\n  - ignore: true\n":  ":3: rules[1]: needs keys",
		"rules:\n  - keys: a\n    channel: weekly": `:3: rules[0].channel: must be one of ["same" "nightly" "release"]`,
		"gate:\n  throughput-loss: 30\n":           ":2: gate.throughput-loss: must be a fraction",
		"bot:\n  labels: [full-sweep-fail-fast]\n": ":2: bot.labels: must not hold the sweep label",
		"bot:\n  branch-prefix: \"a b\"\n":         ":2: bot.branch-prefix: must be letters",
		"limits:\n  active-bumps: [1]\n":           ":2: limits.active-bumps: must be a single value",
		"keys: ['a[']\n":                           `:1: keys: "a[" is no valid pattern`,
	} {
		_, err := load(t, t.TempDir(), text, nil)
		if _, ok := errors.AsType[*input.Error](err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	_, err := load(t, t.TempDir(), "", map[string]string{"NIGHTBUMP_LISTEN": "8080"})
	if want := `NIGHTBUMP_LISTEN: must be HOST:PORT, not "8080"`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	config := Default()
	for _, leaf := range leavesOf(reflect.ValueOf(&config).Elem(), "") {
		section, _, _ := strings.Cut(leaf.key, ".")
		if !strings.Contains(string(doc), "`"+leaf.key+"`") && !strings.Contains(string(doc), "`"+section+".*`") {
			t.Errorf("docs/configuration.md lacks %s", leaf.key)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("rules:\n  - &r {keys: a, min-age: 1d, digest: never}\n  - <<: *r\ndashboard: {models: {a: b}}\nregistry: {lines: [{}]}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		_, err := load(t, dir, text, nil)
		if _, ok := errors.AsType[*input.Error](err); err != nil && !ok {
			t.Fatalf("%v is not reported as bad input", err)
		}
	})
}
