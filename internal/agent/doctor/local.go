package doctor

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/target/checkup"
)

const (
	// A secret shorter than shortestSecret was probably typed by a person, and can be guessed.
	shortestSecret = 16
	healthTimeout  = 2 * time.Second
)

func (e *examination) checkSettings(context.Context) []checkup.Finding {
	var problems []checkup.Finding
	if err := agent.CheckSettings(e.options); err != nil {
		problems = append(problems, checkup.Failure(err, "correct that file or setting; docs/configuration.md describes each"))
	}
	if _, err := e.ReadSecret("web.token-file", e.Settings.Web.TokenFile); err != nil {
		problems = append(problems, checkup.Failure(err, "put the review queue's token in that file"))
	}
	return checkup.OrOK(problems, checkup.OK.Found("the settings, and the files that they name, load"))
}

func (e *examination) checkWebhook(context.Context) []checkup.Finding {
	secret, err := e.ReadSecret("github.webhook-secret-file", e.Settings.GitHub.WebhookSecretFile)
	switch {
	case err != nil:
		return checkup.Only(checkup.Failure(err, "put the webhook's secret in that file"))
	case secret == "":
		return checkup.Only(checkup.Skipped.Found("github.webhook-secret-file is not set, so changes are seen by polling, every %s", e.Settings.Timing.Poll))
	case len(secret) < shortestSecret:
		return checkup.Only(checkup.Warning.Found("the webhook's secret is short enough to guess").WithFix("use the output of openssl rand -hex 32, here and on GitHub"))
	}
	return checkup.Only(checkup.Unknown.Found("the secret loads, but only GitHub can tell whether its deliveries reach /webhook").
		WithFix("with the agent running, redeliver the ping under the webhook's Recent Deliveries and look for 204"))
}

func (e *examination) checkListen(ctx context.Context) []checkup.Finding {
	err := agent.CheckListen(e.options)
	if err == nil {
		return checkup.Only(checkup.OK.Found("%s is free", e.Settings.Listen))
	}
	e.serving = answersHealth(ctx, e.Settings.Listen)
	if e.serving {
		return checkup.Only(checkup.Warning.Found("an agent already answers at %s", e.Settings.Listen).WithFix("stop it before you start another, or give the other its own listen and state"))
	}
	return checkup.Only(checkup.Failure(err, "choose another address"))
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

func (e *examination) checkTemporal(ctx context.Context) []checkup.Finding {
	switch address := e.Settings.Temporal.Address; {
	case address != "":
		e.Secrets = append(e.Secrets, e.options.Getenv("TEMPORAL_API_KEY"))
		cluster, err := agent.DialCluster(ctx, e.Settings.Temporal)
		if err != nil {
			return checkup.Only(checkup.Failure(err, "check temporal.address, and the TEMPORAL_TLS* and TEMPORAL_API_KEY variables"))
		}
		cluster.Close()
		return checkup.Only(checkup.OK.Found("the cluster at %s has the namespace", address))
	case e.options.Embedded == nil || e.Settings.Repo == "":
		return checkup.Needs("settings")
	case e.serving:
		return checkup.Only(checkup.Skipped.Found("the running agent may hold the state directory"))
	}
	path, err := agent.CheckState(ctx, e.options, e.GitHub)
	if err != nil {
		return checkup.Only(checkup.Failure(err, "choose another directory with --state"))
	}
	return checkup.Only(checkup.OK.Found("the embedded server can keep its state in %s", path))
}
