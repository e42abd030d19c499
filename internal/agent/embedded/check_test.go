package embedded

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestCheckFindsDamageBehindAGoodHeader(t *testing.T) {
	database := filepath.Join(t.TempDir(), "a#b.db")
	if err := (Server{}).Create(database, "default"); err != nil {
		t.Fatal(err)
	}
	if err := (Server{}).Check(database); err != nil {
		t.Fatalf("a new database: %v", err)
	}
	// The server's plugin keeps its connection, so pages may still be in the log.
	checkpoint(t, database)
	whole, err := os.ReadFile(database)
	if err != nil {
		t.Fatal(err)
	}
	const page = 4096
	zeroed := slices.Clone(whole)
	clear(zeroed[3*page : 4*page])
	for name, test := range map[string]struct {
		content []byte
		damaged bool
	}{"copy": {whole, false}, "cut": {whole[:len(whole)/2], true}, "zeroed": {zeroed, true}} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, test.content, 0o600); err != nil { //nolint:gosec // the test's own folder
			t.Fatal(err)
		}
		if err := (Server{}).Check(path); (err != nil) != test.damaged {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func checkpoint(t *testing.T, database string) {
	t.Helper()
	db, err := sql.Open("sqlite", database)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	if _, err := db.Exec("PRAGMA wal_checkpoint(TRUNCATE)"); err != nil {
		t.Fatal(err)
	}
}
