package agent

import (
	"cmp"
	"strings"

	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/nightbump/nightbump/internal/agent/secret"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
)

const tokenVariable = "GITHUB_TOKEN" //nolint:gosec // its name, not its value

// secrets holds all that the agent must keep to itself.
type secrets struct {
	github                  github.Options
	web, webhook, scheduler string
	cluster                 envconfig.ClientConfigProfile
}

func readSecrets(options Options) (held secrets, err error) {
	settings := options.Config
	if held.github, err = GitHubOptions(settings, options.Getenv); err != nil {
		return held, err
	}
	if held.web, err = secret.Read("web.token-file", settings.Web.TokenFile); err != nil {
		return held, err
	}
	if held.webhook, err = secret.Read("github.webhook-secret-file", settings.GitHub.WebhookSecretFile); err != nil {
		return held, err
	}
	if held.scheduler, err = secret.Read("scheduler.token-file", settings.Scheduler.TokenFile); err != nil {
		return held, err
	}
	if settings.Temporal.Address != "" && !options.DryRun {
		held.cluster, err = clusterProfile(settings.Temporal)
	}
	return held, err
}

func (s secrets) redactor() secret.Redactor {
	all := []string{s.github.Token, string(s.github.AppKey), s.web, s.webhook, s.scheduler, s.cluster.APIKey, s.cluster.GRPCMeta["authorization"]}
	if s.cluster.TLS != nil {
		all = append(all, string(s.cluster.TLS.ClientKeyData))
	}
	return secret.NewRedactor(all...)
}

// GitHubOptions returns how to reach the repository, with the App's key or the token read.
func GitHubOptions(settings config.Config, getenv func(string) string) (github.Options, error) {
	options := github.Options{
		URL: string(settings.GitHub.URL), Repo: settings.Repo, WriteInterval: settings.GitHub.WriteInterval,
		Timeout: settings.Timing.Request, SignCommits: settings.Bot.SignCommits,
	}
	if settings.Bot.SignCommits && settings.GitHub.AppID == 0 {
		return options, input.Errorf("GitHub signs only an App's commits; set github.app-id, or turn bot.sign-commits off")
	}
	if settings.GitHub.AppID != 0 {
		key, err := secret.Read("github.app-key-file", settings.GitHub.AppKeyFile)
		options.AppID, options.AppKey, options.TokenSource = int64(settings.GitHub.AppID), []byte(key), string(settings.GitHub.AppKeyFile)
		return options, err
	}
	token, err := secret.Read("github.token-file", settings.GitHub.TokenFile)
	options.Token = cmp.Or(token, strings.TrimSpace(getenv(tokenVariable)))
	options.TokenSource = cmp.Or(string(settings.GitHub.TokenFile), tokenVariable)
	if err == nil && options.Token == "" {
		err = input.Errorf("no GitHub token is set; set GITHUB_TOKEN to one that can write contents, pull requests and actions, or set github.app-id")
	}
	return options, err
}
