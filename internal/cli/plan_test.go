package cli_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/nightbump/nightbump/internal/testkit/registrytest"
)

// TestPlanScripts runs the scripts that need a registry, which is at $MIRROR.
// The one at $BUSY answers every request with 429.
func TestPlanScripts(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, time.March, n, 12, 0, 0, 0, time.UTC) }
	reg := registrytest.World{
		"vllm/vllm-openai": {
			{Tag: "v0.9.0", Created: day(1)}, {Tag: "v0.10.0", Created: day(8)}, {Tag: "v0.11.0", Created: day(15)},
			{Tag: "nightly-0123456789012345678901234567890123456789", Created: day(20)},
		},
		"ghcr.io/acme/engine":         {{Tag: "1.0", Created: day(1)}, {Tag: "1.1", Created: day(2)}},
		"registry.example/llm/server": {{Tag: "v0.9.0", Created: day(1)}, {Tag: "v0.11.0", Created: day(15)}},
		"acme/vllm": {
			{Tag: "1.0", Created: day(1)}, {Tag: "2.0", Created: day(2), Env: []string{"CUDA_VERSION=12.8.1"}},
			{Tag: "3.0", Created: day(3), Env: []string{"CUDA_VERSION=13.0.0"}},
		},
	}.Registry()
	mirror := reg.Start(t)
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	t.Cleanup(busy.Close)
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/plan",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("MIRROR", mirror)
			env.Setenv("BUSY", busy.URL)
			env.Setenv("DIGEST", reg.Digest("vllm/vllm-openai", "v0.11.0"))
			env.Setenv("HOME", env.WorkDir)
			return nil
		},
	})
}
