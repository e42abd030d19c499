package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by scripts/release through the linker, as the sources that it
// builds need not be a git checkout.
var release string

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this build",
		Long: `Print the release, or the version that Go derived from the clone: its tag, or the
date and commit. "(slim)" follows for a build without the embedded Temporal server.`,
		Example: "  nightbump version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			version := release
			if build, ok := debug.ReadBuildInfo(); ok && version == "" {
				version = build.Main.Version
			}
			if a.temporal == nil {
				version += " (slim)"
			}
			_, err := fmt.Fprintln(a.stdout, "nightbump", version)
			return err
		},
	}
}
