package e2e

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience is only a bound on a test that hangs; none is timed.
const patience = 3 * time.Minute

var (
	binaryDir string
	prebuilt  = flag.String("binary", "", "test the command at this absolute `path`, such as a release, and build none")
)

func TestMain(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "nightbump-e2e-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaryDir) }()
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	if *prebuilt != "" {
		return *prebuilt, nil
	}
	// Looking at every source file makes go test's cache depend on them.
	for _, dir := range []string{"cmd", "activities", "internal", "registry", "templates", "workflows", "go.mod"} {
		if err := filepath.Walk(filepath.Join("..", "..", dir), func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
			return "", err
		}
	}
	binary := filepath.Join(binaryDir, "nightbump")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../cmd/nightbump").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return binary, nil
})

// output is a stream that can be read while a process writes it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Reset keeps a long run's logs out of a failure's report.
func (o *output) Reset() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text.Reset()
}

type process struct {
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

// nightbump starts the command with no settings but those given.
func nightbump(t testing.TB, env []string, args ...string) *process {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return start(t, env, binary, args...)
}

func start(t testing.TB, env []string, program string, args ...string) *process {
	t.Helper()
	p := &process{cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.cmd.Dir = t.TempDir()
	p.cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.cmd.Dir, "TMPDIR=" + p.cmd.Dir}, env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // the status is read from ProcessState
		close(p.done)
	}()
	t.Cleanup(func() {
		p.signal(t, syscall.SIGTERM)
		if t.Failed() {
			t.Logf("%s wrote:\n%s", args[0], &p.stderr)
		}
	})
	return p
}

// wait returns the exit status.
func (p *process) wait(t testing.TB) int {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		t.Fatalf("%s did not end: killed it (%v)", p.cmd, p.cmd.Process.Kill())
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) signal(t testing.TB, signal os.Signal) int {
	t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		t.Error(err)
	}
	return p.wait(t)
}

// await waits for a condition that the process must bring about.
func (p *process) await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	p.awaitFor(t, patience, what, condition)
}

func (p *process) awaitFor(t testing.TB, longest time.Duration, what string, condition func() bool) {
	t.Helper()
	for ticks, deadline := time.Tick(200*time.Millisecond), time.After(longest); !condition(); {
		select {
		case <-ticks:
		case <-p.done:
			t.Fatalf("%s ended before %s", p.cmd, what)
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
