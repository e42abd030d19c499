package cli

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/files/checkout"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/target/generic/scan"
	"github.com/nightbump/nightbump/internal/target/inferencex"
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

type listedProblem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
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
			"It needs no network, config or git. A file that cannot be parsed is named on standard error.",
		Example: "  nightbump pins\n  nightbump pins --dir deploy --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := listPins(cmd.Context(), dir)
			if err != nil {
				return err
			}
			for _, problem := range list.Problems {
				a.printError((&input.Error{File: problem.File, Line: problem.Line, Message: problem.Message}).Error())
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

func listPins(ctx context.Context, path string) (pinList, error) {
	list := pinList{Pins: []listedPin{}, Problems: []listedProblem{}}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return list, input.At(path, 0, "no such folder; --dir takes the folder to look in")
	}
	dir, err := checkout.Open(path)
	if err != nil {
		return list, err
	}
	if inferencex.Detect(dir.FS()) {
		repo, err := inferencex.Load(dir.FS())
		if err != nil {
			return list, err
		}
		for _, p := range repo.Pins() {
			list.add(listedPin{Key: p.Key, File: p.File, Line: p.Line, Image: scan.Pulled(p.Image)}, p.Problem)
		}
		return list, nil
	}
	found, err := scan.Scan(ctx, os.DirFS(path), scan.Options{Mentions: true})
	if err != nil {
		return list, err
	}
	for _, p := range found.Pins {
		list.add(listedPin{Key: p.Key, File: p.File, Line: p.Line, Image: p.Image}, p.Left)
	}
	for _, problem := range found.Problems {
		list.Problems = append(list.Problems, listedProblem(*problem))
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
