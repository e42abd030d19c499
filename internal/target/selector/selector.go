// Package selector chooses the target that serves a repository.
package selector

import (
	"io/fs"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/generic"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/adapter"
)

// Settle returns the settings with their Target filled in, and with that target's
// defaults. Unless they name one, it is InferenceX where that layout is found, and
// generic otherwise.
func Settle(settings config.Config, files fs.FS) config.Config {
	switch {
	case settings.Target != "":
		return settings.For(settings.Target)
	case inferencex.Detect(files):
		return settings.For(config.InferenceX)
	default:
		return settings.For(config.Generic)
	}
}

// New returns the target of settings that Settle has returned.
func New(settings config.Config) target.Target {
	if settings.Target == config.Generic {
		return generic.New(settings)
	}
	return adapter.Target{}
}
