package cli

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/target/generic"
	"github.com/nightbump/nightbump/internal/target/generic/scan"
)

// pinList is the JSON of pins.
type pinList struct {
	Pins     []listedPin     `json:"pins"`
	Problems []listedProblem `json:"problems"`
}

type listedPin struct {
	Key   string  `json:"key"`
	File  string  `json:"file"`
	Line  int     `json:"line"`
	Image string  `json:"image"`
	Left  *string `json:"left"`
}

func (l *pinList) add(p listedPin, left string) {
	if left != "" {
		p.Left = &left
	}
	l.Pins = append(l.Pins, p)
}

func (a *app) pinsCommand() *cobra.Command {
	var (
		dir    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "pins [--dir DIR] [--json]",
		Short: "List the engine images that a folder pins",
		Long: "Pins lists each place where a folder pins an engine image, and says why any is left alone.\n" +
			"It needs no network or git, and uses a config if there is one.\n" +
			"A file that cannot be parsed is named on standard error.",
		Example: "  nightbump pins\n  nightbump pins --dir deploy --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := a.listPins(cmd, dir)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(list)
			}
			return a.printPins(list.Pins)
		},
	}
	cmd.Flags().StringVar(&dir, "dir", ".", "look in `DIR`")
	_ = cmd.MarkFlagDirname("dir")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) listPins(cmd *cobra.Command, path string) (pinList, error) {
	settings, err := a.settings(cmd)
	if err != nil && a.configFile != "" {
		return pinList{}, err
	} else if err != nil {
		a.printError(fmt.Sprintf("going on without the config: %v", err))
		settings = config.Default()
	}
	w, err := newWorkTree(settings, path)
	if err != nil {
		return pinList{}, err
	}
	repo, err := a.load(cmd.Context(), w)
	if err != nil {
		return pinList{}, err
	}
	list := pinList{Pins: []listedPin{}, Problems: neverNull(problemsOf(repo))}
	for _, p := range repo.Pins() {
		var image string
		if scanned, isGeneric := repo.(*generic.Repo); isGeneric {
			image = scanned.Scanned(p.Key).Image // without a tag that is only in a comment
		} else {
			image = scan.Pulled(p.Image)
		}
		left := p.Problem
		if left == "" && *settings.RuleFor(p.Key).Ignore {
			left = "it is ignored by a rule"
		}
		list.add(listedPin{Key: p.Key, File: p.File, Line: p.Line, Image: image}, left)
	}
	return list, nil
}

func (a *app) printPins(pins []listedPin) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	left := 0
	for _, p := range pins {
		fmt.Fprintf(table, "%s\n  line %d\t%s\n", input.OneLine(p.Key), p.Line, input.OneLine(p.Image))
		if p.Left != nil {
			left++
			fmt.Fprintf(table, "  left\t%s\n", input.OneLine(*p.Left))
		}
	}
	if len(pins) > 0 {
		fmt.Fprintln(table)
	}
	fmt.Fprintf(table, "Pins: %d. Left alone: %d.\n", len(pins), left)
	return table.Flush()
}
