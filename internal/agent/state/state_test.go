package state

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func initialize(path string, create func(string) error) error {
	dir, err := Open(path, "O/R", "1")
	if err != nil {
		return err
	}
	return errors.Join(dir.Initialize(create), dir.Close())
}

func write(text string) func(string) error {
	return func(database string) error {
		file, err := os.OpenFile(database, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		_, err = file.WriteString(sqliteHeader + text)
		return errors.Join(err, file.Close())
	}
}

func TestCrashedSetupIsRedoneAndAFinishedOneKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	crash := errors.New("crash")
	if err := initialize(path, func(db string) error { return errors.Join(write("half")(db), crash) }); !errors.Is(err, crash) {
		t.Fatal(err)
	}
	for _, text := range []string{"whole", "again"} {
		if err := initialize(path, write(text)); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(filepath.Join(path, databaseName)); string(got) != sqliteHeader+"whole" {
		t.Errorf("the database holds %q", got)
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	for _, test := range []struct{ file, content, want string }{
		{manifestName, `{"format": 2, "repo": {}}`, "format 2, newer"},
		{manifestName, `{"format": 1, "temporal_schema": "0", "repo": "o/r"}`, `Temporal schema "0"`},
		{manifestName, "", "is damaged"},
		{manifestName, `{"format": 1, "temporal_schema": "1", "repo": "o/r"}`, "temporal.db: is missing or damaged"},
		{databaseName, "months of work", "has a database but no format.json"},
	} {
		path := t.TempDir()
		if err := os.WriteFile(filepath.Join(path, test.file), []byte(test.content), 0o600); err != nil {
			t.Fatal(err)
		}
		err := initialize(path, write("new"))
		if files, _ := os.ReadDir(path); err == nil || !strings.Contains(err.Error(), test.want) || len(files) != 1 {
			t.Errorf("%s: got %v and the files %v, want %s", test.content, err, files, test.want)
		}
	}
}

func TestOnlyOneOfTwoFirstStartsWins(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	first, err1 := Open(path, "o/r", "1")
	second, err2 := Open(path, "o/r", "1")
	if err := errors.Join(err1, err2, first.Initialize(write("first"))); err != nil {
		t.Fatal(err)
	}
	if err := second.Initialize(write("second")); err == nil || !strings.Contains(err.Error(), "is locked") {
		t.Errorf("the second start gave %v", err)
	}
	if err := first.Close(); err != nil {
		t.Error(err)
	}
}

func TestAnotherNameOpensOnlyOnceItIsAccepted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	if err := initialize(path, write("whole")); err != nil {
		t.Fatal(err)
	}
	dir, err := Open(path, "new/name", "1")
	if err != nil {
		t.Fatal(err)
	}
	if err := dir.Initialize(write("again")); err == nil || !strings.Contains(err.Error(), "belongs to o/r") {
		t.Errorf("got %v", err)
	}
	dir.AcceptName()
	owner := Owner{Repo: "new/name", RepoID: 7, KeptName: "O/R", Login: "bot"}
	if err := errors.Join(dir.Initialize(write("again")), dir.Record(owner), dir.Close()); err != nil {
		t.Fatal(err)
	}
	dir, err = Open(path, "New/Name", "1")
	if err != nil || dir.NamedOtherwise() || dir.Owner() != owner || dir.Close() != nil {
		t.Errorf("got %+v, %v", dir, err)
	}
}
