package config

import (
	"errors"
	"log/slog"
	"net"
	"net/url"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/registry"
)

// Path names a file or folder. In a config file it is relative to that file.
type Path = input.Path

// URL is the base of an HTTP service, without a final slash.
type URL string

// UnmarshalText refuses what is neither empty nor a plain HTTP address.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	switch {
	case len(text) == 0:
	case err != nil, parsed.Host == "", parsed.Scheme != "http" && parsed.Scheme != "https":
		return errors.New("must be a URL that starts with http:// or https://")
	case parsed.User != nil, parsed.RawQuery != "", parsed.Fragment != "":
		return errors.New("must be a URL with no credentials, query or fragment")
	}
	*u = URL(strings.TrimRight(parsed.String(), "/"))
	return nil
}

// Target is a kind of repository. The zero value is to tell it from the repository's layout.
type Target string

// The targets.
const (
	InferenceX Target = "inferencex"
	Generic    Target = "generic"
)

// UnmarshalText accepts a target's name in any letter case, and "auto" for the zero value.
func (t *Target) UnmarshalText(text []byte) error {
	err := input.Choose(t, text, "auto", InferenceX, Generic)
	if *t == "auto" {
		*t = ""
	}
	return err
}

// Arch is a machine's architecture, as registries name it.
type Arch string

// UnmarshalText accepts an architecture's name in any letter case.
func (a *Arch) UnmarshalText(text []byte) error { return input.Choose(a, text, "amd64", "arm64") }

// Channel is a registry.Channel as a setting.
type Channel registry.Channel

// UnmarshalText accepts a channel's name in any letter case.
func (c *Channel) UnmarshalText(text []byte) error {
	return input.Choose(c, text, Channel(registry.Same), Channel(registry.Nightly), Channel(registry.Release))
}

// DigestMode says when a pin is written with its digest.
type DigestMode string

// The digest modes.
const (
	DigestAuto   DigestMode = "auto" // where the launcher takes that form, or the pin has one
	DigestAlways DigestMode = "always"
	DigestNever  DigestMode = "never"
)

// UnmarshalText accepts a mode's name in any letter case.
func (m *DigestMode) UnmarshalText(text []byte) error {
	return input.Choose(m, text, DigestAuto, DigestAlways, DigestNever)
}

// LogFormat is how a log line is written.
type LogFormat string

// The log formats.
const (
	LogText LogFormat = "text"
	LogJSON LogFormat = "json"
)

// UnmarshalText accepts a format's name in any letter case.
func (f *LogFormat) UnmarshalText(text []byte) error {
	return input.Choose(f, text, LogText, LogJSON)
}

// LogLevel is the least level that is logged. It is a slog.Leveler.
type LogLevel string

// UnmarshalText accepts a level's name in any letter case.
func (l *LogLevel) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "warning") {
		text = []byte("warn")
	}
	return input.Choose(l, text, "debug", "info", "warn", "error")
}

// Level returns the level as slog numbers it.
func (l LogLevel) Level() slog.Level {
	return map[LogLevel]slog.Level{"debug": slog.LevelDebug, "warn": slog.LevelWarn, "error": slog.LevelError}[l]
}

// IsLoopback reports whether only this machine can reach a HOST:PORT.
func IsLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	return err == nil && (strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback())
}
