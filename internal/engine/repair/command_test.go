//go:build unix

package repair

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

const (
	key     = "correct-horse-battery"
	anEdit  = `echo '# Tried.' >>"$1"; `
	graphed = "graph-capture-memory"
)

// shell gives a script the launch file as $1.
func shell(text string, more ...string) Command {
	return Command{Argv: append([]string{"sh", "-c", text, "sh", scriptPath}, more...), Env: []string{"AGENT=" + key}, Timeout: time.Minute}
}

func run(t *testing.T, c Command, signature string, keys ...string) Patch {
	t.Helper()
	repo, change := bumped(t, tree(), keys...)
	return repotest.Must(c.Run(t.Context(), repo, change, triage.Diagnosis{Class: triage.OutOfMemory, Signature: signature}))(t)
}

func TestTheExampleCommand(t *testing.T) {
	example := Command{Argv: []string{"../../../deploy/repair-example.sh"}}
	patch := run(t, example, graphed, scriptKey, recipeKey)
	if len(patch.Files) != 2 || string(patch.Files[scriptPath]) != strings.Replace(script, "512", "256", 1) ||
		string(patch.Files[recipePath]) != strings.Replace(recipeText, "2048", "1024", 1) || !strings.HasPrefix(patch.Summary, "Halve") {
		t.Errorf("got %q", patch)
	}
	if patch = run(t, example, "gpu-memory", scriptKey); patch.Files != nil || patch.Refusal != "" {
		t.Errorf("another failure gave %q", patch)
	}
}

func TestWhatTheCommandIsGiven(t *testing.T) {
	t.Setenv("GITHUB_TOKEN", "ours")
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	patch := run(t, shell(anEdit+`cat; echo; find . -type f; env | cut -d= -f1 | grep -Ev '^(PWD|OLDPWD|SHLVL|_)$' | sort; ls -A "$HOME"; echo "$AGENT"`), graphed, scriptKey)
	want := `{"class":"out-of-memory","signature":"` + graphed + `","files":["` + scriptPath + `"],"moves":[{"key":"` + scriptKey +
		`","from":"lmsysorg/sglang:v0.5.12-rocm700-mi30x","to":"` + newImage + `"}]} ./` + scriptPath + ` AGENT HOME PATH ***`
	if patch.Summary != want {
		t.Errorf("got  %s\nwant %s", patch.Summary, want)
	}
	if left := repotest.Must(os.ReadDir(temp))(t); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

func TestCommandsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		anEdit + `echo "no, $AGENT" >&2; exit 3`:                      "failed (exit status 3): no, ***",
		`echo 'pip install x' >>"$1"`:                                 string(ruleInstall),
		`echo "# $AGENT" >>"$1"`:                                      string(ruleSecret),
		anEdit + `mkdir -p .github/workflows; : >.github/workflows/a`: ".github/workflows/a: " + string(ruleFileKind),
		`rm "$1"`: string(ruleFileKind),
		`cp "$1" "$HOME/a"; ln -sf "$HOME/a" "$1"`:                string(ruleFileKind),
		`mv benchmarks "$HOME"; ln -s "$HOME/benchmarks" .`:       "benchmarks: " + string(ruleFileKind),
		`rm "$1"; mkfifo "$1"`:                                    string(ruleFileKind),
		`cd ..; mv work other; ln -s other work`:                  string(ruleFileKind),
		`dd if=/dev/zero bs=1024 count=2048 | tr '\0' '#' >>"$1"`: string(ruleSize),
	} {
		if patch := run(t, shell(text), graphed, scriptKey); patch.Files != nil || !strings.Contains(patch.Refusal, want) || strings.Contains(patch.Refusal, key) {
			t.Errorf("%s: %d files and refusal %q; want %q", text, len(patch.Files), patch.Refusal, want)
		}
	}
	if patch := run(t, Command{Argv: []string{"./absent"}}, graphed, scriptKey); !strings.Contains(patch.Refusal, "correct repair.command") {
		t.Errorf("a missing program gave %q", patch.Refusal)
	}
}

func TestOutputIsBounded(t *testing.T) {
	patch := run(t, shell(anEdit+`yes thinking | head -n 300000; printf '\033done'`), graphed, scriptKey)
	if len(patch.Summary) > maxSummaryRunes+3 || !strings.HasSuffix(patch.Summary, "thinking done") {
		t.Errorf("%d bytes: %.40q", len(patch.Summary), patch.Summary)
	}
}

// A pipe's reader sees its end only when the child that holds it open has died.
func TestNoChildOutlivesTheCommand(t *testing.T) {
	for name, rest := range map[string]string{"it ends": "", "the time limit": "wait", "the caller gives up": "wait"} {
		t.Run(name, func(t *testing.T) {
			pipe := filepath.Join(t.TempDir(), "pipe")
			if err := syscall.Mkfifo(pipe, 0o600); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			died := make(chan error, 1)
			go func() {
				held, err := os.Open(pipe)
				if name == "the caller gives up" {
					cancel()
				}
				if err == nil {
					_, err = io.Copy(io.Discard, held)
					_ = held.Close()
				}
				died <- err
			}()
			c := shell(anEdit+`exec 3>"$2"; trap '' TERM; sleep 100 & `+rest, pipe)
			if name == "the time limit" {
				c.Timeout = 2 * time.Second
			}
			repo, change := bumped(t, tree(), scriptKey)
			patch, err := c.Run(ctx, repo, change, triage.Diagnosis{})
			if !map[string]bool{
				"it ends":             patch.Files != nil,
				"the time limit":      strings.Contains(patch.Refusal, "time limit of 2s") && patch.Files == nil,
				"the caller gives up": errors.Is(err, context.Canceled),
			}[name] {
				t.Errorf("got %q, %v", patch, err)
			}
			select {
			case err := <-died:
				if err != nil {
					t.Error(err)
				}
			case <-time.After(30 * time.Second):
				t.Error("the child lives on")
			}
		})
	}
}
