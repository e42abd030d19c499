// Package generic is the target for any repository that pins an engine image in
// ordinary files: Helm values, manifests, Compose files, Dockerfiles and scripts.
package generic

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/target"
	"github.com/nightbump/nightbump/internal/target/generic/scan"
)

// Target reads generic repositories under one config. target.Target describes the methods.
type Target struct {
	noRuns
	settings config.Config
}

var _ target.Target = (*Target)(nil)

// New returns the target for some settings, of which it reads the rules and the registry's.
func New(settings config.Config) *Target { return &Target{settings: settings} }

// Load scans the files that can hold a pin that moves.
func (t *Target) Load(files fs.FS) (target.Repo, error) {
	// A loaded commit is shared by callers, so no one's context may end the scan.
	return asRepo(t.Scan(context.Background(), files))
}

// Scan is Load for a caller that can be interrupted, or that wants a Repo's other methods.
func (t *Target) Scan(ctx context.Context, files fs.FS) (*Repo, error) {
	found, err := scan.Scan(ctx, files, ScanOptions(t.settings))
	if err != nil {
		return nil, err
	}
	return newRepo(t.settings, overlay{FS: files}, found), nil
}

// ScanOptions returns what the settings add to a scan.
func ScanOptions(settings config.Config) scan.Options {
	repositories := slices.Concat(settings.Registry.Engines, slices.Sorted(maps.Keys(settings.Registry.Copies)))
	for _, line := range settings.Registry.Lines {
		repositories = append(repositories, line.Repository)
	}
	return scan.Options{Repositories: repositories}
}

// MayPin goes by a file's name and folder.
func (*Target) MayPin(path string) bool { return scan.MayPin(path) }

// asRepo keeps a nil *Repo out of the interface.
func asRepo(repo *Repo, err error) (target.Repo, error) {
	if err != nil {
		return nil, err
	}
	return repo, nil
}
