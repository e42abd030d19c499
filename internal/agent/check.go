package agent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/nightbump/nightbump/activities"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/github"
)

// CheckSettings tries what Start does with the settings and the files that they name, but for secrets.
func CheckSettings(options Options) error {
	if err := checkOptions(options); err != nil {
		return err
	}
	held, _ := readSecrets(options) // a secret that cannot be read is another check's finding
	options.Log = slog.New(slog.DiscardHandler)
	_, err := (&Agent{options: options, redactor: held.redactor()}).newActivities()
	return err
}

// CheckListen tries the addresses that Start would listen on.
func CheckListen(options Options) error {
	a := &Agent{options: options}
	_, err := a.reserveSite()
	return errors.Join(err, a.Stop())
}

// CheckState tries the embedded server's state directory without creating it, and
// returns its path. Without a client, the directory is known only by its repository's name.
func CheckState(ctx context.Context, options Options, client *github.Client) (path string, err error) {
	path, err = statePath(options)
	if err != nil {
		return "", err
	}
	a := &Agent{options: options, effects: &activities.Activities{GitHub: client}}
	defer func() { err = errors.Join(err, a.Stop()) }()
	a.state, err = a.openState(path)
	switch {
	case err == nil && client != nil:
		err = a.claimState(ctx)
	case err == nil && a.state.NamedOtherwise():
		err = a.state.OtherOwner()
	}
	if err != nil {
		return path, err
	}
	path = filepath.Dir(a.state.Database())
	return path, tryWriting(path)
}

// tryWriting writes in a folder, or in the nearest above it that exists.
func tryWriting(path string) error {
	probe, err := os.MkdirTemp(path, ".nightbump-")
	switch parent := filepath.Dir(path); {
	case err == nil:
		return os.Remove(probe)
	case errors.Is(err, os.ErrNotExist) && parent != path:
		return tryWriting(parent)
	}
	return input.Errorf("cannot write in %s: %v; choose another state directory with --state", path, errors.Unwrap(err))
}
