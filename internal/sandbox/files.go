package sandbox

import (
	"embed"
	"io/fs"
	"maps"
	"os"
	"path"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/sandbox/cluster"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

//go:embed all:files
var embedded embed.FS

// Limits on a checkout, which is held in memory.
const (
	mostFiles = 50_000
	mostBytes = 1 << 30
)

// seed is the first commit's files.
type seed map[string]gitstore.File

func (s seed) extend(name string, data []byte) {
	s[name] = gitstore.File{Mode: gitstore.ModeFile, Data: append(s[name].Data, data...)}
}

// readSeed reads a checkout, or the built-in tree, and adds the workflows that it lacks.
func readSeed(checkout string) (seed, error) {
	root := os.DirFS(checkout)
	if checkout == "" {
		root, _ = fs.Sub(embedded, "files/builtin") // fails only for an invalid name
	} else if info, err := os.Stat(checkout); err != nil || !info.IsDir() {
		return nil, input.At(checkout, 0, "is not a folder; name a repository's root")
	}
	// Before anything is copied, so that a wrong folder is refused at once.
	tree := cluster.NewTree(root)
	if err := tree.Check(); err != nil {
		return nil, input.At(checkout, 0, "is not a usable InferenceX checkout: %v", err)
	}
	files, err := readFiles(root, ".")
	if err != nil {
		return nil, input.At(checkout, 0, "cannot be copied: %v", err)
	}

	layout := "configs"
	if tree.E2E() {
		layout = "inferencex-e2e"
	}
	workflows, err := readFiles(embedded, "files/workflows/"+layout)
	all := seed{}
	for name, file := range workflows {
		all[".github/workflows/"+path.Base(name)] = file
	}
	maps.Copy(all, files)
	return all, err
}

func readFiles(root fs.FS, dir string) (seed, error) {
	files, size := seed{}, int64(0)
	return files, fs.WalkDir(root, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git", entry.Type()&^fs.ModeSymlink != 0:
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); size > mostBytes || len(files) >= mostFiles {
			return input.Errorf("it holds more than %d files or %d MiB", mostFiles, mostBytes>>20)
		}
		files[name], err = readFile(root, name, info.Mode())
		return err
	})
}

func readFile(root fs.FS, name string, mode fs.FileMode) (gitstore.File, error) {
	if mode&fs.ModeSymlink != 0 {
		target, err := fs.ReadLink(root, name)
		return gitstore.File{Mode: gitstore.ModeSymlink, Data: []byte(target)}, err
	}
	data, err := fs.ReadFile(root, name)
	if mode&0o100 != 0 {
		return gitstore.File{Mode: gitstore.ModeExecutable, Data: data}, err
	}
	return gitstore.File{Mode: gitstore.ModeFile, Data: data}, err
}
