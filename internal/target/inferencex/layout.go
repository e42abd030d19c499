package inferencex

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
)

// layout says where one era of the repository keeps its files.
type layout struct {
	project string // prefix of the changelog and benchmarks/, which paths in configs omit
	configs string // folder of the master files and runners.yaml
	e2e     bool   // the generator of inferencex-e2e/, whose rows and evals differ
}

// layouts are newest first, as a move can leave an older folder behind.
var layouts = []layout{
	{project: "inferencex-e2e/", configs: "inferencex-e2e/configs", e2e: true},
	{configs: "configs"},
	{configs: ".github/configs"},
}

// detectLayout returns the first layout that has master files, and their paths.
func detectLayout(fsys fs.FS) (layout, []string, error) {
	for _, l := range layouts {
		if info, err := fs.Stat(fsys, l.configs); absent(err) || err == nil && !info.IsDir() {
			continue
		}
		names, err := fs.ReadDir(fsys, l.configs)
		if err != nil {
			return layout{}, nil, err
		}
		var masters []string
		for _, name := range names {
			if strings.HasSuffix(name.Name(), "-master.yaml") && !strings.HasPrefix(name.Name(), ".") {
				masters = append(masters, l.configs+"/"+name.Name())
			}
		}
		if masters != nil {
			return l, masters, nil
		}
	}
	return layout{}, nil, input.Errorf(
		"not the root of an InferenceX checkout: no *-master.yaml in inferencex-e2e/configs/, configs/ or .github/configs/")
}

// Detect reports whether a tree has the layout of InferenceX. Other projects have
// a configs/redis-master.yaml too, so that name alone is not enough.
func Detect(fsys fs.FS) bool {
	l, masters, err := detectLayout(fsys)
	if err != nil {
		return false
	}
	for _, sign := range []string{l.configs + "/runners.yaml", l.project + "perf-changelog.yaml"} {
		if _, err := fs.Stat(fsys, sign); err == nil {
			return true
		}
	}
	return slices.ContainsFunc(masters, func(master string) bool {
		data, err := fs.ReadFile(fsys, master)
		// Load reports a file that cannot be read, which must not make this another kind of repository.
		return err != nil || bytes.Contains(data, []byte("model-prefix"))
	})
}

// IsMasterConfig reports whether a path is that of a master config, in any layout.
func IsMasterConfig(path string) bool {
	return strings.HasSuffix(path, "-master.yaml") &&
		slices.ContainsFunc(layouts, func(l layout) bool { return strings.HasPrefix(path, l.configs+"/") })
}
