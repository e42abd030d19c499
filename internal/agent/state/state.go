// Package state owns the state directory: its lock and its format version.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/nightbump/nightbump/internal/files/input"
)

// format is the version of the directory's layout. A release that raises it
// must migrate every earlier one.
const format = 1

const (
	lockName     = "lock"
	manifestName = "format.json"
	databaseName = "temporal.db"
	sqliteHeader = "SQLite format 3\x00"
)

// manifest records what wrote the directory. It is written only once the
// database is whole.
type manifest struct {
	Format int    `json:"format"`
	Schema string `json:"temporal_schema"`
	Owner
}

// Dir is a state directory that this process alone holds.
type Dir struct {
	path         string
	lock         *flock.Flock
	want         manifest
	found        Owner
	fresh        bool
	nameAccepted bool
}

// Default returns the directory for a repository when none is configured.
func Default(repo string, getenv func(string) string) (string, error) {
	base := getenv("XDG_STATE_HOME")
	if base == "" {
		home := getenv("HOME")
		if home == "" {
			return "", input.Errorf("there is no home directory to keep state in; pass --state DIR")
		}
		base = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(base, "nightbump", filepath.FromSlash(strings.ToLower(repo))), nil
}

// Open locks a directory that exists and checks its format, changing nothing;
// Initialize creates one that does not. schema is the version of the database
// schema that this build reads: Temporal itself neither checks nor migrates a
// SQLite file, and lets two servers fight over one.
func Open(path, repo, schema string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &Dir{
		path: path,
		lock: flock.New(filepath.Join(path, lockName)),
		want: manifest{Format: format, Schema: schema, Owner: Owner{Repo: strings.ToLower(repo)}},
	}
	if _, err = os.Stat(d.lock.Path()); err == nil {
		err = d.acquire()
	} else {
		err = d.inspect()
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// acquire takes the lock, and reads the format under it.
func (d *Dir) acquire() error {
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return input.Errorf("cannot lock the state directory: %v; choose another with --state", err)
	case !locked:
		return input.Errorf("the state directory %s is locked by another nightbump; stop that one, or choose another with --state", d.path)
	}
	return d.inspect()
}

func (d *Dir) inspect() error {
	file := filepath.Join(d.path, manifestName)
	data, err := os.ReadFile(file)
	d.fresh = errors.Is(err, fs.ErrNotExist)
	if d.fresh {
		return d.refuseUnknownDatabase()
	}
	if err != nil {
		return input.Errorf("cannot read the state directory: %v", err)
	}
	var found manifest
	err = json.Unmarshal(data, &found)
	switch {
	case found.Format > format:
		return input.At(file, 0, "the state has format %d, newer than this nightbump's %d; upgrade nightbump", found.Format, format)
	case err != nil, found.Format < 1:
		return input.At(file, 0, "is damaged; restore the state directory from a backup, or choose another with --state")
	case found.Schema != d.want.Schema:
		return input.At(file, 0, "the database has Temporal schema %q and this nightbump reads %q; run the release that wrote it", found.Schema, d.want.Schema)
	}
	d.found = found.Owner
	return d.checkDatabase()
}

// checkDatabase catches what Temporal would answer with pages of diagnostics.
func (d *Dir) checkDatabase() error {
	start := make([]byte, len(sqliteHeader))
	file, err := os.Open(d.Database())
	if err == nil {
		_, err = io.ReadFull(file, start)
		err = errors.Join(err, file.Close())
	}
	if err != nil || string(start) != sqliteHeader {
		return d.Damaged()
	}
	return nil
}

// Damaged returns the refusal of a database that cannot be read.
func (d *Dir) Damaged() error {
	return input.At(d.Database(), 0, "is missing or damaged; restore the state directory from a backup, or choose another with --state")
}

// refuseUnknownDatabase keeps a database of unknown format from being set up anew.
func (d *Dir) refuseUnknownDatabase() error {
	_, database := os.Stat(d.Database())
	_, unfinished := os.Stat(d.unfinished())
	if database == nil && unfinished != nil {
		return input.Errorf("%s has a database but no %s; restore that file, or choose another directory with --state", d.path, manifestName)
	}
	return nil
}

// Fresh reports whether Initialize has yet to create the database.
func (d *Dir) Fresh() bool { return d.fresh }

// Database returns the path of the SQLite file.
func (d *Dir) Database() string { return filepath.Join(d.path, databaseName) }

func (d *Dir) unfinished() string { return filepath.Join(d.path, manifestName+".new") }

// Initialize makes the directory ready for use. In a new one it calls create
// and then records the format. The schema is not set up atomically, so what a
// crash left of it is discarded.
func (d *Dir) Initialize(create func(database string) error) error {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return input.Errorf("cannot create the state directory: %v; choose another with --state", err)
	}
	if err := d.acquire(); err != nil {
		return err
	}
	if d.NamedOtherwise() && !d.nameAccepted {
		return d.OtherOwner()
	}
	if !d.fresh {
		return nil
	}
	data, err := json.Marshal(d.want)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(d.unfinished(), append(data, '\n'), 0o600); err != nil {
		return err
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Remove(d.Database() + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := create(d.Database()); err != nil {
		return fmt.Errorf("creating %s: %w", d.Database(), err)
	}
	d.fresh, d.found = false, d.want.Owner
	return os.Rename(d.unfinished(), filepath.Join(d.path, manifestName))
}

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Unlock() }
