package cli_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/nightbump/nightbump/internal/sandbox"
)

// TestDoctorScripts runs the scripts in a sandbox, to which the environment points.
func TestDoctorScripts(t *testing.T) {
	w, err := sandbox.Start(t.Context(), sandbox.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/doctor",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			for name, value := range map[string]string{
				"HOME": env.WorkDir, "GITHUB_TOKEN": w.BotToken, "NIGHTBUMP_REPO": w.Repo, "NIGHTBUMP_LISTEN": "127.0.0.1:0",
				"NIGHTBUMP_GITHUB_URL": w.GitHub, "NIGHTBUMP_GITHUB_WRITE_INTERVAL": "0s",
				"NIGHTBUMP_REGISTRY_MIRROR": w.Registry, "NIGHTBUMP_DASHBOARD_URL": w.Dashboard,
			} {
				env.Setenv(name, value)
			}
			return nil
		},
	})
}
