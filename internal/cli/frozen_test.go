package cli

import (
	"testing"

	"github.com/spf13/pflag"

	"github.com/nightbump/nightbump/internal/testkit/frozen"
)

func TestReleasedCommandsAndFlagsAreKept(t *testing.T) {
	var lines []string
	for _, cmd := range (&app{}).rootCommand().Commands() {
		add := func(flag *pflag.Flag) {
			lines = append(lines, cmd.Name()+" --"+flag.Name+" "+flag.Value.Type())
			if flag.Shorthand != "" {
				lines = append(lines, cmd.Name()+" -"+flag.Shorthand+" is --"+flag.Name)
			}
		}
		lines = append(lines, cmd.Name())
		cmd.LocalFlags().VisitAll(add)
		cmd.InheritedFlags().VisitAll(add)
	}
	frozen.Require(t, "commands", lines)
}
