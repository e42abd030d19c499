package doctor

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/nightbump/nightbump/internal/agent"
)

const (
	// A secret shorter than shortestSecret was probably typed by a person, and can be guessed.
	shortestSecret = 16
	healthTimeout  = 2 * time.Second
)

func (e *checkup) checkSettings(context.Context) []Finding {
	var problems []Finding
	if err := agent.CheckSettings(e.options); err != nil {
		problems = append(problems, failure(err, "correct that file or setting; docs/configuration.md describes each"))
	}
	if _, err := e.readSecret("web.token-file", e.settings.Web.TokenFile); err != nil {
		problems = append(problems, failure(err, "put the review queue's token in that file"))
	}
	return orOK(problems, found(OK, "the settings, and the files that they name, load"))
}

func (e *checkup) checkWebhook(context.Context) []Finding {
	secret, err := e.readSecret("github.webhook-secret-file", e.settings.GitHub.WebhookSecretFile)
	switch {
	case err != nil:
		return only(failure(err, "put the webhook's secret in that file"))
	case secret == "":
		return only(found(Skipped, "github.webhook-secret-file is not set, so changes are seen by polling, every %s", e.settings.Timing.Poll))
	case len(secret) < shortestSecret:
		return only(found(Warning, "the webhook's secret is short enough to guess").fix("use the output of openssl rand -hex 32, here and on GitHub"))
	}
	return only(found(Unknown, "the secret loads, but only GitHub can tell whether its deliveries reach /webhook").
		fix("with the agent running, redeliver the ping under the webhook's Recent Deliveries and look for 204"))
}

func (e *checkup) checkListen(ctx context.Context) []Finding {
	err := agent.CheckListen(e.options)
	if err == nil {
		return only(found(OK, "%s is free", e.settings.Listen))
	}
	e.serving = answersHealth(ctx, e.settings.Listen)
	if e.serving {
		return only(found(Warning, "an agent already answers at %s", e.settings.Listen).fix("stop it before you start another, or give the other its own listen and state"))
	}
	return only(failure(err, "choose another address"))
}

func answersHealth(ctx context.Context, address string) bool {
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
	if err != nil {
		return false
	}
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: healthTimeout}
	response, err := direct.Do(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16))
	return string(body) == "ok\n"
}

func (e *checkup) checkTemporal(ctx context.Context) []Finding {
	switch address := e.settings.Temporal.Address; {
	case address != "":
		e.secrets = append(e.secrets, e.options.Getenv("TEMPORAL_API_KEY"))
		cluster, err := agent.DialCluster(ctx, e.settings.Temporal)
		if err != nil {
			return only(failure(err, "check temporal.address, and the TEMPORAL_TLS* and TEMPORAL_API_KEY variables"))
		}
		cluster.Close()
		return only(found(OK, "the cluster at %s has the namespace", address))
	case e.options.Embedded == nil || e.settings.Repo == "":
		return needs("settings")
	case e.serving:
		return only(found(Skipped, "the running agent may hold the state directory"))
	}
	path, err := agent.CheckState(ctx, e.options, e.github)
	if err != nil {
		return only(failure(err, "choose another directory with --state"))
	}
	return only(found(OK, "the embedded server can keep its state in %s", path))
}
