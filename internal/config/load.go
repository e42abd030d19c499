package config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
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

// Load layers the defaults, the file, NIGHTBUMP_* variables and flags.
func Load(file string, getenv func(string) string, flags []Flag) (Config, error) {
	config := Default()
	loader := decoder{origins: map[string]origin{}}
	root := reflect.ValueOf(&config).Elem()
	if file == "" {
		file = getenv(envPrefix + "CONFIG")
	}
	if err := loader.readFile(root, file); err != nil {
		return Config{}, err
	}
	leaves := leavesOf(root, "")
	for _, leaf := range leaves {
		name := EnvName(leaf.key)
		if text := getenv(name); text != "" {
			values := []string{text}
			if leaf.value.Kind() == reflect.Slice {
				values = strings.Split(text, ",")
			}
			if err := loader.override(leaf, name, values); err != nil {
				return Config{}, err
			}
		}
		for _, flag := range flags {
			if flag.Key == leaf.key {
				if err := loader.override(leaf, flag.Name, flag.Values); err != nil {
					return Config{}, err
				}
			}
		}
	}
	config.Policy = config.Policy.Resolve(func(key string) bool { return loader.origins[key] != origin{} })
	if failed, found := config.firstFault(); found {
		return Config{}, loader.blame(failed)
	}
	return config, loader.resolveProgram(config.Repair.Command)
}

// blame reports a failed check at the first of its settings that the user set.
func (d *decoder) blame(failed check) error {
	keys := strings.Fields(failed.keys)
	key := keys[max(0, slices.IndexFunc(keys, func(key string) bool { return d.origins[key] != origin{} }))]
	return d.origins[key].errorf(key, "%v", failed.err)
}

// resolveProgram treats a command's program as a Path, unless it is a bare name.
func (d *decoder) resolveProgram(command []string) error {
	if len(command) == 0 || !strings.Contains(command[0], "/") {
		return nil
	}
	path, err := d.origins["repair.command"].resolve(command[0])
	if err == nil {
		command[0], err = filepath.Abs(string(path))
	}
	return err
}

// EnvName returns the variable that sets a key such as "github.token-file".
func EnvName(key string) string {
	return envPrefix + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key))
}

func (d *decoder) readFile(root reflect.Value, file string) error {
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
	d.source = origin{file: file}
	return d.decode(root, "", node)
}

// override sets one setting from text, by the same rules as the file.
func (d *decoder) override(leaf field, name string, values []string) error {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for _, value := range values {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(value)})
	}
	if leaf.value.Kind() != reflect.Slice {
		node = node.Content[len(node.Content)-1]
	}
	d.source = origin{name: name}
	return d.decode(leaf.value, leaf.key, node)
}

// leavesOf lists the settings that a line of text can hold.
func leavesOf(section reflect.Value, prefix string) []field {
	var leaves []field
	for _, f := range fieldsOf(section) {
		f.key = join(prefix, f.key)
		switch kind := f.value.Kind(); {
		case kind == reflect.Struct:
			leaves = append(leaves, leavesOf(f.value, f.key)...)
		case kind == reflect.Map, kind == reflect.Slice && f.value.Type().Elem().Kind() != reflect.String:
		default:
			leaves = append(leaves, f)
		}
	}
	return leaves
}
