package bump

import (
	"time"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/results"
)

// Settings are the part of the config that workflows see. A bump keeps those
// it started with. They are stored in its history, so they hold no secret.
type Settings struct {
	Repo   string
	Bot    config.Bot
	Limits config.Limits
	Timing config.Timing
	Policy results.Policy

	Preflight, Canary, Bisect bool
	RepairCommand             bool // one is configured
	RepairTimeout             time.Duration
	DryRun                    bool

	ChecksOnly bool `json:",omitempty"` // the repository has no GPU workflow
	Once       bool `json:",omitempty"` // the agent exits whenever all bumps wait
}

// SettingsOf returns what workflows may see of a config.
func SettingsOf(repo string, c config.Config, dryRun bool) Settings {
	return Settings{
		Repo: repo, Bot: c.Bot, Limits: c.Limits, Timing: c.Timing, Policy: c.Policy, DryRun: dryRun, RepairTimeout: c.Repair.CommandTimeout,
		Preflight: c.Repair.Preflight, Canary: c.Repair.Canary, Bisect: c.Repair.Bisect, RepairCommand: len(c.Repair.Command) > 0,
	}
}
