package e2e

import (
	"strings"
	"testing"
)

// Scripts, probes and bookmarks depend on these routes. Add to the list, but take nothing from it.
func TestReleasedRoutesAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "--scenario", "hold")
	w.awaitWait(w.serve(nil), "run")
	for route, status := range map[string]int{
		"GET /": 200, "GET /bumps/1": 200, "GET /fleet": 200, "GET /memory": 200, "GET /activity": 200, "GET /name": 200,
		"GET /healthz": 200, "GET /readyz": 200, "GET /metrics": 200,
		"GET /api/v1/queue": 200, "GET /api/v1/bumps/1": 200, "GET /api/v1/bumps/1/diff": 200,
		"GET /api/v1/pins": 200, "GET /api/v1/memory": 200, "GET /api/v1/commands": 200,
		// These requests are empty, which only a route that exists can object to.
		"POST /api/v1/commands": 400, "POST /webhook": 401,
		// The client follows these to a page.
		"POST /act": 200, "POST /sign-in": 200, "POST /sign-out": 200,
		"GET /never-released": 404, "POST /never-released": 405,
	} {
		method, path, _ := strings.Cut(route, " ")
		probe{method: method, url: w.Agent + path, status: status}.require(t)
	}
}
