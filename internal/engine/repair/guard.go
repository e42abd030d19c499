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

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
)

const (
	maxFileBytes   = 1 << 20
	maxGrowthBytes = 16 << 10 // no change of settings needs more
	maxDetailRunes = 160
)

// rule is what a violation breaks.
type rule string

// The rules. A file's content passes only if nothing but engine settings
// changed; the rules from rulePoints on say what else did.
const (
	ruleScope      rule = "not a launch file of the keys that move"
	ruleShared     rule = "shared with keys on other images"
	ruleFileKind   rule = "added, deleted or not a plain file"
	ruleSize       rule = "too large"
	ruleUnreadable rule = "cannot be read"
	ruleSecret     rule = "holds a secret"

	rulePoints   rule = "changes the points that are measured"
	ruleEvals    rule = "changes an eval or its threshold"
	ruleWorkload rule = "changes the model or the benchmark's workload"
	ruleImage    rule = "changes an image"
	rulePatching rule = "patches the engine or loads other code"
	ruleInstall  rule = "installs a package"
	ruleOther    rule = "changes more than the engine's settings"
)

// violation is one reason why a repair may not be committed.
type violation struct {
	File   string
	Rule   rule
	Detail string
}

func (v violation) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s (%s)", v.File, v.Rule, v.Detail), " ()")
}

func newViolation(rule rule, detail string) violation {
	return violation{Rule: rule, Detail: printable(detail, maxDetailRunes)}
}

// judge returns all that is wrong with giving files this content, where nil
// deletes one. repo has the change applied already.
func judge(repo Repo, change pin.Change, files map[string][]byte) (all []violation, err error) {
	own, err := launchPlaces(repo, change)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		found := []violation{{Rule: ruleScope}}
		if own[path] != nil {
			if found, err = judgeFile(repo, change, own[path], files[path]); err != nil {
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

func judgeFile(repo Repo, change pin.Change, places []launch.Place, after []byte) ([]violation, error) {
	path := places[0].File
	before, err := fs.ReadFile(repo.FS(), path)
	switch {
	case input.IsError(err):
		return []violation{newViolation(ruleFileKind, err.Error())}, nil
	case err != nil:
		return nil, err
	case bytes.Equal(before, after):
		return nil, nil
	case len(after) == 0:
		return []violation{{Rule: ruleFileKind}}, nil
	case len(after) > min(maxFileBytes, len(before)+maxGrowthBytes):
		return []violation{newViolation(ruleSize, fmt.Sprintf("a file may grow by %d KiB, up to %d MiB", maxGrowthBytes>>10, maxFileBytes>>20))}, nil
	}
	if !places[0].IsWholeFile() {
		return judgeDeployment(repo, change, places, before, after), nil
	}
	found := judgeContent(path, before, after)
	keys, err := bystanders(repo, change, path)
	if keys != nil {
		found = append(found, newViolation(ruleShared, strings.Join(keys, ", ")))
	}
	return found, err
}

func judgeContent(path string, before, after []byte) []violation {
	if !utf8.Valid(after) || bytes.IndexByte(after, 0) >= 0 {
		return []violation{newViolation(ruleUnreadable, "it is not UTF-8 text")}
	}
	compare := compareScripts
	if launch.IsRecipe(path) {
		compare = compareRecipes
	}
	found, err := compare(path, before, after)
	if err != nil {
		return []violation{newViolation(ruleUnreadable, strings.TrimPrefix(err.Error(), path+":"))}
	}
	for line := range bytes.Lines(after) {
		if _, comment, _ := bytes.Cut(bytes.TrimSpace(line), []byte("#")); !bytes.Contains(before, comment) && triage.Mask(string(comment)) != string(comment) {
			return append(found, newViolation(ruleSecret, "in a comment"))
		}
	}
	return found
}

// hints only choose the words of a refusal. Whatever fits none is refused all the same.
var hints = []struct {
	rule rule
	text *regexp.Regexp
}{
	{ruleInstall, regexp.MustCompile(`(?i)\b(pip3?|uv|apt(-get)?|conda|npm|dnf|yum)\b|install|wheel|setup_script`)},
	{rulePatching, regexp.MustCompile(`(?i)\b(sed|patch|git apply)\b|(site|dist)-packages|\.py\b|PYTHONPATH|PRELOAD|BASH_ENV|mounts?\b`)},
	{ruleEvals, regexp.MustCompile(`(?i)[a-z][_-]eval|eval[_.]|threshold|min.score`)},
	{ruleImage, regexp.MustCompile(`(?i)image|container`)},
	{rulePoints, regexp.MustCompile(`(?i)conc|\b(exit|continue|return)\b|override_|resources\.|nodes\b|workers\b`)},
	{ruleWorkload, regexp.MustCompile(`(?i)bench|model|prompts|(in|out)put.len|\b[io]sl\b|duration|ratio|aiperf`)},
}

// beyondSettings refuses a change, under the rule that its text suggests.
func beyondSettings(text string) violation {
	for _, hint := range hints {
		if hint.text.MatchString(text) {
			return newViolation(hint.rule, text)
		}
	}
	return newViolation(ruleOther, text)
}
