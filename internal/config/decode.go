package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
)

// origin is where a value came from: a line of a file, or a flag or variable.
type origin struct {
	file string
	line int
	name string
}

func (o origin) errorf(key, format string, args ...any) error {
	if o.name != "" {
		key = o.name
	}
	if key == "" {
		return input.At(o.file, o.line, format, args...)
	}
	return input.At(o.file, o.line, "%s: %s", key, fmt.Sprintf(format, args...))
}

// decoder fills a Config from YAML nodes. The library's own decoder can name
// neither the key that was meant nor the line of a value found wrong later.
type decoder struct {
	source  origin
	origins map[string]origin
}

type field struct {
	key   string
	value reflect.Value
}

func fieldsOf(section reflect.Value) []field {
	var fields []field
	for spec, value := range section.Fields() {
		switch name, options, _ := strings.Cut(spec.Tag.Get("yaml"), ","); {
		case options == "inline":
			fields = append(fields, fieldsOf(value)...)
		case name != "" && name != "-":
			fields = append(fields, field{name, value})
		}
	}
	return fields
}

func join(prefix, name string) string {
	return strings.TrimPrefix(prefix+"."+name, ".")
}

func (d *decoder) at(node *yaml.Node) origin {
	here := d.source
	here.line = node.Line
	return here
}

func (d *decoder) decode(target reflect.Value, key string, node *yaml.Node) error {
	here := d.at(node)
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Tag == "!!null" {
		return nil
	}
	d.origins[key] = here
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decode(target.Elem(), key, node)
	case reflect.Struct, reflect.Map:
		return d.decodeSection(target, key, node)
	case reflect.Slice:
		return d.decodeList(target, key, node)
	}
	if node.Kind != yaml.ScalarNode {
		return here.errorf(key, "must be a single value")
	}
	if err := d.decodeScalar(target.Addr().Interface(), node); err != nil {
		return here.errorf(key, "%v", err)
	}
	return nil
}

// decodeList takes a lone item for a list of one.
func (d *decoder) decodeList(target reflect.Value, key string, node *yaml.Node) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.decode(target.Index(i), fmt.Sprintf("%s[%d]", key, i), item); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeSection(target reflect.Value, key string, node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return d.at(node).errorf(key, "must hold `name: value` lines")
	}
	// Decoding into nodes applies merge keys.
	var entries map[string]yaml.Node
	if err := node.Decode(&entries); err != nil {
		return input.YAMLError(d.source.file, err)
	}
	lineOf := func(name string) int {
		for i := 0; i < len(node.Content); i += 2 {
			if node.Content[i].Value == name {
				return node.Content[i].Line
			}
		}
		return entries[name].Line
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		value := entries[name]
		if target.Kind() == reflect.Map {
			if err := d.decodeEntry(target, key, name, &value); err != nil {
				return err
			}
			continue
		}
		fields := fieldsOf(target)
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == name })
		if i < 0 {
			return input.At(d.source.file, lineOf(name), "unknown setting %q%s", join(key, name), hint(name, fields))
		}
		if err := d.decode(fields[i].value, join(key, name), &value); err != nil {
			return err
		}
	}
	return nil
}

// hint names the setting that was meant: one of this section, or of another.
func hint(name string, fields []field) string {
	var names, elsewhere []string
	for _, f := range fields {
		names = append(names, f.key)
	}
	for _, leaf := range leavesOf(reflect.ValueOf(&Config{}).Elem(), "") {
		if section, rest, dotted := strings.Cut(leaf.key, "."); dotted && leaf.key == name {
			return fmt.Sprintf("; write `%s:` on a line of its own, and `%s:` indented below it", section, rest)
		}
		if strings.HasSuffix("."+leaf.key, "."+name) {
			elsewhere = append(elsewhere, strconv.Quote(leaf.key))
		}
	}
	if elsewhere != nil {
		return "; did you mean " + strings.Join(elsewhere, " or ") + "? Check the indentation"
	}
	return cmp.Or(input.Suggest(name, names), "; the settings here are "+strings.Join(names, ", "))
}

func (d *decoder) decodeEntry(target reflect.Value, key, name string, node *yaml.Node) error {
	value := reflect.New(target.Type().Elem()).Elem()
	if err := d.decode(value, join(key, name), node); err != nil {
		return err
	}
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	target.SetMapIndex(reflect.ValueOf(name).Convert(target.Type().Key()), value)
	return nil
}

func (d *decoder) decodeScalar(target any, node *yaml.Node) (err error) {
	text := node.Value
	switch target := target.(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *Path:
		*target, err = d.source.resolve(text)
	case *time.Duration:
		*target, err = parseDuration(text)
	case *bool:
		*target, err = parseBool(text)
	case *int:
		if *target, err = strconv.Atoi(text); err != nil {
			return fmt.Errorf("must be a whole number, not %q", text)
		}
	case *float64:
		if *target, err = strconv.ParseFloat(text, 64); err != nil || math.IsNaN(*target) || math.IsInf(*target, 0) {
			return fmt.Errorf("must be a number such as 0.05, not %q", text)
		}
	default:
		return (&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}).Decode(target)
	}
	return err
}

func (o origin) resolve(path string) (Path, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return Path(filepath.Join(home, rest)), err
	}
	if path == "" || filepath.IsAbs(path) || o.file == "" {
		return Path(path), nil
	}
	return Path(filepath.Join(filepath.Dir(o.file), path)), nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("must be true or false, not %q", text)
}

var wholeDays = regexp.MustCompile(`^(\d{1,4})d$`)

// parseDuration reads Go's durations, and whole days.
func parseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if match := wholeDays.FindStringSubmatch(text); match != nil {
		days, err := strconv.Atoi(match[1])
		return time.Duration(days) * 24 * time.Hour, err
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errors.New("must be a length of time with its unit, such as 90s, 15m, 4h or 7d")
	}
	return duration, nil
}
