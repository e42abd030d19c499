package plan

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/registry"
)

// rule is the settings in force for one key.
type rule struct {
	channel  registry.Channel
	ignore   bool
	minAge   time.Duration
	digest   config.DigestMode
	priority int
}

// ruleFor takes each field from the last matching rule that sets it.
func ruleFor(c config.Config, key string) rule {
	r := rule{channel: registry.Channel(c.Channel), digest: config.DigestAuto}
	matches := func(glob string) bool {
		ok, _ := path.Match(glob, key) // the patterns were checked on loading
		return ok
	}
	for _, given := range c.Rules {
		if !slices.ContainsFunc(given.Keys, matches) {
			continue
		}
		r.channel = cmp.Or(registry.Channel(given.Channel), r.channel)
		r.digest = cmp.Or(given.Digest, r.digest)
		if given.Ignore != nil {
			r.ignore = *given.Ignore
		}
		if given.Priority != nil {
			r.priority = *given.Priority
		}
		if given.MinAge != nil {
			r.minAge = *given.MinAge
		}
	}
	return r
}

// Priority returns what the rules make of a key's place in the queue; higher goes first.
func Priority(c config.Config, key string) int { return ruleFor(c, key).priority }

// Asked returns the settings for keys that a person has asked for: no rule
// ignores them, and they follow the channel, if one is given.
func Asked(c config.Config, keys []string, channel config.Channel) config.Config {
	c.Keys, c.Rules = keys, append(slices.Clone(c.Rules), config.Rule{Keys: []string{"*"}, Ignore: new(false), Channel: channel})
	return c
}
