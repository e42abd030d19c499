package check

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
)

// checkChangelog holds the changelog to the rules of the maintainers' merge
// script, and to what a reader needs beyond them.
func (r *review) checkChangelog() error {
	if r.BeforeChangelog {
		return nil
	}
	if err := r.head.RequireChangelogFile(); err != nil {
		return err
	}
	file := r.head.ChangelogPath()
	was, err := fs.ReadFile(r.base.FS(), r.base.ChangelogPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	now, err := fs.ReadFile(r.head.FS(), file)
	if errors.Is(err, fs.ErrNotExist) {
		r.fail(place{file: file}, "the changelog is missing", "restore it from the base, and append an entry")
		return nil
	} else if err != nil {
		return err
	}
	if bytes.HasPrefix(now, was) {
		r.checkAppendix(was, now)
	} else {
		r.reportAlteredHistory(was, now)
	}
	entries, err := addedEntries(file, was, now)
	if err != nil {
		return err
	}
	r.checkEntries(entries, place{file, lineAt(now, len(now)-1)})
	return nil
}

// lineAt returns the line that holds an offset.
func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n"))
}

func withLF(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }

func (r *review) reportAlteredHistory(was, now []byte) {
	same := 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	oldLine, _, _ := bytes.Cut(was[bytes.LastIndexByte(was[:same], '\n')+1:], []byte("\n"))
	cause := fmt.Sprintf("the base has %.80q here", oldLine)
	switch {
	case bytes.HasPrefix(withLF(now), withLF(was)):
		cause = "its line endings were converted"
	case bytes.HasPrefix(bytes.TrimPrefix(now, []byte("\uFEFF")), was):
		cause = "a byte order mark was added"
	}
	r.fail(place{r.head.ChangelogPath(), lineAt(now, same)}, "the changelog's history was altered: "+cause,
		"restore the base's file byte for byte, trailing spaces included, and add the entry at its end")
}

var (
	forbiddenInAppendix = regexp.MustCompile("[\r\t\x00\u0085\u2028\u2029]")
	entryAfterOneGap    = regexp.MustCompile(`^\n\n *- config-keys:`)
)

// checkAppendix checks the bytes that follow the base's.
func (r *review) checkAppendix(was, now []byte) {
	if len(was) == len(now) {
		return
	}
	if bytes.Contains(was, []byte("\r\n")) {
		was, now = withLF(was), withLF(now) // not this bump's doing
	}
	file, start := r.head.ChangelogPath(), min(len(was), len(now))
	if at := forbiddenInAppendix.FindIndex(now[start:]); at != nil {
		r.fail(place{file, lineAt(now, start+at[0])},
			fmt.Sprintf("the new text holds %q, which the merge script refuses", now[start+at[0]:start+at[1]]),
			"use spaces, and end lines with LF alone")
	}
	was, now = withLF(was), withLF(now)
	// The gap may be the base's own empty last line.
	gap := len(was)
	for kept := 0; gap > 0 && kept < 2 && was[gap-1] == '\n'; kept++ {
		gap--
	}
	if len(was) > 0 && !entryAfterOneGap.Match(now[min(gap, len(now)):]) {
		r.fail(place{file, lineAt(now, min(len(was), len(now)))},
			`the new text must be one empty line and then "- config-keys:"`, "leave exactly one empty line, and no comment, before the entry")
	}
	if !bytes.HasSuffix(now, []byte("\n")) || bytes.HasSuffix(now, []byte("\n\n")) {
		r.fail(place{file, lineAt(now, len(now)-1)}, "the changelog must end in exactly one newline", "end the file right after the entry's last line")
	}
}

// addedEntries returns the entries that the base lacks.
func addedEntries(file string, was, now []byte) ([]*yaml.Node, error) {
	if bytes.HasPrefix(now, was) {
		// Like the repository's CI, read only the added lines; the padding keeps their numbers.
		added := slices.Concat(bytes.Repeat([]byte("\n"), lineAt(was, len(was))-1), now[len(was):])
		if root, err := input.ParseYAML(file, added); err == nil && (root == nil || root.Kind == yaml.SequenceNode) {
			return yamledit.Items(root), nil
		}
	}
	root, err := input.ParseYAML(file, now)
	if err != nil {
		return nil, err
	}
	old, _ := input.ParseYAML(file, was) // a broken base has no history to tell apart
	// An altered entry is still history as long as it keeps its link or its text.
	known := map[string]bool{}
	for _, entry := range yamledit.Items(old) {
		for _, mark := range marksOf(entry) {
			known[mark] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(yamledit.Items(root)), func(entry *yaml.Node) bool {
		return slices.ContainsFunc(marksOf(entry), func(mark string) bool { return known[mark] })
	}), nil
}

func marksOf(entry *yaml.Node) []string {
	return []string{
		fmt.Sprint(yamledit.Text(entry, "pr-link"), yamledit.Texts(entry, "config-keys")),
		fmt.Sprint(yamledit.Texts(entry, "description"), yamledit.Texts(entry, "config-keys")),
		fmt.Sprint(yamledit.Text(entry, "pr-link"), yamledit.Texts(entry, "description")),
	}
}
