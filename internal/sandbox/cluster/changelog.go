package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

type entry struct {
	Keys        []string `yaml:"config-keys" json:"config-keys"`
	Description []any    `yaml:"description" json:"description"` // any, so that a number is not taken for text
	Link        string   `yaml:"pr-link" json:"pr-link"`
	Scenarios   []string `yaml:"scenario-type" json:"scenario-type,omitempty"`
	EvalsOnly   bool     `yaml:"evals-only" json:"evals-only,omitempty"`
}

func parseEntries(text string) ([]entry, error) {
	root, err := input.ParseYAML("the added lines", []byte(text))
	if err != nil {
		return nil, err
	}
	var entries []entry
	if root != nil {
		decoder := yaml.NewDecoder(strings.NewReader(text))
		decoder.KnownFields(true)
		if err := decoder.Decode(&entries); err != nil {
			return nil, err
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("no additions found in the changelog file")
	}
	for _, e := range entries {
		notText := func(line any) bool { _, ok := line.(string); return !ok }
		if len(e.Keys) == 0 || len(e.Description) == 0 || slices.ContainsFunc(e.Description, notText) || e.Link == "" {
			return nil, errors.New("an entry needs config-keys, a description that is a list of strings, and a pr-link")
		}
		if err := oneOf("scenario-type", e.Scenarios, scenarioTypes); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// addedEntries diffs the changelog against the base's tip, not the merge base,
// so an entry that the base has gained since counts as deleted.
func (c *Cluster) addedEntries(file, base, head string) ([]entry, error) {
	before, errBase := c.Git.Files(base)
	after, errHead := c.Git.Files(head)
	if err := errors.Join(errBase, errHead); err != nil {
		return nil, err
	}
	if text, err := c.Git.Blob(after[file].SHA); err != nil || !bytes.HasSuffix(text, []byte("\n")) {
		return nil, fmt.Errorf("%s does not end with a newline", file)
	}
	patch, err := c.Git.Patch(gitstore.Change{From: before[file].SHA, To: after[file].SHA})
	if err != nil {
		return nil, err
	}
	for _, line := range patch.Removed {
		if strings.TrimSpace(line) != "" {
			return nil, fmt.Errorf("deletions are not allowed in %s; found deleted line: %s", file, line)
		}
	}
	return parseEntries(strings.Join(patch.Added, "\n"))
}

// planEntries returns the jobs that entries ask for. A key is swept once
// however many name it.
func (t *Tree) planEntries(entries []entry) ([]bench.Row, error) {
	var all []bench.Row
	seen := map[[2]string]bool{}
	for _, e := range entries {
		keys, err := t.expandKeys(e.Keys, nil)
		if err != nil {
			return nil, err
		}
		for _, scenario := range scenarioTypes {
			if e.Scenarios != nil && !slices.Contains(e.Scenarios, scenario) {
				continue
			}
			fresh := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return seen[[2]string{key, scenario}] })
			if len(fresh) == 0 {
				continue
			}
			for _, key := range fresh {
				seen[[2]string{key, scenario}] = true
			}
			rows, err := t.sweepRows(fresh, []string{scenario})
			if err != nil {
				return nil, err
			}
			all = append(all, slices.DeleteFunc(rows, func(r bench.Row) bool { return e.EvalsOnly && !r.EvalOnly })...)
		}
	}
	return all, nil
}

// CheckMerge is the maintainers' merge script, which asks more of the changelog than CI does.
func (c *Cluster) CheckMerge(url, base, merged string) error {
	old, errBase := c.tree(base)
	current, errMerged := c.tree(merged)
	if err := errors.Join(errBase, errMerged); err != nil {
		return err
	}
	before, _ := fs.ReadFile(old.files, old.changelogPath()) // absent is empty
	after, _ := fs.ReadFile(current.files, current.changelogPath())
	if err := checkAppended(string(before), string(after), url, current.E2E()); err != nil {
		return fmt.Errorf("%s: %w", current.changelogPath(), err)
	}
	return nil
}

func checkAppended(before, after, url string, e2e bool) error {
	opening, forbidden := "\n- config-keys:", "\r\t\x00"
	if before == "" || strings.HasSuffix(before, "\n\n") {
		opening = opening[1:]
	}
	if e2e {
		forbidden += "\u0085\u2028\u2029"
	}
	added, kept := strings.CutPrefix(after, before)
	switch {
	case !kept:
		return errors.New("the base branch's bytes must stay as they are")
	case added == "":
		return nil
	case !strings.HasPrefix(added, opening):
		return errors.New("a new entry must start with config-keys, after exactly one empty line")
	case !strings.HasSuffix(added, "\n") || strings.HasSuffix(added, "\n\n"):
		return errors.New("it must end in exactly one newline")
	case !utf8.ValidString(added) || strings.ContainsAny(added, forbidden):
		return errors.New("it must be UTF-8 without tabs, NULs or unusual line ends")
	}
	entries, err := parseEntries(added)
	for _, e := range entries {
		if !slices.Contains([]string{url, "XXX", url[:strings.LastIndex(url, "/")+1] + "XXX"}, e.Link) {
			return fmt.Errorf("pr-link is %s, not %s", e.Link, url)
		}
	}
	return err
}
