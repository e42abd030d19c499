package state

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/nightbump/nightbump/internal/files/input"
)

// Owner says whose a state directory is. The first release recorded only Repo.
type Owner struct {
	Repo     string `json:"repo"` // as configured, in lower case
	RepoID   int64  `json:"repo_id,omitempty"`
	KeptName string `json:"kept_name,omitempty"` // in the names of Temporal's queues and workflows
	Login    string `json:"login,omitempty"`     // of the bot
	Target   string `json:"target,omitempty"`    // the kind of repository
}

// Owner returns what the directory records, which is nothing while it is fresh.
func (d *Dir) Owner() Owner { return d.found }

// NamedOtherwise reports whether the directory was last used under another name than Open was given.
func (d *Dir) NamedOtherwise() bool { return !d.fresh && d.found.Repo != d.want.Repo }

// AcceptName lets Initialize go on in a directory that is NamedOtherwise, as both names are one repository's.
func (d *Dir) AcceptName() { d.nameAccepted = true }

// OtherOwner returns the refusal of a directory that is another repository's.
func (d *Dir) OtherOwner() error {
	owner := d.found.Repo
	if !d.NamedOtherwise() {
		owner = "an earlier repository that was named " + owner
	}
	return input.At(filepath.Join(d.path, manifestName), 0, "the state belongs to %s; choose another directory with --state", owner)
}

// Record replaces the owner of an initialized directory.
func (d *Dir) Record(owner Owner) error {
	owner.Repo = strings.ToLower(owner.Repo)
	if owner == d.found {
		return nil
	}
	updated := d.want
	updated.Owner = owner
	data, err := json.Marshal(updated)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(d.path, manifestName), append(data, '\n'), 0o600); err != nil {
		return err
	}
	d.found = owner
	return nil
}

// Neighbour is the default state directory of some repository.
type Neighbour struct {
	Path string
	Owner
}

// Neighbours lists the state directories beside a default one, for finding one from before a rename.
func Neighbours(defaultPath string) (found []Neighbour) {
	root := filepath.Dir(filepath.Dir(defaultPath))
	manifests, _ := fs.Glob(os.DirFS(root), "*/*/"+manifestName) // fails only on a bad pattern
	for _, name := range manifests {
		var recorded manifest
		file := filepath.Join(root, name)
		data, err := os.ReadFile(file)
		if err == nil && json.Unmarshal(data, &recorded) == nil && recorded.Repo != "" {
			found = append(found, Neighbour{Path: filepath.Dir(file), Owner: recorded.Owner})
		}
	}
	return found
}
