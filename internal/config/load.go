package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
)

const (
	// DefaultFile is read from the working directory when no file is named.
	DefaultFile = "nightbump.yaml"

	envPrefix = "NIGHTBUMP_"
)

// Flag is a setting given on the command line.
type Flag struct {
	Name   string // as the user typed it, such as "--mirror"
	Key    string // the setting, such as "registry.mirror"
	Values []string
}

// loader decodes each layer of settings into one Config, and remembers where each value came from.
type loader struct{ input.Decoder }

// Load layers the defaults, the file, NIGHTBUMP_* variables and flags.
func Load(file string, getenv func(string) string, flags []Flag) (Config, error) {
	config := Default()
	l := loader{input.Decoder{Origins: map[string]input.Origin{}, DescribeUnknown: describeUnknown}}
	root := reflect.ValueOf(&config).Elem()
	if file == "" {
		file = getenv(envPrefix + "CONFIG")
	}
	if err := l.readFile(root, file); err != nil {
		return Config{}, err
	}
	leaves := leavesOf(root, "")
	for _, leaf := range leaves {
		name := EnvName(leaf.Key)
		if text := getenv(name); text != "" {
			values := []string{text}
			if leaf.Value.Kind() == reflect.Slice {
				values = strings.Split(text, ",")
			}
			if err := l.override(leaf, name, values); err != nil {
				return Config{}, err
			}
		}
		for _, flag := range flags {
			if flag.Key == leaf.Key {
				if err := l.override(leaf, flag.Name, flag.Values); err != nil {
					return Config{}, err
				}
			}
		}
	}
	config.Policy = config.Policy.Resolve(func(key string) bool { return l.Origins[key] != input.Origin{} })
	config.Report.ChineseIsSet = l.Origins["report.chinese"] != input.Origin{}
	if failed, found := config.firstFault(); found {
		return Config{}, l.blame(failed)
	}
	return config, l.resolveProgram(config.Repair.Command)
}

// blame reports a failed check at the first of its settings that the user set.
func (l *loader) blame(failed check) error {
	keys := strings.Fields(failed.keys)
	key := keys[max(0, slices.IndexFunc(keys, func(key string) bool { return l.Origins[key] != input.Origin{} }))]
	return l.Origins[key].Errorf(key, "%v", failed.err)
}

// resolveProgram treats a command's program as a Path, unless it is a bare name.
func (l *loader) resolveProgram(command []string) error {
	if len(command) == 0 || !strings.Contains(command[0], "/") {
		return nil
	}
	path, err := l.Origins["repair.command"].Resolve(command[0])
	if err == nil {
		command[0], err = filepath.Abs(string(path))
	}
	return err
}

// EnvName returns the variable that sets a key such as "github.token-file".
func EnvName(key string) string {
	return envPrefix + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key))
}

func (l *loader) readFile(root reflect.Value, file string) error {
	optional := file == ""
	if optional {
		file = DefaultFile
	}
	data, err := input.ReadFile(file, input.MaxYAMLBytes)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return input.Errorf("cannot read the config file: %v", err)
	}
	node, err := input.ParseYAML(file, data)
	if err != nil || node == nil {
		return err
	}
	l.Source = input.Origin{File: file}
	return l.Decode(root, "", node)
}

// override sets one setting from text, by the same rules as the file.
func (l *loader) override(leaf input.Field, name string, values []string) error {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for _, value := range values {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(value)})
	}
	if leaf.Value.Kind() != reflect.Slice {
		node = node.Content[len(node.Content)-1]
	}
	l.Source = input.Origin{Name: name}
	return l.Decode(leaf.Value, leaf.Key, node)
}

// leavesOf lists the settings that a line of text can hold.
func leavesOf(section reflect.Value, prefix string) []input.Field {
	var leaves []input.Field
	for _, f := range input.FieldsOf(section) {
		f.Key = input.JoinKey(prefix, f.Key)
		switch kind := f.Value.Kind(); {
		case kind == reflect.Struct:
			leaves = append(leaves, leavesOf(f.Value, f.Key)...)
		case kind == reflect.Map, kind == reflect.Slice && f.Value.Type().Elem().Kind() != reflect.String:
		default:
			leaves = append(leaves, f)
		}
	}
	return leaves
}

func describeUnknown(section, name string, known []string) string {
	return fmt.Sprintf("unknown setting %q%s", input.JoinKey(section, name), hint(name, known))
}

// hint names the setting that was meant: one of this section's names, or one of another section.
func hint(name string, names []string) string {
	var elsewhere []string
	for _, leaf := range leavesOf(reflect.ValueOf(&Config{}).Elem(), "") {
		if section, rest, dotted := strings.Cut(leaf.Key, "."); dotted && leaf.Key == name {
			return fmt.Sprintf("; write `%s:` on a line of its own, and `%s:` indented below it", section, rest)
		}
		if strings.HasSuffix("."+leaf.Key, "."+name) {
			elsewhere = append(elsewhere, strconv.Quote(leaf.Key))
		}
	}
	if elsewhere != nil {
		return "; did you mean " + strings.Join(elsewhere, " or ") + "? Check the indentation"
	}
	return cmp.Or(input.Suggest(name, names), "; the settings here are "+strings.Join(names, ", "))
}
