package sandbox

import (
	"context"
	"os"
	"slices"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/sandbox/cluster"
	"github.com/nightbump/nightbump/internal/sandbox/dashboard"
	"github.com/nightbump/nightbump/internal/sandbox/engine"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	"github.com/nightbump/nightbump/internal/sandbox/images"
	"github.com/nightbump/nightbump/internal/target/generic/scan"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// genericRepo is the name of a repository that is not InferenceX.
const genericRepo = "nightbump-sandbox/deployments"

// isGeneric reports whether a checkout is a folder without InferenceX's layout.
func isGeneric(checkout string) bool {
	info, err := os.Stat(checkout)
	return err == nil && info.IsDir() && !inferencex.Detect(os.DirFS(checkout))
}

// readGeneric copies a tree as it is, and notes the images that it pins.
func (p *population) readGeneric(ctx context.Context, checkout string) (seed, error) {
	root := os.DirFS(checkout)
	// Before anything is copied, so that a wrong folder is refused at once.
	found, err := scan.Scan(ctx, root, scan.Options{})
	if err != nil {
		return nil, input.At(checkout, 0, "cannot be read: %v", err)
	}
	for _, pin := range found.Pins {
		build := images.Pinned(pin.Follows, p.now)
		if build.Valid() && !slices.Contains(p.genericPins, build) {
			p.genericPins = append(p.genericPins, build)
		}
	}
	if p.genericPins == nil {
		return nil, input.At(checkout, 0, "is not a usable InferenceX checkout, and pins no engine image; "+
			"name a repository's root, in which `nightbump pins` finds one")
	}
	files, err := readFiles(root, ".")
	if err != nil {
		return nil, input.At(checkout, 0, "cannot be copied: %v", err)
	}
	return files, nil
}

// buildGeneric serves a world with no GPU workflow, and no published result.
func (w *World) buildGeneric(ctx context.Context, o Options, git *gitstore.Store, commit string) error {
	p := w.population
	successors := images.AnySuccessors(p.genericPins, p.now, p.scenario.traits(0, 0))
	if err := w.Images.Publish(ctx, slices.Concat(successors, p.genericPins)...); err != nil {
		return err
	}
	w.Cluster = cluster.New(cluster.Config{Git: git, Registry: w.Images, Engines: engine.All(), Fate: p.fates()})
	return w.serve(git, dashboard.NewHistory(nil, hub.WebURL(w.Repo), commit, p.now), o)
}
