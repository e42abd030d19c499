package registrytest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// World is the images of some repositories, by their full names.
type World map[string][]Image

var host = regexp.MustCompile(`^[^/]*\.[^/]*/`)

// Registry publishes the world by repository path, as a mirror has it.
func (w World) Registry() *Registry {
	r := New()
	for repo, images := range w {
		r.Add(host.ReplaceAllString(repo, ""), images...)
	}
	return r
}

// BenchWorld generates the reference world for the reference checkout, and the
// right successor of each config key, "" for none. It skips the test without
// Python, PyYAML or the reference data.
func BenchWorld(tb testing.TB) (World, map[string]string) {
	tb.Helper()
	script, checkout := sharedtest.Path(tb, "bench/world.py"), sharedtest.Path(tb, "inferencex/checkout")
	if exec.Command("python3", "-c", "import yaml").Run() != nil {
		tb.Skip("skipped: python3 with PyYAML is absent")
	}
	dir := tb.TempDir()
	if out, err := exec.Command("python3", "-B", script, checkout, dir).CombinedOutput(); err != nil {
		tb.Fatalf("world.py: %v\n%s", err, out)
	}
	var world World
	var successors map[string]string
	ReadJSON(tb, filepath.Join(dir, "world.json"), &world)
	ReadJSON(tb, filepath.Join(dir, "key.json"), &successors)
	return world, successors
}

// ReadJSON decodes a file, or fails the test.
func ReadJSON(tb testing.TB, file string, into any) {
	tb.Helper()
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// InMemory answers requests for any host from a handler. It opens no socket, so
// it works under testing/synctest.
type InMemory struct{ http.Handler }

// RoundTrip implements http.RoundTripper.
func (m InMemory) RoundTrip(req *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}
