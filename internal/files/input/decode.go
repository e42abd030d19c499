package input

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Origin is where a value came from: a line of a file, or a flag or variable.
type Origin struct {
	File string
	Line int
	Name string // of the flag or variable
}

// Errorf returns an Error about the value of a key, placed where the value came from.
func (o Origin) Errorf(key, format string, args ...any) error {
	if o.Name != "" {
		key = o.Name
	}
	if key == "" {
		return At(o.File, o.Line, format, args...)
	}
	return At(o.File, o.Line, "%s: %s", key, fmt.Sprintf(format, args...))
}

// Decoder fills a struct from YAML nodes, strictly. The library's own decoder can name
// neither the key that was meant nor the line of a value found wrong later.
type Decoder struct {
	Source Origin
	// Origins receives the origin of each value, by a key such as "rules[1].channel".
	Origins map[string]Origin
	// MaxItems limits the length of a list, unless it is zero.
	MaxItems int
	// DescribeUnknown, if set, words the error for a name that is none of a section's fields.
	DescribeUnknown func(section, name string, known []string) string
}

// Field is a struct's field with its YAML name.
type Field struct {
	Key   string
	Value reflect.Value
}

// FieldsOf lists the fields that have a yaml tag, with those of inline structs.
func FieldsOf(section reflect.Value) []Field {
	var fields []Field
	for spec, value := range section.Fields() {
		switch name, options, _ := strings.Cut(spec.Tag.Get("yaml"), ","); {
		case options == "inline":
			fields = append(fields, FieldsOf(value)...)
		case name != "" && name != "-":
			fields = append(fields, Field{name, value})
		}
	}
	return fields
}

// JoinKey returns the key of a name within a section, which is "" at the top.
func JoinKey(section, name string) string { return strings.TrimPrefix(section+"."+name, ".") }

// ItemKey returns the key of a list's item.
func ItemKey(list string, index int) string { return fmt.Sprintf("%s[%d]", list, index) }

func (d *Decoder) at(node *yaml.Node) Origin {
	here := d.Source
	here.Line = node.Line
	return here
}

// Decode fills target, whose key is given, from a node of ParseYAML. A null leaves target as it is.
func (d *Decoder) Decode(target reflect.Value, key string, node *yaml.Node) error {
	here := d.at(node)
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Tag == "!!null" {
		return nil
	}
	d.Origins[key] = here
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.Decode(target.Elem(), key, node)
	case reflect.Struct, reflect.Map:
		return d.decodeSection(target, key, node)
	case reflect.Slice:
		return d.decodeList(target, key, node)
	}
	if node.Kind != yaml.ScalarNode {
		return here.Errorf(key, "must be a single value; put text that starts with [ or { in single quotes")
	}
	if err := d.decodeScalar(target.Addr().Interface(), node); err != nil {
		return here.Errorf(key, "%v", err)
	}
	return nil
}

// decodeList takes a lone item for a list of one.
func (d *Decoder) decodeList(target reflect.Value, key string, node *yaml.Node) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	if d.MaxItems > 0 && len(items) > d.MaxItems {
		return d.at(node).Errorf(key, "this list is over the limit of %d entries", d.MaxItems)
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		d.Origins[ItemKey(key, i)] = d.at(item) // a null item has a line too
		if err := d.Decode(target.Index(i), ItemKey(key, i), item); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) decodeSection(target reflect.Value, key string, node *yaml.Node) error {
	var fields []Field
	var known []string
	if target.Kind() == reflect.Struct {
		fields = FieldsOf(target)
		for _, field := range fields {
			known = append(known, field.Key)
		}
	}
	if node.Kind != yaml.MappingNode {
		expected := "must hold `name: value` lines"
		if key == "" { // no key tells the reader what this file is for
			expected += ", with names among: " + strings.Join(known, ", ")
		}
		return d.at(node).Errorf(key, "%s", expected)
	}
	// Decoding into nodes applies merge keys.
	var entries map[string]yaml.Node
	if err := node.Decode(&entries); err != nil {
		return YAMLError(d.Source.File, err)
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
		var err error
		switch i := slices.Index(known, name); {
		case target.Kind() == reflect.Map:
			err = d.decodeEntry(target, key, name, &value)
		case i >= 0:
			err = d.Decode(fields[i].Value, JoinKey(key, name), &value)
		case d.DescribeUnknown != nil:
			err = At(d.Source.File, lineOf(name), "%s", d.DescribeUnknown(key, name, known))
		default:
			err = At(d.Source.File, lineOf(name), "unknown key %q (the keys are %s)%s",
				name, strings.Join(known, ", "), Suggest(name, known))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) decodeEntry(target reflect.Value, key, name string, node *yaml.Node) error {
	value := reflect.New(target.Type().Elem()).Elem()
	if err := d.Decode(value, JoinKey(key, name), node); err != nil {
		return err
	}
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	target.SetMapIndex(reflect.ValueOf(name).Convert(target.Type().Key()), value)
	return nil
}
