package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/pin"
)

// lateEntryDelay leaves an agent time to validate the sweep first.
const lateEntryDelay = 3 * time.Second

// moveMain lands two entries now and one after the sweep. It does so once in a
// world's life, so that other sweeps find a moment to start.
func (x *sweeping) moveMain() error {
	x.mu.Lock()
	first := x.fate.MainMoves && !x.mainMoved
	x.mainMoved = x.mainMoved || first
	x.mu.Unlock()
	if !first {
		return nil
	}
	x.attempt.Afterwards(lateEntryDelay, func() {
		landed := x.landEntry("Measure again after a firmware update") == nil
		x.mu.Lock()
		defer x.mu.Unlock()
		x.settled = landed
	})
	return errors.Join(x.landEntry("Measure again after a driver update"), x.landEntry("Measure again on the repaired nodes"))
}

// LateEntryLanded reports whether the last entry of Fate.MainMoves is on the default branch.
func (c *Cluster) LateEntryLanded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settled
}

// LateEntryDue reports whether the default branch has moved for Fate.MainMoves, and is to move once more.
func (c *Cluster) LateEntryDue() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.mainMoved && !c.settled
}

// landEntry appends an entry for a key that this sweep leaves alone, if there is one.
func (x *sweeping) landEntry(description string) error {
	repo, err := x.tree.repo()
	if err != nil {
		return err
	}
	pins := repo.Pins()
	other := slices.IndexFunc(pins, func(pinned pin.Pin) bool {
		return !slices.ContainsFunc(x.entries, func(e entry) bool { return slices.Contains(e.Keys, pinned.Key) })
	})
	return x.attempt.Hub().Land(description, AppendEntry(pins[max(other, 0)].Key, description))
}

// AppendEntry returns an edit for hub.Land that adds an entry to the changelog.
func AppendEntry(key, description string) func(fs.FS) (map[string][]byte, error) {
	return func(files fs.FS) (map[string][]byte, error) {
		path := NewTree(files).changelogPath()
		text, err := fs.ReadFile(files, path)
		if !bytes.HasSuffix(text, []byte("\n\n")) {
			text = append(text, '\n')
		}
		text = fmt.Appendf(text, "- config-keys:\n    - %s\n  description:\n    - %q\n  pr-link: XXX\n", key, description+".")
		return map[string][]byte{path: text}, err
	}
}
