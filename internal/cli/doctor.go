package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/agent"
	"github.com/nightbump/nightbump/internal/agent/doctor"
	"github.com/nightbump/nightbump/internal/target/checkup"
)

func (a *app) doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check all that the agent needs, and say how to fix what is wrong",
		Long: `Check the settings, the token's permissions, the repository's pins and labels, the
registries and Temporal, as serve would use them; for InferenceX also its workflows,
dashboard and scheduler. It starts no run and writes nothing that people would see.

It goes on after a failure. The exit status is 1 if a check failed; a warning,
or what cannot be known, leaves it 0.`,
		Example: `  GITHUB_TOKEN=... nightbump doctor
  nightbump doctor --key 'dsv4-fp4-mi355x-vllm*' --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.settings(cmd)
			if err != nil {
				return err
			}
			var findings []checkup.Finding
			counts := map[checkup.Status]int{}
			for finding := range doctor.Examine(cmd.Context(), agent.Options{Config: settings, Getenv: a.getenv, Embedded: a.temporal}) {
				findings = append(findings, finding)
				counts[finding.Status]++
				if !asJSON {
					fmt.Fprint(a.stdout, finding)
				}
			}
			if err := cmd.Context().Err(); err != nil {
				return fmt.Errorf("doctor was interrupted: %w", err)
			}
			passed := counts[checkup.Failed] == 0
			if asJSON {
				err = a.printJSON(map[string]any{"passed": passed, "findings": findings})
			} else {
				_, err = fmt.Fprintf(a.stdout, "\nFailed: %d. Warnings: %d. Unknown: %d.\n", counts[checkup.Failed], counts[checkup.Warning], counts[checkup.Unknown])
			}
			if err == nil && !passed {
				return errReported
			}
			return err
		},
	}
	settingFlag(cmd, "repo", "repo", "the repository, as `OWNER/NAME`")
	keyFlag(cmd, "check only the config keys that match `GLOB` (repeatable)")
	settingFlag(cmd, "state", "state", "check `DIR` as the state directory")
	settingFlag(cmd, "temporal", "temporal.address", "check the Temporal cluster at `HOST:PORT`")
	settingFlag(cmd, "listen", "listen", "check `ADDR` as the address to listen on")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}
