package e2e

import (
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func refuses(t *testing.T, p *process, want string) {
	t.Helper()
	status := p.wait(t)
	if message := p.stderr.String(); status != 2 || strings.Count(message, "\n") != 1 || !strings.Contains(message, want) {
		t.Errorf("%s: exit status %d and %q, want 2 and one line with %q", p.cmd, status, message, want)
	}
}

func (w *world) requireNoState() {
	w.t.Helper()
	if _, err := os.Stat(filepath.Join(w.dir, "state")); !errors.Is(err, fs.ErrNotExist) {
		w.t.Errorf("a state directory was made (%v)", err)
	}
}

func TestBadStartChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	local := "NIGHTBUMP_GITHUB_URL=" + w.GitHub
	bare := func(env ...string) *process {
		return nightbump(t, append(env, local), "serve", "--repo", w.Repo, "--listen", "127.0.0.1:0", "--state", filepath.Join(w.dir, "state"))
	}
	refuses(t, bare(), "no GitHub token is set")
	refuses(t, bare("GITHUB_TOKEN=wrong"), "rejected the token in GITHUB_TOKEN")
	refuses(t, nightbump(t, []string{local}, "serve"), "no repository is set")
	refuses(t, w.serve(nil, "--repo", "nobody/nothing"), "nobody/nothing does not exist")
	refuses(t, w.serve(nil, "--key", "dsv4-fp4-mi355x-vlm-agentic-mtp"), `did you mean "dsv4-fp4-mi355x-vllm-agentic-mtp"`)
	refuses(t, w.serve(nil, "--config", w.configWith("bot:\n  lables: []\n")), `unknown setting "bot.lables"; did you mean "labels"?`)
	refuses(t, w.serve(nil, "--lisen"), "unknown flag: --lisen")

	busy := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = busy.Close() }()
	refuses(t, w.serve(nil, "--listen", busy.Addr().String()), "address already in use")

	newer := t.TempDir()
	if err := os.WriteFile(filepath.Join(newer, "format.json"), []byte(`{"format": 99}`), 0o600); err != nil {
		t.Fatal(err)
	}
	refuses(t, w.serve(nil, "--state", newer), "format 99, newer")
	equal(t, "files in the newer state", 1, len(must(os.ReadDir(newer))(t)))

	w.requireNoState()
	equal(t, "branches", []string{"main"}, w.branches())
}

func TestScheduleLockAndHealth(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "--scenario", "hold")
	first := w.serve([]string{"NIGHTBUMP_TIMING_DISCOVERY=100d"})
	first.await(t, "the smoke run", func() bool { return len(w.smokes()) == 1 })
	refuses(t, w.serve(nil), "is locked by another nightbump")
	equal(t, "exit status on SIGTERM", 0, first.signal(t, syscall.SIGTERM))

	// A restart takes up a new interval.
	second := w.serve([]string{"NIGHTBUMP_TIMING_DISCOVERY=1s"})
	second.await(t, "scheduled discoveries", func() bool { return strings.Count(second.stderr.String(), "read the pins") >= 3 })
	address := regexp.MustCompile(`listen=(\S+)`).FindStringSubmatch(second.stderr.String())[1]
	health, err := http.Get("http://" + address + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	_ = health.Body.Close()
	equal(t, "health", http.StatusOK, health.StatusCode)
	w.onlyPull()
	equal(t, "the run, after a stop", "in_progress", w.smokes()[0].GetStatus())
}
