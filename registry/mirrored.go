package registry

import (
	"fmt"
	"slices"
	"strings"
)

// Original returns the built-in repository that a repository is, or is a copy
// of: "vllm/vllm-openai" for "registry.example/hub/vllm/vllm-openai". A copy
// keeps the whole path under another host or prefix. It returns "" for any other.
func Original(repository string) string {
	ref, err := parseRepository(repository)
	if err != nil {
		return ""
	}
	original, found := builtIn().original(ref.repository())
	if !found {
		return ""
	}
	return original.String()
}

func (t table) original(repo repository) (repository, bool) {
	if t.has(repo) {
		return repo, true
	}
	for _, r := range t {
		if strings.HasSuffix("/"+repo.path, "/"+r.repo.path) {
			return r.repo, true
		}
	}
	return repository{}, false
}

func (t table) has(repo repository) bool {
	return slices.ContainsFunc(t, func(r *row) bool { return r.repo == repo })
}

// readCopies checks Options.Copies against the table.
func (t table) readCopies(copies map[string]string) (map[repository]repository, error) {
	originals := map[repository]repository{}
	for name, originalName := range copies {
		copied, err := parseRepository(name)
		if err != nil {
			return nil, fmt.Errorf("the copy %q must be a repository without a tag: %w", name, err)
		}
		original, err := parseRepository(originalName)
		if err != nil || !t.has(original.repository()) {
			return nil, fmt.Errorf("%q is a copy of %q, which has no tag line; name a repository such as vllm/vllm-openai",
				name, originalName)
		}
		originals[copied.repository()] = original.repository()
	}
	return originals, nil
}

// copyOf returns the rows of a repository for its copy. Successors come from
// the copy's own tags, since it may lag behind. A bare copy spells v1.2.3 as 1.2.3.
func (t table) copyOf(original, copied repository, bare bool) (table, error) {
	var rows table
	for _, r := range t {
		if r.repo != original {
			continue
		}
		line := r.Line
		line.Repository, line.Product = copied.String(), r.Product+" at "+copied.String()
		line.Former, line.Retention = false, 0
		if rest, found := strings.CutPrefix(line.Tag, "v(?P<version>"); found && bare {
			line.Tag = "(?P<version>" + rest
		}
		compiled, err := line.compile()
		if err != nil {
			return nil, err
		}
		rows = append(rows, compiled)
	}
	return rows, nil
}

// derivation names rows that are made for pins that the table does not know.
// Pins that share one share its rows, and so the work of reading their tags.
type derivation struct {
	repo  repository
	bare  bool
	shape string // "" for the rows of a copy
}

// linesFor returns the table by which a reference is read.
func (c *Client) linesFor(ref Ref) table {
	if _, known := c.lines.classify(ref); known {
		return c.lines
	}
	repo, lines := ref.repository(), c.lines
	original, isCopy := c.originals[repo]
	if !isCopy && c.anyRepository {
		original, isCopy = c.lines.original(repo)
	}
	if isCopy && original != repo {
		bare := ref.tag != "" && ref.tag[0] >= '0' && ref.tag[0] <= '9'
		// Rows that compiled for the original compile for its copy.
		lines, _ = c.derived.get(derivation{repo: repo, bare: bare}, func() (table, error) {
			return c.lines.copyOf(original, repo, bare)
		})
	}
	if _, known := lines.classify(ref); known || !c.anyRepository {
		return lines
	}
	shape := shapeOf(ref.tag)
	if shape == "" {
		return lines
	}
	shaped, err := c.derived.get(derivation{repo: repo, shape: shape}, func() (table, error) {
		about := lines.about(repo)
		line := Line{
			Repository: repo.String(), Tag: shape, Prereleases: whenPinned,
			Engine: about.Engine, Source: about.Source,
		}
		compiled, err := line.compile()
		return table{compiled}, err
	})
	if err != nil {
		return lines
	}
	return shaped
}
