// Package config holds nightbump's settings, and reads them from the defaults,
// a file and the environment, in rising precedence.
package config

import (
	"time"

	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/registry"
)

// Config is every setting. docs/configuration.md describes each.
type Config struct {
	Repo      string         `yaml:"repo"`
	Keys      []string       `yaml:"keys"`
	Channel   Channel        `yaml:"channel"`
	Rules     []Rule         `yaml:"rules"`
	State     Path           `yaml:"state"`
	Listen    string         `yaml:"listen"`
	GitHub    GitHub         `yaml:"github"`
	Temporal  Temporal       `yaml:"temporal"`
	Registry  Registry       `yaml:"registry"`
	Dashboard Dashboard      `yaml:"dashboard"`
	Bot       Bot            `yaml:"bot"`
	Report    Report         `yaml:"report"`
	Policy    results.Policy `yaml:",inline"`
	Limits    Limits         `yaml:"limits"`
	Timing    Timing         `yaml:"timing"`
}

// Rule sets how the keys that match are bumped. For each field, the last
// matching rule that sets it wins.
type Rule struct {
	Keys    []string       `yaml:"keys"`
	Channel Channel        `yaml:"channel"`
	Ignore  *bool          `yaml:"ignore"`
	MinAge  *time.Duration `yaml:"min-age"`
	Digest  DigestMode     `yaml:"digest"`
}

// GitHub says where the API is and how to use it.
type GitHub struct {
	URL           URL           `yaml:"url"`
	TokenFile     Path          `yaml:"token-file"`
	WriteInterval time.Duration `yaml:"write-interval"`
}

// Temporal names an existing cluster. Without an address the embedded server runs.
type Temporal struct {
	Address   string `yaml:"address"`
	Namespace string `yaml:"namespace"`
}

// Registry says how images are found.
type Registry struct {
	Mirror URL             `yaml:"mirror"`
	Cache  Path            `yaml:"cache"`
	Lines  []registry.Line `yaml:"lines"`
}

// Dashboard says where published results are.
type Dashboard struct {
	URL    URL               `yaml:"url"`
	Models map[string]string `yaml:"models"` // model prefix to display name, over the built-in ones
}

// Bot is how the agent appears in the repository.
type Bot struct {
	Name             string   `yaml:"name"`
	BranchPrefix     string   `yaml:"branch-prefix"`
	RunPrefix        string   `yaml:"run-prefix"`
	Labels           []string `yaml:"labels"`
	SweepLabel       string   `yaml:"sweep-label"`
	CommentEachWait  bool     `yaml:"comment-each-wait"`
	PostReuseCommand bool     `yaml:"post-reuse-command"`
}

// Report says how messages are written.
type Report struct {
	Chinese   bool `yaml:"chinese"`
	Templates Path `yaml:"templates"`
}

// Limits bound how much is under way at once.
type Limits struct {
	ActiveBumps    int `yaml:"active-bumps"`
	AwaitingPeople int `yaml:"awaiting-people"`
}

// Timing holds the intervals and deadlines.
type Timing struct {
	Discovery time.Duration `yaml:"discovery"`
	Poll      time.Duration `yaml:"poll"`
	Recheck   time.Duration `yaml:"recheck"`
	RunAppear time.Duration `yaml:"run-appear"`
	Run       time.Duration `yaml:"run"`
	Cancel    time.Duration `yaml:"cancel"`
	Rest      time.Duration `yaml:"rest"`
}

// Default returns the settings that fit InferenceX.
func Default() Config {
	return Config{
		Channel:   Channel(registry.Same),
		Listen:    "127.0.0.1:8471",
		GitHub:    GitHub{URL: "https://api.github.com", WriteInterval: time.Second},
		Dashboard: Dashboard{URL: "https://inferencex.semianalysis.com/api/v1"},
		Bot: Bot{
			Name:         "nightbump",
			BranchPrefix: "nightbump/",
			RunPrefix:    "nightbump-",
			Labels:       []string{"nightbump"},
			SweepLabel:   "full-sweep-fail-fast",
		},
		Report: Report{Chinese: true},
		Policy: results.DefaultPolicy(),
		Limits: Limits{ActiveBumps: 1, AwaitingPeople: 10},
		Timing: Timing{
			Discovery: 4 * time.Hour,
			Poll:      time.Minute,
			Recheck:   time.Hour,
			RunAppear: 10 * time.Minute,
			Run:       72 * time.Hour,
			Cancel:    30 * time.Minute,
			Rest:      24 * time.Hour,
		},
	}
}
