package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/agent/secret"
	"github.com/nightbump/nightbump/internal/web/api"
)

// clientCommands are those that talk to a running agent.
func (a *app) clientCommands() []*cobra.Command {
	commands := append([]*cobra.Command{a.queueCommand(), a.showCommand(), a.memoryCommand()}, a.askCommands()...)
	for _, cmd := range commands {
		settingFlag(cmd, "listen", "listen", "find the agent at `ADDR` (default 127.0.0.1:8471)")
	}
	return commands
}

// client finds the agent by the settings that it was started with.
func (a *app) client(cmd *cobra.Command) (*api.Client, error) {
	settings, err := a.settings(cmd)
	if err != nil {
		return nil, err
	}
	token, err := secret.Read("web.token-file", settings.Web.TokenFile)
	if err != nil {
		return nil, err
	}
	return api.NewClient(settings.Listen, token)
}

// inert keeps text from a tag, a log or a title from driving the terminal.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsGraphic(r):
			return r
		default:
			return -1
		}
	}, text)
}

// sheet collects aligned rows of inert cells.
type sheet struct {
	text  strings.Builder
	table *tabwriter.Writer
}

func newSheet() *sheet {
	s := &sheet{}
	s.table = tabwriter.NewWriter(&s.text, 0, 0, 2, ' ', 0)
	return s
}

func (s *sheet) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = inert(cell)
	}
	fmt.Fprintln(s.table, strings.Join(cells, "\t"))
}

func (s *sheet) heading(title string) {
	s.row()
	s.row(title)
}

func (s *sheet) String() string {
	_ = s.table.Flush() // a Builder does not fail
	var trimmed strings.Builder
	for line := range strings.Lines(s.text.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// printEither prints a value as JSON, or as the text that render makes of it.
func (a *app) printEither(asJSON bool, value any, render func(*sheet)) error {
	if asJSON {
		return a.printJSON(value)
	}
	s := newSheet()
	render(s)
	_, err := fmt.Fprint(a.stdout, s)
	return err
}
