package plan

import (
	"slices"

	"github.com/nightbump/nightbump/internal/config"
)

// Priority returns what the rules make of a key's place in the queue; higher goes first.
func Priority(c config.Config, key string) int { return *c.RuleFor(key).Priority }

// Asked returns the settings for keys that a person has asked for: no rule
// ignores them, and they follow the channel, if one is given.
func Asked(c config.Config, keys []string, channel config.Channel) config.Config {
	c.Keys, c.Rules = keys, append(slices.Clone(c.Rules), config.Rule{Keys: []string{"*"}, Ignore: new(false), Channel: channel})
	return c
}
