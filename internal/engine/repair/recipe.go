package repair

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/lists"
)

const section = `^(base\.|\w*override_[^.]*\.)?`

// The mappings of a recipe whose entries go to a worker's engine.
var (
	flagsAt     = regexp.MustCompile(section + `(roles\.[^.]+\.args|backend\.(vllm|sglang|atom|trtllm)_config\.[^.]+)$`)
	variablesAt = regexp.MustCompile(section + `(roles\.[^.]+\.env|backend\.\w+_environment|environment)$`)
	variant     = regexp.MustCompile(`^\w*override_[^.]*\.`)
)

const mapping = "{}"

// recipe is what a recipe means, with its aliases and merges resolved.
type recipe struct {
	fields  map[string]string           // by dotted path: all but the settings
	workers map[string][]launch.Setting // by the path of their mapping
}

func readRecipe(path string, data []byte) (recipe, error) {
	r := recipe{map[string]string{}, map[string][]launch.Setting{}}
	root, err := yamledit.ParseLastWins(path, data)
	if err == nil && root != nil {
		r.walk("", root)
	}
	return r, err
}

// entries returns a mapping's values, merged ones included.
func entries(node *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for key, value := range yamledit.Pairs(node) {
		values[key.Value] = value
	}
	return values
}

func (r recipe) walk(path string, node *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.MappingNode || node.Tag != "!!map" {
		r.fields[path] = node.Tag + " " + render(node)
		return
	}
	kind, dashes := launch.Variable, ""
	if flagsAt.MatchString(path) {
		kind, dashes = launch.Flag, "--"
	} else if !variablesAt.MatchString(path) {
		r.fields[path] = mapping
		for key, value := range entries(node) {
			if strings.ContainsAny(key, `."`) || key == "" {
				key = strings.ReplaceAll(strconv.Quote(key), ".", `\x2e`) // so that it cannot pose as a path
			}
			r.walk(strings.TrimPrefix(path+"."+key, "."), value)
		}
		return
	}
	values := entries(node)
	r.workers[path] = nil
	for _, key := range slices.Sorted(maps.Keys(values)) {
		r.workers[path] = append(r.workers[path], launch.Setting{Kind: kind, Name: dashes + key, Value: render(values[key])})
	}
}

// render gives a scalar's text, and JSON for anything else.
func render(node *yaml.Node) string {
	value := plain(node)
	if text, is := value.(string); is {
		return text
	}
	data, _ := json.Marshal(value) // strings, lists and maps
	return string(data)
}

func plain(node *yaml.Node) any {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	var value any = node.Value
	switch node.Kind {
	case yaml.MappingNode:
		values := map[string]any{}
		for key, child := range entries(node) {
			values[key] = plain(child)
		}
		value = values
	case yaml.SequenceNode:
		value = lists.Map(node.Content, plain)
	default:
	}
	if !slices.Contains([]string{"!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null"}, node.Tag) {
		return []any{node.Tag, value}
	}
	return value
}

func compareRecipes(path string, before, after []byte) (found []violation, err error) {
	old, err := readRecipe(path, before)
	if err != nil {
		return nil, err
	}
	now, err := readRecipe(path, after)
	if err != nil {
		return nil, err
	}
	for _, at := range keysOfBoth(old.fields, now.fields) {
		_, filled := now.workers[at]
		switch was, is := old.fields[at], now.fields[at]; {
		case was == is:
		case filled && strings.HasPrefix(was, "!!null"):
		case was == "" && is == mapping && variant.MatchString(at) && old.fields[variant.ReplaceAllString(at, "base.")] == mapping:
			// A variant repeats the way to a worker, to give it a setting of its own.
		default:
			found = append(found, beyondSettings(at))
		}
	}
	for _, at := range keysOfBoth(old.workers, now.workers) {
		found = append(found, judgeSettings(old.workers[at], now.workers[at], func(string) bool { return false })...)
		for _, s := range changedSettings(old.workers[at], now.workers[at]) {
			if !plainWord.MatchString(s.Name) || strings.Contains(s.Name, "=") {
				found = append(found, beyondSettings(s.Name))
			}
		}
	}
	return found, nil
}

func keysOfBoth[T any](a, b map[string]T) []string {
	return lists.SortedSet(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))
}
