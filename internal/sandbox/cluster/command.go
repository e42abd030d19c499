package cluster

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

var (
	scenarioTypes = []string{"fixed-seq-len", "agentic-coding"}
	seqLens       = []string{"1k1k", "8k1k"}
)

// command is a call of the matrix generator.
type command struct {
	files, keys        []string
	filter             inferencex.Filter
	noEvals, evalsOnly bool
}

// parseCommand reads generate-cli-command as the shell and argparse would. Only
// the generator of the inferencex-e2e/ layout, e2e, has --smoke.
func parseCommand(text string, e2e bool) (command, error) {
	if strings.ContainsAny(text, "\"$`\\") {
		return command{}, errors.New("the shell would act on a quote, a dollar or a backslash in generate-cli-command")
	}
	words := strings.Fields(text)
	if len(words) == 0 {
		return command{}, errors.New("generate-cli-command is required")
	}
	if words[0] != "test-config" {
		return command{}, fmt.Errorf("argument command: invalid choice: %q (the sandbox has only test-config)", words[0])
	}
	var c command
	var concs []string
	listFlags := map[string]*[]string{
		"--config-files": &c.files, "--config-keys": &c.keys, "--conc": &concs,
		"--seq-lens": &c.filter.SeqLens, "--scenario-type": &c.filter.Scenarios,
	}
	switches := map[string]*bool{"--no-evals": &c.noEvals, "--evals-only": &c.evalsOnly}
	if e2e {
		switches["--smoke"] = &c.filter.Smoke
	}
	for rest := words[1:]; len(rest) > 0; {
		flag, attached, hasAttached := strings.Cut(rest[0], "=")
		count := 1
		switch {
		case switches[rest[0]] != nil:
			*switches[flag] = true
		case listFlags[flag] == nil:
			return command{}, fmt.Errorf("unrecognized arguments: %s", rest[0])
		case hasAttached:
			*listFlags[flag] = []string{attached}
		default:
			for count < len(rest) && !strings.HasPrefix(rest[count], "-") {
				count++
			}
			*listFlags[flag] = rest[1:count] // a repeated flag replaces its values
			if count == 1 {
				return command{}, fmt.Errorf("argument %s: expected at least one argument", flag)
			}
		}
		rest = rest[count:]
	}
	for _, word := range concs {
		conc, err := strconv.Atoi(word)
		if err != nil {
			return command{}, fmt.Errorf("argument --conc: invalid int value: %q", word)
		}
		c.filter.Concs = append(c.filter.Concs, conc)
	}
	return c, c.check()
}

func (c command) check() error {
	switch {
	case c.files == nil || c.keys == nil:
		return errors.New("the following arguments are required: --config-files, --config-keys")
	case c.noEvals && c.evalsOnly:
		return errors.New("argument --evals-only: not allowed with argument --no-evals")
	}
	return errors.Join(oneOf("--seq-lens", c.filter.SeqLens, seqLens), oneOf("--scenario-type", c.filter.Scenarios, scenarioTypes))
}

func oneOf(name string, values, choices []string) error {
	for _, value := range values {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("%s: invalid choice: %q (choose from %s)", name, value, strings.Join(choices, ", "))
		}
	}
	return nil
}

// run returns the jobs that a command asks for.
func (t *Tree) run(c command) ([]bench.Row, error) {
	keys, err := t.expandKeys(c.keys, c.files)
	if err != nil {
		return nil, err
	}
	throughput, evals, err := t.generate(keys, c.filter)
	switch {
	case c.noEvals:
		return throughput, err
	case c.evalsOnly:
		return evals, err
	case !t.E2E(): // its generator picks agentic evals only with --evals-only
		evals = slices.DeleteFunc(evals, bench.Row.Agentic)
	}
	return append(throughput, evals...), err
}

// expandKeys matches patterns against the keys of some master files, or of all.
func (t *Tree) expandKeys(patterns, files []string) ([]string, error) {
	repo, err := t.repo()
	if err != nil {
		return nil, err
	}
	byFile := map[string][]string{}
	for _, pin := range repo.Pins() {
		file := strings.TrimPrefix(pin.File, t.root)
		byFile[file] = append(byFile[file], pin.Key)
	}
	if files == nil {
		files = slices.Sorted(maps.Keys(byFile))
	}
	var available, keys []string
	for _, file := range files {
		if byFile[path.Clean(file)] == nil {
			return nil, fmt.Errorf("input file '%s' does not exist", file)
		}
		available = append(available, byFile[path.Clean(file)]...)
	}
	for _, pattern := range patterns {
		matched := lists.Filter(available, func(key string) bool {
			matches, _ := path.Match(pattern, key)
			return matches
		})
		if len(matched) == 0 {
			return nil, fmt.Errorf("config key '%s' not found in %s", pattern, strings.Join(files, ", "))
		}
		keys = append(keys, matched...)
	}
	return lists.Distinct(keys), nil
}
