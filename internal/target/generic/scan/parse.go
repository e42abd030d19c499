package scan

import (
	"bytes"
	"path"
	"strings"
)

const byteOrderMark = "\uFEFF"

// parseProblem is a parser's refusal.
type parseProblem struct {
	line  int
	cause string
}

// reader builds the nodes of one file.
type reader struct {
	*file
	engines engines
	nodes   int
	nesting int // of formats in each other, such as YAML in a heredoc
}

// parse fills in a file's documents. A file that its own parser refuses is read
// line by line, so that its pins are still listed.
func (s *scanner) parse(f *file) *parseProblem {
	r := &reader{file: f, engines: s.engines}
	whole := Span{len(f.data) - len(bytes.TrimPrefix(f.data, []byte(byteOrderMark))), len(f.data)}
	root := &node{file: f, span: whole}
	var problem *parseProblem
	switch formatOf(f.path) {
	case yamlFormat:
		f.documents, problem = r.readYAML(whole)
		if problem == nil {
			return nil
		}
		r.readLines(root, whole)
	case dockerfileFormat:
		r.readDockerfile(root, whole)
	case shellFormat:
		problem = r.readShell(root, whole)
	case hclFormat:
		problem = r.readHCL(root, whole)
	default:
		r.readLines(root, whole)
	}
	if problem != nil && root.children == nil {
		r.readLines(root, whole)
	}
	f.documents = []*node{root}
	if f.isDialect() {
		return nil
	}
	return problem
}

// isDialect is true of templates and other files that no parser here need accept.
func (f *file) isDialect() bool {
	switch extension := strings.ToLower(path.Ext(f.path)); extension {
	case ".yaml", ".yml":
		return controlLine.Match(f.data) || strings.Contains("/"+f.path, "/templates/") && bytes.Contains(f.data, []byte("{{"))
	case ".json":
		return commentLine.Match(f.data)
	case ".sh", ".bash", ".tf", ".tfvars", ".hcl":
		return false
	}
	return true
}

// readEmbedded reads a value of several lines as the format that it is in.
func (r *reader) readEmbedded(parent *node, span Span) {
	const maxNesting = 4
	if r.nesting >= maxNesting {
		return
	}
	r.nesting++
	defer func() { r.nesting-- }()
	name := plainName(parent.name)
	if strings.Contains(name, "dockerfile") || strings.Contains(name, "containerfile") {
		r.readDockerfile(parent, span)
		return
	}
	if name != "run" && name != "script" && startsAsYAML.Match(r.data[span.Start:span.End]) {
		documents, problem := r.readYAML(span)
		for _, document := range documents {
			document.parent = parent
			parent.children = append(parent.children, document)
		}
		if problem == nil {
			return
		}
	} else if r.readShell(parent, span) == nil {
		return
	}
	r.readLines(parent, span)
}
