package agent

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/nightbump/nightbump/internal/github/webhook"
	"github.com/nightbump/nightbump/internal/web"
	"github.com/nightbump/nightbump/internal/web/metrics"
)

const readinessTimeout = 2 * time.Second

func (a *Agent) routes(temporalUI string) (http.Handler, error) {
	options := web.Options{Backend: a.control, Token: a.secrets.web, Listen: a.options.Config.Listen, TemporalUI: temporalUI, Log: a.options.Log}
	queue, err := web.New(options)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", queue)
	mux.Handle("GET /metrics", web.Guard(options, metrics.Handler(a.control.Overview, a.effects.GitHub.Quota)))
	// A webhook's signature replaces the token. Without a secret, the route answers that webhooks are off.
	mux.Handle("/webhook", webhook.Handler([]byte(a.secrets.webhook), a.control.Hint))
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
