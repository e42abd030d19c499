package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// format says which reader a file needs.
type format int

const (
	unread format = iota
	yamlFormat
	dockerfileFormat
	shellFormat
	hclFormat
	lineFormat // NAME=value and commands: env files, Makefiles, TOML, systemd units
	docsFormat
	codeFormat
)

var formatsByExtension = func() map[string]format {
	formats := map[string]format{}
	for kind, extensions := range map[format]string{
		yamlFormat:       "yaml yml json jsonc json5 tpl tftpl gotmpl tmpl j2 jinja",
		dockerfileFormat: "dockerfile containerfile",
		shellFormat:      "sh bash zsh slurm sbatch envrc",
		hclFormat:        "tf tfvars hcl nomad tofu",
		lineFormat:       "env mk make just toml ini cfg conf properties service container def ps1 bat nix jsonnet libsonnet",
		docsFormat:       "md mdx markdown rst adoc txt html ipynb",
		codeFormat:       "go py js mjs ts tsx rs java kt rb cs",
	} {
		for _, extension := range strings.Fields(extensions) {
			formats["."+extension] = kind
		}
	}
	return formats
}()

// Extensions that wrap another, as in values.yaml.j2 and .env.example.
var wrappers = strings.Fields(".j2 .jinja .jinja2 .tmpl .template .example .sample .dist .in .tpl .tftpl")

func formatOf(name string) format {
	base := strings.ToLower(path.Base(name))
	extension := path.Ext(base)
	if slices.Contains(wrappers, extension) {
		if inner := formatOf(strings.TrimSuffix(base, extension)); inner != unread {
			return inner
		}
	}
	if kind, known := formatsByExtension[extension]; known {
		return kind
	}
	switch {
	case strings.HasPrefix(base, "dockerfile"), strings.HasPrefix(base, "containerfile"), base == "earthfile":
		return dockerfileFormat
	case strings.HasPrefix(base, ".env"), strings.HasPrefix(base, "makefile"),
		slices.Contains([]string{"env", "gnumakefile", "justfile", "jenkinsfile", "tiltfile"}, base):
		return lineFormat
	case extension == "" && slices.Contains([]string{"bin", "scripts", "hack"}, path.Base(path.Dir(name))):
		return shellFormat
	}
	return unread
}

// MayPin reports whether a file can hold a pin that moves, by its path alone.
func MayPin(name string) bool {
	return formatOf(name) != unread && !inForeignFolder(name) && leftByPath(name) == ""
}

func mayMention(name string) bool { return formatOf(name) != unread && !inForeignFolder(name) }

// isForeignFolder is true of folders that tools fill, which are never read.
func isForeignFolder(name string) bool {
	switch name {
	case ".git", "node_modules", ".venv", "site-packages", ".terraform", "__pycache__":
		return true
	}
	return false
}

func inForeignFolder(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), isForeignFolder)
}

var (
	fixtureFile     = regexp.MustCompile(`[_.-](test|golden|snap)\.(ya?ml|json)$`)
	releaseFolder   = regexp.MustCompile(`^v\d+\.\d+\.\d+(-rc\.?\d+)?$`)
	leadingComments = regexp.MustCompile(`^\x{FEFF}?(\s*(#.*|//.*|---\s*)\n)*`)
	generatedMark   = regexp.MustCompile(`DO NOT EDIT|(?i:@generated|code generated|do not (edit|modify) this file|` +
		`file (is|was) (auto-?|automatically )?generated|# auto-?generated|# Source: \S+/templates/)`)
)

func leftByPath(name string) string {
	switch formatOf(name) {
	case docsFormat:
		return "it is in documentation"
	case codeFormat:
		return "it is in source code"
	default:
	}
	for folder := range strings.SplitSeq(strings.ToLower(path.Dir(name)), "/") {
		switch folder {
		case "testdata", "test-data", "test_data", "fixtures", "__fixtures__", "__snapshot__", "__snapshots__", "golden":
			return "it is in a test fixture"
		case "vendor", "third_party", "generated", "rendered", "versioned_docs":
			return "it is in a generated or vendored copy"
		}
		if strings.HasPrefix(folder, "v") && releaseFolder.MatchString(folder) {
			return "it is in the frozen copy of a release"
		}
	}
	if (strings.HasSuffix(name, "ml") || strings.HasSuffix(name, "json")) && isFixtureFile(name) {
		return "it is in a test fixture"
	}
	return ""
}

// isFixtureFile tells a chart's tests/x_test.yaml from a workflow named gpu-test.yaml.
func isFixtureFile(name string) bool {
	return strings.Contains("/"+name, "/tests/") && !strings.Contains(name, "templates/") && fixtureFile.MatchString(name)
}

// whyLeft says why no pin of a file is moved, or returns "".
func (f *file) whyLeft() string {
	const headerBytes = 2048
	switch why := leftByPath(f.path); {
	case why != "":
		return why
	case f.broken:
		return "its file cannot be parsed"
	case generatedMark.Match(leadingComments.Find(f.data[:min(len(f.data), headerBytes)])):
		return "it is in a generated file"
	}
	return ""
}

// MayBeDependency reports whether a file is of a kind that pins in other files often
// depend on: a part of a chart or of a kustomization, a Compose file or an env file.
func MayBeDependency(name string) bool {
	base := strings.ToLower(path.Base(name))
	return strings.Contains("/"+name, "/templates/") || slices.ContainsFunc(
		[]string{"chart.", "values", "kustomization", "compose", ".env", "deployment", ".tfvars"},
		func(part string) bool { return strings.Contains(base, part) })
}
