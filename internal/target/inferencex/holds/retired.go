package holds

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

var (
	noScenario = regexp.MustCompile(`(?i)^\W*(none|(fully )?retired)\b`)
	prefixWord = regexp.MustCompile(`[\w.-]+`)
)

// retiredModels returns a hold for each model prefix that MODELS.md gives no
// active scenario. The archived configs cannot tell: live keys are among them.
func retiredModels(repo *inferencex.Repo) (map[string][]preflight.Hold, error) {
	for _, file := range []string{path.Join(path.Dir(repo.ChangelogPath()), "MODELS.md"), "MODELS.md"} {
		data, err := fs.ReadFile(repo.FS(), file)
		if !errors.Is(err, fs.ErrNotExist) {
			return readRetired(file, string(data)), err
		}
	}
	return nil, nil
}

func readRetired(file, text string) map[string][]preflight.Hold {
	retired := map[string][]preflight.Hold{}
	var live []string
	prefixes, active := -1, -1
	for i, line := range strings.Split(text, "\n") {
		cells := strings.Split(strings.TrimPrefix(strings.TrimSpace(strings.ReplaceAll(line, `\|`, "")), "|"), "|")
		column := func(title string) int {
			return slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(strings.Trim(cell, " *"), title) })
		}
		if prefixes < 0 || active < 0 || len(cells) <= max(prefixes, active) {
			prefixes, active = column("Prefix"), column("Active scenarios")
			continue
		}
		for _, prefix := range prefixWord.FindAllString(cells[prefixes], -1) {
			if noScenario.MatchString(cells[active]) {
				retired[prefix] = []preflight.Hold{{Kind: preflight.RetiredModel, File: file, Line: i + 1, Detail: "the model " + prefix + " is retired"}}
			} else {
				live = append(live, prefix)
			}
		}
	}
	for _, prefix := range live {
		delete(retired, prefix)
	}
	return retired
}
