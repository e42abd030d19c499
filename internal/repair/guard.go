package repair

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/internal/launch"
	"github.com/nightbump/nightbump/internal/triage"
)

const (
	maxFileBytes   = 1 << 20
	maxGrowthBytes = 16 << 10 // no change of settings needs more
	maxDetailRunes = 160
)

// Rule is what a violation breaks.
type Rule string

// The rules. A file's content passes only if nothing but engine settings
// changed; the rules from Points on say what else did.
const (
	Scope      Rule = "not a launch file of the keys that move"
	Shared     Rule = "shared with keys on other images"
	FileKind   Rule = "added, deleted or not a plain file"
	Size       Rule = "too large"
	Unreadable Rule = "cannot be read"
	Secret     Rule = "holds a secret"

	Points   Rule = "changes the points that are measured"
	Evals    Rule = "changes an eval or its threshold"
	Workload Rule = "changes the model or the benchmark's workload"
	Image    Rule = "changes an image"
	Patching Rule = "patches the engine or loads other code"
	Install  Rule = "installs a package"
	Other    Rule = "changes more than the engine's settings"
)

// Violation is one reason why a repair may not be committed.
type Violation struct {
	File   string
	Rule   Rule
	Detail string
}

func (v Violation) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s (%s)", v.File, v.Rule, v.Detail), " ()")
}

func violation(rule Rule, detail string) Violation {
	return Violation{Rule: rule, Detail: printable(detail, maxDetailRunes)}
}

// Guard returns all that is wrong with giving files this content, where nil
// deletes one. repo has the change applied already. What cannot be checked is wrong too.
func Guard(repo *inferencex.Repo, change inferencex.Change, files map[string][]byte) []Violation {
	violations, err := judge(repo, change, files)
	if err != nil {
		return append(violations, Violation{File: "the repository", Rule: Unreadable, Detail: err.Error()})
	}
	return violations
}

func judge(repo *inferencex.Repo, change inferencex.Change, files map[string][]byte) (all []Violation, err error) {
	own, err := launchFiles(repo, change)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		found := []Violation{{Rule: Scope}}
		if slices.Contains(own, path) {
			if found, err = judgeFile(repo, change, path, files[path]); err != nil {
				return all, err
			}
		}
		for _, v := range found {
			v.File = printable(path, maxDetailRunes)
			all = append(all, v)
		}
	}
	return all, nil
}

func judgeFile(repo *inferencex.Repo, change inferencex.Change, path string, after []byte) ([]Violation, error) {
	before, err := fs.ReadFile(repo.FS(), path)
	switch {
	case input.IsError(err):
		return []Violation{violation(FileKind, err.Error())}, nil
	case err != nil:
		return nil, err
	case bytes.Equal(before, after):
		return nil, nil
	case len(after) == 0:
		return []Violation{{Rule: FileKind}}, nil
	case len(after) > min(maxFileBytes, len(before)+maxGrowthBytes):
		return []Violation{violation(Size, fmt.Sprintf("a file may grow by %d KiB, up to %d MiB", maxGrowthBytes>>10, maxFileBytes>>20))}, nil
	}
	found := judgeContent(path, before, after)
	keys, err := bystanders(repo, change, path)
	if keys != nil {
		found = append(found, violation(Shared, strings.Join(keys, ", ")))
	}
	return found, err
}

func judgeContent(path string, before, after []byte) []Violation {
	if !utf8.Valid(after) || bytes.IndexByte(after, 0) >= 0 {
		return []Violation{violation(Unreadable, "it is not UTF-8 text")}
	}
	compare := compareScripts
	if launch.IsRecipe(path) {
		compare = compareRecipes
	}
	found, err := compare(path, before, after)
	if err != nil {
		return []Violation{violation(Unreadable, strings.TrimPrefix(err.Error(), path+":"))}
	}
	for line := range bytes.Lines(after) {
		if _, comment, _ := bytes.Cut(bytes.TrimSpace(line), []byte("#")); !bytes.Contains(before, comment) && triage.Mask(string(comment)) != string(comment) {
			return append(found, violation(Secret, "in a comment"))
		}
	}
	return found
}

// hints only choose the words of a refusal. Whatever fits none is refused all the same.
var hints = []struct {
	rule Rule
	text *regexp.Regexp
}{
	{Install, regexp.MustCompile(`(?i)\b(pip3?|uv|apt(-get)?|conda|npm|dnf|yum)\b|install|wheel|setup_script`)},
	{Patching, regexp.MustCompile(`(?i)\b(sed|patch|git apply)\b|(site|dist)-packages|\.py\b|PYTHONPATH|PRELOAD|BASH_ENV|mounts?\b`)},
	{Evals, regexp.MustCompile(`(?i)[a-z][_-]eval|eval[_.]|threshold|min.score`)},
	{Image, regexp.MustCompile(`(?i)image|container`)},
	{Points, regexp.MustCompile(`(?i)conc|\b(exit|continue|return)\b|override_|resources\.|nodes\b|workers\b`)},
	{Workload, regexp.MustCompile(`(?i)bench|model|prompts|(in|out)put.len|\b[io]sl\b|duration|ratio|aiperf`)},
}

// beyondSettings refuses a change, under the rule that its text suggests.
func beyondSettings(text string) Violation {
	for _, hint := range hints {
		if hint.text.MatchString(text) {
			return violation(hint.rule, text)
		}
	}
	return violation(Other, text)
}
