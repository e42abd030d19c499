package registry_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/registry"
)

type (
	world = registrytest.World
	image = registrytest.Image
)

const (
	vllm   = "vllm/vllm-openai"
	sglang = "lmsysorg/sglang"
)

var now = day(30)

// TestMain keeps the developer's own registry logins out of the tests.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "docker")
	if err == nil {
		err = os.WriteFile(dir+"/config.json", []byte("{}"), 0o600)
	}
	if err != nil || os.Setenv("DOCKER_CONFIG", dir) != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m.Run()
}

// day returns noon on a day of September 2026.
func day(n int) time.Time { return time.Date(2026, time.September, n, 12, 0, 0, 0, time.UTC) }

func on(n int, tag string, archs ...string) image {
	return image{Tag: tag, Created: day(n), Arch: archs}
}

// nightly returns a vLLM nightly's tag, with a digit for its commit.
func nightly(digit int) string { return "nightly-" + strings.Repeat(fmt.Sprintf("%x", digit), 40) }

func newClient(tb testing.TB, o registry.Options) *registry.Client {
	tb.Helper()
	client, err := registry.NewClient(o)
	if err != nil {
		tb.Fatal(err)
	}
	return client
}

// mirrorOf returns a client whose mirror is a handler in memory.
func mirrorOf(tb testing.TB, handler http.Handler, lines ...registry.Line) *registry.Client {
	tb.Helper()
	return newClient(tb, registry.Options{Mirror: "https://mirror.test", Transport: registrytest.InMemory{Handler: handler}, Lines: lines})
}

func pin(tb testing.TB, ref string) registry.Query {
	tb.Helper()
	parsed, err := registry.ParseRef(ref)
	if err != nil {
		tb.Fatal(err)
	}
	return registry.Query{Pin: parsed}
}

func resolveAll(tb testing.TB, client *registry.Client, at time.Time, queries ...registry.Query) []registry.Resolution {
	resolutions := make([]registry.Resolution, len(queries))
	for i, resolution := range client.Resolve(tb.Context(), at, queries) {
		resolutions[i] = resolution
	}
	return resolutions
}

func resolve(tb testing.TB, client *registry.Client, ref string) registry.Resolution {
	tb.Helper()
	return resolveAll(tb, client, now, pin(tb, ref))[0]
}

// successor returns the successor without its digest, or "".
func successor(r registry.Resolution) string {
	if r.Successor == nil {
		return ""
	}
	return r.Successor.WithDigest("").String()
}

func wantSuccessor(tb testing.TB, r registry.Resolution, want string) {
	tb.Helper()
	if got := successor(r); got != want || r.Err != nil {
		tb.Errorf("successor %q (%s), error %v; want %q", got, r.Reason, r.Err, want)
	}
}

func wantFailure(tb testing.TB, r registry.Resolution, words string) {
	tb.Helper()
	if r.Successor != nil || r.Err == nil || !strings.Contains(r.Err.Error(), words) {
		tb.Errorf("successor %q, error %v; want only an error with %q", successor(r), r.Err, words)
	}
}
