package inferencex

import (
	"path"
	"slices"

	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/pin"
)

// Record is a changelog entry that names some key.
type Record struct {
	Line        int
	Link        string
	description []string
}

// Records returns the changelog's entries that name a key, oldest first.
func (r *Repo) Records(key string) ([]Record, error) {
	_, root, err := r.appendableChangelog()
	names := func(pattern string) bool {
		matches, _ := path.Match(pattern, key)
		return matches || pattern == key
	}
	var records []Record
	for _, node := range yamledit.Items(root) {
		if e := readLogEntry(node); slices.ContainsFunc(e.keys, names) {
			records = append(records, Record{node.Line, e.link, e.description})
		}
	}
	return records, err
}

// UndoneBy reports whether a move leads back to an image that the entry says was left.
func (r Record) UndoneBy(move pin.Move) bool {
	away := pin.Move{From: move.To, To: move.From, Engine: move.Engine}
	fromAnywhere := pin.Move{To: move.From, Engine: move.Engine}
	return sentence(away) != sentence(fromAnywhere) && slices.Contains(r.description, sentence(away))
}
