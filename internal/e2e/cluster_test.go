package e2e

import (
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/nightbump/nightbump/internal/sandbox"
)

// startCluster runs a Temporal server of its own, with the namespace "bots", and returns its address.
func startCluster(t testing.TB, flags ...string) string {
	t.Helper()
	program, err := exec.LookPath("temporal")
	if err != nil {
		t.Skip("skipped: Temporal's CLI is not on PATH")
	}
	free := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	address := free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	_ = free.Close()
	cluster := start(t, nil, program, append([]string{
		"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--namespace", "bots",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
	}, flags...)...)
	cluster.await(t, "the cluster", func() bool { return strings.Contains(cluster.stdout.String(), "Metrics:") })
	return address
}

func TestWorkersShareTheWorkAndAnyMayDie(t *testing.T) {
	t.Parallel()
	address := startCluster(t)
	w := embed(t, sandbox.Options{Families: 4}, sandbox.Handout{})
	refuses(t, w.serve([]string{"NIGHTBUMP_TEMPORAL_NAMESPACE=bot"}, "--temporal", address), `has no namespace "bot"`)
	worker := func(args ...string) *process {
		return w.serve([]string{"TEMPORAL_NAMESPACE=bots"}, append(args, "--temporal", address)...)
	}
	first, second := worker("--listen", "127.0.0.1:0"), worker("--listen", "127.0.0.1:0")
	wrote := func(p *process) bool { return strings.Contains(p.stderr.String(), " pr=") }
	first.await(t, "both to work", func() bool { return wrote(first) && wrote(second) })
	first.signal(t, syscall.SIGKILL)
	third := worker()
	third.await(t, "a sweep", func() bool { return len(w.sweeps()) > 0 })
	second.signal(t, syscall.SIGKILL)

	third.await(t, "every review", func() bool { return w.count(waitsFor("review")) == 4 })
	w.requireRightEnds(third)
	w.requireNoState()
}
