package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// logged waits for a JSON log line with a message, and returns its fields.
func (p *process) logged(t *testing.T, message string) (fields map[string]any) {
	t.Helper()
	p.await(t, message, func() bool {
		for line := range strings.Lines(p.stderr.String()) {
			if fields = nil; json.Unmarshal([]byte(line), &fields) != nil && strings.HasSuffix(line, "\n") {
				t.Fatalf("a log line is not JSON: %s", line)
			}
			if fields["msg"] == message {
				return true
			}
		}
		return false
	})
	return fields
}

type probe struct {
	method, url, token, host string
	status                   int
	holds                    string
}

func (p probe) require(t *testing.T) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), p.method, p.url, nil))(t)
	if request.Host = p.host; p.token != "" {
		request.Header.Set("Authorization", "Bearer "+p.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body := string(must(io.ReadAll(response.Body))(t)); response.StatusCode != p.status || !strings.Contains(body, p.holds) {
		t.Errorf("%+v: got %d %.200s", p, response.StatusCode, body)
	}
}

func TestRoutesAndTemporalUI(t *testing.T) {
	t.Parallel()
	const token = "the-token-of-the-review-queue"
	w := newWorld(t, "--scenario", "hold")
	tokenFile := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(tokenFile, []byte(token+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	agent := w.serve([]string{"NIGHTBUMP_WEB_TOKEN_FILE=" + tokenFile}, "--log-format", "json", "--temporal-ui", "127.0.0.1:0")
	site := agent.logged(t, "watching the repository")["url"].(string)
	ui := agent.logged(t, "serving Temporal's UI, read-only")["url"].(string)
	for _, p := range []probe{
		{url: site + "/healthz", status: 200},
		{url: site + "/readyz", status: 200},
		{url: site + "/metrics", status: 401},
		{url: site + "/metrics", token: token, status: 200, holds: "nightbump_fleet_up 1"},
		{url: site + "/api/v1/queue", status: 401},
		{url: site + "/api/v1/queue", token: token, status: 200, holds: w.Repo},
		{method: "POST", url: site + "/webhook", status: 401, holds: "X-Hub-Signature-256"},
		{url: ui + "/", status: 200, holds: "<html"},
		{url: ui + "/api/v1/namespaces/default/schedules", status: 200},
		{url: ui + "/api/v1/namespaces/default/schedules", host: "rebound.example", status: 403},
		{method: "POST", url: ui + "/api/v1/namespaces/default/workflows/any/terminate", status: 405},
	} {
		p.require(t)
	}
	equal(t, "exit status on SIGTERM", 0, agent.signal(t, syscall.SIGTERM))
	equal(t, "standard output", "", agent.stdout.String())
}

func TestDryRunLeavesNoTrace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "--families", "3")
	// Nothing listens at that address.
	agent := w.serve([]string{"NIGHTBUMP_LIMITS_ACTIVE_BUMPS=1"}, "--dry-run", "--log-format", "json", "--temporal", "127.0.0.1:0")
	if hours, _ := agent.logged(t, "dry run: would start")["gpu_hours"].(float64); hours <= 0 {
		t.Errorf("the estimate is %v GPU hours", hours)
	}
	total := agent.logged(t, "dry run: nothing was written")
	equal(t, "bumps that would start and wait", []any{1.0, 2.0}, []any{total["would_start"], total["would_wait"]})
	equal(t, "exit status on SIGTERM", 0, agent.signal(t, syscall.SIGTERM))

	w.requireNoState()
	equal(t, "temporary files", 0, len(must(os.ReadDir(agent.cmd.Dir))(t)))
	equal(t, "branches", []string{"main"}, w.branches())
	equal(t, "pull requests", 0, len(w.pulls()))
	equal(t, "a write was tried", false, strings.Contains(agent.stderr.String(), "nothing is written to GitHub"))
}
