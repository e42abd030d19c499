package config

import (
	"errors"
	"fmt"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	repoShape = regexp.MustCompile(`^[A-Za-z0-9][\w-]*/[\w.-]+$`)
	// The name goes into titles and commits, the prefixes into refs and a workflow's run name.
	nameShape   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9 _-]{0,38}$`)
	branchShape = regexp.MustCompile(`^([A-Za-z0-9][\w-]*/?){1,4}$`)
	runShape    = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,38}$`)
)

// validate returns the first wrong setting and what is wrong with it.
func (c Config) validate() (key string, err error) {
	type check struct {
		key string
		err error
	}
	checks := []check{
		{"repo", require(c.Repo == "" || repoShape.MatchString(c.Repo), "must be OWNER/NAME, such as SemiAnalysisAI/InferenceX")},
		{"keys", checkGlobs(c.Keys)},
		{"listen", checkAddress(c.Listen)},
		{"bot.name", require(nameShape.MatchString(c.Bot.Name), "must be up to 39 letters, digits, spaces, - or _")},
		{"bot.branch-prefix", require(branchShape.MatchString(c.Bot.BranchPrefix), "must be letters, digits, -, _ or /, such as nightbump/")},
		{"bot.run-prefix", require(runShape.MatchString(c.Bot.RunPrefix), "must be up to 39 letters, digits, - or _")},
		{"bot.sweep-label", require(c.Bot.SweepLabel != "", "must name the label that starts a full sweep")},
		{"bot.labels", require(!slices.Contains(c.Bot.Labels, ""), "must not hold an empty label")},
		{"bot.labels", require(!slices.Contains(c.Bot.Labels, c.Bot.SweepLabel), "must not hold the sweep label, which is added only after the smoke run")},
		{"limits.active-bumps", require(c.Limits.ActiveBumps > 0, "must be at least 1")},
		{"limits.awaiting-people", require(c.Limits.AwaitingPeople > 0, "must be at least 1")},
		{"timing.discovery", atLeast(c.Timing.Discovery, time.Second)},
		{"timing.poll", atLeast(c.Timing.Poll, 50*time.Millisecond)},
		{"timing.recheck", atLeast(c.Timing.Recheck, c.Timing.Poll)},
		{"timing.run-appear", atLeast(c.Timing.RunAppear, time.Second)},
		{"timing.run", atLeast(c.Timing.Run, time.Second)},
		{"timing.cancel", atLeast(c.Timing.Cancel, time.Second)},
	}
	if c.Temporal.Address != "" {
		checks = append(checks, check{"temporal.address", checkAddress(c.Temporal.Address)})
	}
	for i, rule := range c.Rules {
		key := fmt.Sprintf("rules[%d]", i)
		checks = append(checks,
			check{key, require(len(rule.Keys) > 0, `needs keys, such as keys: ["*-mi355x-*"]`)},
			check{key + ".keys", checkGlobs(rule.Keys)})
	}
	for i, line := range c.Registry.Lines {
		checks = append(checks, check{fmt.Sprintf("registry.lines[%d]", i), line.Validate()})
	}
	for _, c := range checks {
		if c.err != nil {
			return c.key, c.err
		}
	}
	// The policy's errors start with the key at fault.
	if err := c.Policy.Validate(); err != nil {
		key, message, _ := strings.Cut(err.Error(), ": ")
		return key, errors.New(message)
	}
	return "", nil
}

func require(ok bool, message string) error {
	if ok {
		return nil
	}
	return errors.New(message)
}

func atLeast(value, floor time.Duration) error {
	return require(value >= floor, "must be at least "+floor.String())
}

func checkGlobs(globs []string) error {
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			return fmt.Errorf("%q is no valid pattern; use *, ? and [a-z]", glob)
		}
	}
	return nil
}

func checkAddress(address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return require(err == nil, fmt.Sprintf("must be HOST:PORT, not %q", address))
}
