package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target"
)

type planOptions struct {
	dir, asOf             string
	json, diff, preflight bool
}

func (a *app) planCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what would be bumped, and why",
		Long: "Ask the registries for the successor of each pin in a checkout. Nothing is changed.\n" +
			"The exit status is 1 if any pin could not be resolved.",
		Example: "  nightbump plan --dir InferenceX\n" +
			"  nightbump plan --key '*-mi355x-*' --channel nightly --diff\n" +
			"  nightbump plan --json | jq '.pins[] | select(.expired)'",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runPlan(cmd, o) },
	}
	checkoutFlag(cmd, &o.dir)
	keyFlag(cmd, "plan only the keys that match `GLOB`; can repeat")
	settingFlag(cmd, "channel", "channel", "the `LINE` to follow where no rule names one: same (default), nightly or release")
	settingFlag(cmd, "mirror", "registry.mirror", "send every request to the registry at `URL`, and contact nothing else")
	settingFlag(cmd, "cache", "registry.cache", "keep manifests in `DIR` (default nightbump/registry in the user's cache folder)")
	cmd.Flags().StringVar(&o.asOf, "as-of", "", "ignore images built after `TIME`, such as 2026-09-01T00:00:00Z")
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON instead of the table")
	cmd.Flags().BoolVar(&o.diff, "diff", false, "print the edits as a patch instead of the table")
	preflightFlag(cmd, &o.preflight)
	return cmd
}

func (a *app) runPlan(cmd *cobra.Command, o planOptions) error {
	now, err := parseAsOf(o.asOf)
	if err != nil {
		return err
	}
	w, err := a.openWorkTree(cmd, o.dir)
	if err != nil {
		return err
	}
	repo, err := a.load(cmd.Context(), w)
	if err != nil {
		return err
	}
	request := plan.Request{Repo: repo, Config: w.settings, Now: now, Progress: progressBar(a.stderr)}
	if request.Client, err = plan.NewClient(w.settings); err != nil {
		return err
	}
	result, err := plan.Make(cmd.Context(), request)
	if err != nil {
		return err
	}
	var flights []familyPreflight
	if o.preflight {
		if flights, err = a.planPreflight(cmd.Context(), repo, request, result); err != nil {
			return err
		}
	}
	return a.printPlan(result, flights, repo, o)
}

func parseAsOf(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return time.Time{}, input.Errorf("--as-of: must be an RFC 3339 time such as 2026-09-01T00:00:00Z, not %q", text)
	}
	return at, nil
}

func (a *app) printPlan(result plan.Plan, flights []familyPreflight, repo target.Repo, o planOptions) error {
	var patch *string
	var refused, err error
	if o.diff {
		patch = new(string)
		*patch, refused = result.Diff(repo)
	}
	switch {
	case o.json:
		err = a.printJSON(struct {
			plan.Plan
			Diff      *string           `json:"diff,omitempty"`
			Preflight []familyPreflight `json:"preflight,omitzero"`
			Problems  []listedProblem   `json:"problems,omitzero"`
		}{result, patch, flights, problemsOf(repo)})
	case o.diff:
		_, err = io.WriteString(a.stdout, *patch)
		fmt.Fprint(a.stderr, result.Summary()+"\n"+preflightText(flights))
	default:
		_, err = io.WriteString(a.stdout, result.Table()+preflightText(flights))
	}
	if err != nil {
		return err
	}
	failures := result.Failures()
	if refused != nil {
		failures = append(failures, refused.Error())
	}
	for _, failure := range failures {
		a.printError(failure)
	}
	if len(failures) > 0 {
		return errReported
	}
	return nil
}

// progressBar returns nil unless w is a terminal.
func progressBar(w io.Writer) func(done, total int) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	var bar *progressbar.ProgressBar
	return func(done, total int) {
		if total == 0 {
			return
		}
		if bar == nil {
			bar = progressbar.NewOptions(total,
				progressbar.OptionSetWriter(w), progressbar.OptionSetDescription("Resolving pins"),
				progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false),
				progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionClearOnFinish())
		}
		_ = bar.Set(done) // a bar that cannot be drawn is no reason to stop
	}
}
