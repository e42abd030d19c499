package agent

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"go.temporal.io/sdk/client"
)

const readinessTimeout = 2 * time.Second

func (a *Agent) routes(_ *site) (http.Handler, error) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", a.answerReadiness)
	return mux, nil
}

// answerReadiness leaves GitHub out: bumps wait out its outages, and no other worker would fare better.
func (a *Agent) answerReadiness(w http.ResponseWriter, r *http.Request) {
	if !a.ready.Load() {
		http.Error(w, "the agent is starting or stopping", http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), readinessTimeout)
	defer cancel()
	if _, err := a.effects.Temporal.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		http.Error(w, "Temporal does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
