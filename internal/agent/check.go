package agent

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/nightbump/nightbump/internal/files/input"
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

// CheckState tries the embedded server's state directory without creating it, and returns its path.
func CheckState(options Options) (path string, err error) {
	if path, err = statePath(options); err != nil {
		return "", err
	}
	a := &Agent{options: options}
	if _, err = a.openState(path); err != nil {
		return path, err
	}
	return path, errors.Join(tryWriting(path), a.Stop())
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
