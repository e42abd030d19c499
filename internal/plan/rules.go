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
	channel registry.Channel
	ignore  bool
	minAge  time.Duration
	digest  config.DigestMode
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
		if given.MinAge != nil {
			r.minAge = *given.MinAge
		}
	}
	return r
}
