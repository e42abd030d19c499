package inferencex

import (
	"fmt"
	"math"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/lists"
)

// maxCount bounds every size and concurrency, so that their products fit an int.
const maxCount = 1 << 24

// reader takes typed fields from YAML mappings. It keeps the first fault, so a
// caller reads on with harmless values and checks once.
type reader struct {
	file string
	key  string // the config key, or whatever else names the subject of a fault
	err  error
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = input.At(r.file, at.Line, "%s: %s", r.key, fmt.Sprintf(format, args...))
	}
}

// require notes the first of the named fields that a mapping lacks.
func (r *reader) require(mapping *yaml.Node, names ...string) {
	for _, name := range names {
		if yamledit.Get(mapping, name) == nil {
			r.fail(mapping, "%s is missing; add it", name)
		}
	}
}

func (r *reader) text(mapping *yaml.Node, name, fallback string) string {
	node := yamledit.Get(mapping, name)
	if node == nil {
		return fallback
	}
	if node.Kind != yaml.ScalarNode || node.Value == "" {
		r.fail(node, "%s must be a piece of text", name)
	}
	return node.Value
}

func (r *reader) flag(mapping *yaml.Node, name string) bool {
	node := yamledit.Get(mapping, name)
	value, ok := plainValue(node).(bool)
	if node != nil && !ok {
		r.fail(node, "%s must be true or false, without quotes", name)
	}
	return value
}

// size reads a positive whole number that defaults to 1.
func (r *reader) size(mapping *yaml.Node, name string) int {
	return r.count(yamledit.Get(mapping, name), name, 1)
}

// count reads a whole number of at least least, which is also its default.
func (r *reader) count(node *yaml.Node, name string, least int) int {
	if node == nil {
		return least
	}
	value, ok := plainValue(node).(int)
	if !ok || value < least || value > maxCount {
		r.fail(node, "%s must be a whole number from %d to %d, without quotes", name, least, maxCount)
		return least
	}
	return value
}

func (r *reader) list(mapping *yaml.Node, name string) []*yaml.Node {
	node := yamledit.Get(mapping, name)
	if node != nil && node.Kind != yaml.SequenceNode {
		r.fail(node, "%s must be a list", name)
	}
	return yamledit.Items(node)
}

// The repository reads its configs as YAML 1.1, where these words are booleans.
var (
	trueWords  = []string{"yes", "Yes", "YES", "on", "On", "ON"}
	falseWords = []string{"no", "No", "NO", "off", "Off", "OFF"}
)

// plainValue turns a node into the values that JSON can hold.
func plainValue(node *yaml.Node) any {
	node = yamledit.Resolve(node)
	switch {
	case node == nil:
		return nil
	case node.Kind == yaml.MappingNode:
		object := map[string]any{}
		for key, value := range yamledit.Pairs(node) {
			object[key.Value] = plainValue(value)
		}
		return object
	case node.Kind == yaml.SequenceNode:
		return lists.Map(node.Content, plainValue)
	case node.Style == 0 && slices.Contains(trueWords, node.Value):
		return true
	case node.Style == 0 && slices.Contains(falseWords, node.Value):
		return false
	}
	var value any
	if node.Tag != "!!str" && node.Decode(&value) == nil {
		switch typed := value.(type) {
		case bool, int:
			return value
		case float64:
			if !math.IsNaN(typed) && !math.IsInf(typed, 0) {
				return value
			}
		}
	}
	return node.Value
}
