package cli

import (
	"cmp"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/files/checkout"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

func (a *app) matrixCommand() *cobra.Command {
	var (
		dir    string
		filter inferencex.Filter
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "matrix --key KEY [--json]",
		Short: "Show the points and evals that a sweep of some keys runs",
		Long: "Matrix expands config keys as InferenceX's generator does. Evals are chosen over all the\n" +
			"selected keys together, as for one changelog entry.",
		Example: "  nightbump matrix --key dsv4-fp4-mi355x-vllm-agentic-mtp\n" +
			"  nightbump matrix --key 'dsr1-fp8-h200-*' --conc 4,64 --json",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.settings(cmd)
			if err != nil {
				return err
			}
			matrix, err := expandKeys(dir, settings.Keys, filter)
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.printJSON(matrix)
			default:
				return a.printSelection(matrix.Selection())
			}
		},
	}
	checkoutFlag(cmd, &dir)
	keyFlag(cmd, "expand the keys that match `GLOB` (can repeat)")
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the generator's rows as JSON")
	flags.IntSliceVar(&filter.Concs, "conc", nil, "keep only this `LIST` of concurrencies")
	flags.StringSliceVar(&filter.SeqLens, "seq-lens", nil, "keep only this `LIST` of lengths: 1k1k, 8k1k")
	flags.StringSliceVar(&filter.Scenarios, "scenario-type", nil, "keep only this `TYPE`: fixed-seq-len or agentic-coding")
	flags.BoolVar(&filter.Smoke, "smoke", false, "keep only the lowest concurrency of each deployment")
	requireFlags(cmd, "key")
	return cmd
}

func expandKeys(path string, globs []string, filter inferencex.Filter) (inferencex.Matrix, error) {
	dir, err := checkout.Open(path)
	if err != nil {
		return inferencex.Matrix{}, err
	}
	repo, err := inferencex.Load(dir.FS())
	if err != nil {
		return inferencex.Matrix{}, err
	}
	// Glob by glob, because the order of the keys decides ties among evals.
	var keys []string
	for _, glob := range globs {
		pins, err := repo.Select([]string{glob})
		if err != nil {
			return inferencex.Matrix{}, err
		}
		for _, pin := range pins {
			keys = append(keys, pin.Key)
		}
	}
	return repo.Matrix(keys, filter)
}

func (a *app) printSelection(s measure.Selection) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	row := func(label, key string, id measure.Identity) {
		attention := "-"
		if id.Prefill.DPAttention || id.Decode.DPAttention {
			attention = "yes"
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\n", label, id.GPUs(), attention, id.SpecDecoding, cmp.Or(id.KVBackend, "-"), key)
	}
	const columns = "\tGPUS\tDP-ATTN\tSPEC\tOFFLOAD\tKEY"
	fmt.Fprintln(table, "POINT"+columns)
	for _, p := range s.Points {
		row(p.Label(), p.Key, p.Identity)
	}
	if len(s.Evals) > 0 {
		fmt.Fprintln(table, "\nEVAL"+columns)
	}
	for _, e := range s.Evals {
		row(e.Label(), e.Key, e.Identity)
	}
	fmt.Fprintf(table, "\nPoints: %d. Evals: %d. Estimated GPU hours: %.0f.\n", len(s.Points), len(s.Evals), s.GPUHours())
	return table.Flush()
}
