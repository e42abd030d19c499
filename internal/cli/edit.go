package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/files/checkout"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/registry"
)

type editOptions struct {
	path      string
	pr        int
	image     string
	preflight bool
	workTree
}

func (a *app) editCommand() *cobra.Command {
	var o editOptions
	cmd := &cobra.Command{
		Use:   "edit --key KEY [--pr NUMBER] [--image REF]",
		Short: "Make a bump's edits in a work tree",
		Long: "Edit moves keys to a new image. In InferenceX it edits the master config and the recipes, and\n" +
			"appends one changelog entry. Elsewhere it edits the tag and the fields that follow it, repairs the\n" +
			"flags that the new engine has renamed, and warns of those that it cannot repair.\n" +
			"No other byte changes, and either every file is written or none.",
		Example: "  nightbump edit --key 'deploy/values.yaml#image.tag'\n" +
			"  nightbump edit --key dsv4-fp4-mi355x-vllm-agentic-mtp --pr 4321\n" +
			"  nightbump edit --key 'dsr1-fp8-h200-sglang*' --pr 4321 --image lmsysorg/sglang:v0.5.19-cu130",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if _, err := registry.ParseRef(o.image); err != nil && cmd.Flags().Changed("image") {
				return input.Errorf("--image: %v", err)
			}
			if o.workTree, err = a.openWorkTree(cmd, o.path); err != nil {
				return err
			}
			if err := validPullRequest(cmd, o.workTree, o.pr); err != nil {
				return err
			}
			if o.preflight && !o.isGeneric() {
				return input.Errorf("--preflight: edit repairs nothing in InferenceX; run check --preflight after it")
			}
			if !cmd.Flags().Changed("preflight") {
				o.preflight = o.image == "" && o.settings.Repair.Preflight
			}
			return a.edit(cmd.Context(), o)
		},
	}
	checkoutFlag(cmd, &o.path)
	keyFlag(cmd, "move the keys that match `GLOB` (can repeat)")
	pullRequestFlags(cmd, &o.pr)
	cmd.Flags().StringVar(&o.image, "image", "", "write `REF` as given, and use no network (default: each key's successor)")
	cmd.Flags().BoolVar(&o.preflight, "preflight", false,
		"in a generic repository, repair flags by the engine's source, read through github.url (default: on without --image)")
	settingFlag(cmd, "channel", "channel", "follow this `LINE` of tags: same, nightly or release")
	settingFlag(cmd, "mirror", "registry.mirror", "send every registry request to `URL`")
	settingFlag(cmd, "cache", "registry.cache", "keep what registries said in `DIR`")
	requireFlags(cmd, "key")
	return cmd
}

func (a *app) edit(ctx context.Context, o editOptions) error {
	unlock, err := o.dir.Lock(ctx)
	defer unlock()
	if err != nil {
		return err
	}
	if o.isGeneric() {
		return a.editGeneric(ctx, o)
	}
	return a.editInferenceX(ctx, o)
}

func (a *app) editInferenceX(ctx context.Context, o editOptions) error {
	dir := o.dir
	repo, err := inferencex.Load(dir.FS())
	if err != nil {
		return err
	}
	choose := a.successorMoves
	if o.image != "" {
		choose = a.givenMoves
	}
	moves, err := choose(ctx, repo, o)
	if err != nil {
		return err
	}
	if len(moves) == 0 {
		return a.warnOfUnfinished(repo, moves, o)
	}
	home, err := repositoryURL(ctx, o.settings, dir, repo)
	if err != nil {
		return err
	}
	if home == "" {
		return input.Errorf("neither a git remote nor %s tells which repository this is; give --repo OWNER/NAME", repo.ChangelogPath())
	}
	files, err := editedFiles(repo, moves, fmt.Sprintf("%s/pull/%d", home, o.pr))
	if err != nil {
		return err
	}
	after, err := repo.With(files)
	if err != nil {
		return err
	}
	err = errors.Join(
		a.warnOfUnprovenMoves(repo, after, moves), a.warnOfCautions(repo, moves), a.warnOfUnfinished(after, moves, o))
	if err != nil {
		return err
	}
	a.warnOfUndoneMoves(ctx, dir, repo, moves, o.pr)
	return a.writeEdit(dir, files, moves)
}

// writeEdit replaces the files, and prints what has moved.
func (a *app) writeEdit(dir checkout.Dir, files map[string][]byte, moves []pin.Move) error {
	if err := dir.Replace(files); err != nil {
		return err
	}
	for _, move := range moves {
		fmt.Fprintf(a.stdout, "%s\n  - %s\n  + %s\n", finding.Inert(move.Key), move.From, move.To)
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintln(a.stdout, "wrote", finding.Inert(file))
	}
	return nil
}

func editedFiles(repo *inferencex.Repo, moves []pin.Move, prURL string) (map[string][]byte, error) {
	change, err := repo.NewJointChange(moves)
	if err != nil {
		return nil, err
	}
	files, err := repo.Apply(change)
	if err != nil {
		return nil, err
	}
	files[repo.ChangelogPath()], err = repo.AppendEntry(change, prURL)
	return files, err
}

// givenMoves takes every selected key to --image.
func (a *app) givenMoves(_ context.Context, repo plan.Repo, o editOptions) ([]pin.Move, error) {
	pins, err := repo.Select(o.settings.Keys)
	var moves []pin.Move
	for _, pinned := range pins {
		if pinned.Image == o.image {
			fmt.Fprintf(a.stderr, "%s stays: it is on that image already\n", pinned.Key)
			continue
		}
		moves = append(moves, pin.Move{Key: pinned.Key, From: pinned.Image, To: o.image, Engine: registry.Engine(o.image)})
	}
	return moves, err
}

// successorMoves takes each selected key to its successor. A blocked key moves
// only when it is named in full.
func (a *app) successorMoves(ctx context.Context, repo plan.Repo, o editOptions) ([]pin.Move, error) {
	client, err := plan.NewClient(o.settings)
	if err != nil {
		return nil, err
	}
	found, err := plan.Make(ctx, plan.Request{Repo: repo, Client: client, Config: o.settings})
	if err != nil {
		return nil, err
	}
	var moves []pin.Move
	var failures []error
	for _, pinned := range found.Pins {
		switch {
		case pinned.Error != nil:
			failures = append(failures, fmt.Errorf("%s: %s", pinned.Key, *pinned.Error))
		case pinned.Candidate == nil:
			a.note("%s stays: %s", pinned.Key, pinned.Reason)
		case pinned.Blocked != nil && !slices.Contains(o.settings.Keys, pinned.Key):
			fmt.Fprintf(a.stderr, "%s stays: %s; name it in full to move it anyway\n", pinned.Key, *pinned.Blocked)
		default:
			moves = append(moves, pinned.Move())
		}
	}
	if failures != nil {
		return nil, fmt.Errorf("nothing was changed: %w", errors.Join(failures...))
	}
	return moves, nil
}
