package embedded

import (
	"database/sql"
	"errors"
	"net/url"
)

// Check reads a whole database for damage, which the server would answer with thousands of lines.
func (Server) Check(database string) (err error) {
	// The server's SQLite plugin has registered the driver.
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: database}).EscapedPath()+"?mode=rw")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	var verdict string
	if err := db.QueryRow("PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return errors.New(verdict)
	}
	return nil
}
