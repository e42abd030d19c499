// Package cli is nightbump's command line.
package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/config"
)

// errReported ends a command with status 1 once it has printed its findings.
var errReported = errors.New("findings were reported")

// app is what every command is given.
type app struct {
	stdout     io.Writer // data
	stderr     io.Writer // progress and warnings
	getenv     func(string) string
	temporal   agent.EmbeddedServer
	configFile string
}

const settingAnnotation = "setting"

// settingFlag adds a flag that overrides the setting key, such as "registry.mirror".
func settingFlag(cmd *cobra.Command, name, key, usage string) {
	cmd.Flags().String(name, "", usage)
	cmd.Flags().Lookup(name).Annotations = map[string][]string{settingAnnotation: {key}}
}

// keyFlag adds --key, which overrides the setting "keys".
func keyFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArray("key", nil, usage)
	cmd.Flags().Lookup("key").Annotations = map[string][]string{settingAnnotation: {"keys"}}
}

// settings loads the config, under the setting flags that cmd was given.
func (a *app) settings(cmd *cobra.Command) (config.Config, error) {
	var flags []config.Flag
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		keys := flag.Annotations[settingAnnotation]
		if keys == nil {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		flags = append(flags, config.Flag{Name: "--" + flag.Name, Key: keys[0], Values: values})
	})
	return config.Load(a.configFile, a.getenv, flags)
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
