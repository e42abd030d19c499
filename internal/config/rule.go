package config

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/pin"
)

// Rule sets how the keys that match are bumped. For each field, the last
// matching rule that sets it wins.
type Rule struct {
	Keys     []string       `yaml:"keys"`
	Channel  Channel        `yaml:"channel"`
	Ignore   *bool          `yaml:"ignore"`
	MinAge   *time.Duration `yaml:"min-age"`
	Digest   DigestMode     `yaml:"digest"`
	Priority *int           `yaml:"priority"`

	// Group splits pins off their family in a generic repository.
	Group string `yaml:"group"`
	// These describe the machine of a generic repository's pin, where its manifest does not.
	Hardware string `yaml:"hardware"`
	Arch     Arch   `yaml:"arch"`
	MaxCUDA  string `yaml:"max-cuda"`
	MaxROCm  string `yaml:"max-rocm"`
}

// RuleFor merges the rules that match a key over the defaults. None of its pointers is nil.
func (c Config) RuleFor(key string) Rule {
	r := Rule{Channel: c.Channel, Digest: DigestAuto, Ignore: new(bool), MinAge: new(time.Duration), Priority: new(int)}
	for _, given := range c.Rules {
		if !slices.ContainsFunc(given.Keys, func(glob string) bool { return pin.Matches(glob, key) }) {
			continue
		}
		r.Channel = cmp.Or(given.Channel, r.Channel)
		r.Ignore = cmp.Or(given.Ignore, r.Ignore)
		r.MinAge = cmp.Or(given.MinAge, r.MinAge)
		r.Digest = cmp.Or(given.Digest, r.Digest)
		r.Priority = cmp.Or(given.Priority, r.Priority)
		r.Group = cmp.Or(given.Group, r.Group)
		r.Hardware = cmp.Or(given.Hardware, r.Hardware)
		r.Arch = cmp.Or(given.Arch, r.Arch)
		r.MaxCUDA = cmp.Or(given.MaxCUDA, r.MaxCUDA)
		r.MaxROCm = cmp.Or(given.MaxROCm, r.MaxROCm)
	}
	return r
}

// Each of these shapes also fits a field that is not set.
var (
	groupShape    = regexp.MustCompile(`^([A-Za-z0-9][\w-]{0,29})?$`) // it goes into a branch's name
	hardwareShape = regexp.MustCompile(`^(\w[\w.-]{0,63})?$`)
	toolkitShape  = regexp.MustCompile(`^(\d{1,2}(\.\d{1,3}){0,2})?$`)
)

func (r Rule) check(key string) []check {
	return []check{
		{key, require(len(r.Keys) > 0, `needs keys, such as keys: ["*-mi355x-*"]`)},
		{key + ".keys", checkGlobs(r.Keys)},
		{key + ".group", require(groupShape.MatchString(r.Group),
			"must be up to 30 letters, digits, - or _, such as prod")},
		{key + ".hardware", require(hardwareShape.MatchString(r.Hardware), "must be one word, such as h100")},
		{key + ".max-cuda", require(toolkitShape.MatchString(r.MaxCUDA),
			"must be a CUDA version such as 12.8, not the driver's own")},
		{key + ".max-rocm", require(toolkitShape.MatchString(r.MaxROCm), "must be a ROCm version such as 7.0")},
	}
}
