package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/registry"
)

// argumentsPreflight is the JSON of the preflight command.
type argumentsPreflight struct {
	Findings  []preflight.Finding   `json:"findings"`
	Unchecked []preflight.Unchecked `json:"unchecked"`
}

func (a *app) preflightCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "preflight OLD NEW [flags] -- ARG...",
		Short: "Say which of an engine's arguments a new image breaks, with no repository and no GPU",
		Long: `Hold an engine's arguments to its source at the commits of two images.

The arguments may start with the engine's command, and NAME=value among them is
a variable. The source is read through github.url; a token is optional.

The exit status is 1 if a setting worked in OLD and does not in NEW. An image
whose source cannot be read is "not checked", which is no alarm.`,
		Example: `  nightbump preflight vllm/vllm-openai:v0.15.1 vllm/vllm-openai:v0.18.0 -- \
    VLLM_USE_DEEP_GEMM=1 vllm serve Qwen/Qwen3-8B --disable-log-requests`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 2 || len(args) == 2 {
				return errors.New("give two images, then --, then the engine's arguments")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := a.settings(cmd)
			if err != nil {
				return err
			}
			report, err := a.preflightArguments(cmd.Context(), settings, args[0], args[1], args[2:])
			if err != nil {
				return err
			}
			if err := a.printPreflight(report, asJSON); err != nil {
				return err
			}
			if slices.ContainsFunc(report.Findings, preflight.Finding.IsAlarm) {
				return errReported
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) preflightArguments(
	ctx context.Context, settings config.Config, from, to string, words []string,
) (report preflight.Report, err error) {
	for _, image := range []string{from, to} {
		if _, err := registry.ParseRef(image); err != nil {
			return report, input.Errorf("%v; give an image such as vllm/vllm-openai:v0.18.0", err)
		}
	}
	given, err := launch.ReadArguments(words)
	if err != nil {
		return report, input.Errorf("the script after -c %v", err)
	}
	if len(given) == 0 {
		return report, input.Errorf("the arguments give an engine no flag and no variable; " +
			"give its flags alone, or after vllm serve, sglang serve or python -m and its server's module")
	}
	client, err := plan.NewClient(settings)
	if err != nil {
		return report, err
	}
	checker, err := a.newChecker(settings)
	if err != nil {
		return report, err
	}
	pair := preflight.Pair{From: from, To: to, Old: a.inspect(ctx, client, from), New: a.inspect(ctx, client, to)}
	return checker.CheckSettings(ctx, pair, given)
}

// inspect describes an image. One that the registry cannot describe is left with what its tag states.
func (a *app) inspect(ctx context.Context, client *registry.Client, ref string) registry.Image {
	image, err := client.Inspect(ctx, ref, "")
	if err != nil {
		a.printError(fmt.Sprintf("warning: going by the tag of %s alone: %v", ref, err))
	}
	return image
}

func (a *app) printPreflight(report preflight.Report, asJSON bool) error {
	if asJSON {
		return a.printJSON(argumentsPreflight{neverNull(report.Findings), neverNull(report.Unchecked)})
	}
	for _, line := range reportLines(report) {
		if _, err := fmt.Fprintln(a.stdout, finding.Inert(line)); err != nil {
			return err
		}
	}
	return nil
}
