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

// terminalSafe keeps text from a tag, a log or a title from driving the terminal.
func terminalSafe(text string) string {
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

// textTable collects aligned rows of inert cells.
type textTable struct {
	text  strings.Builder
	table *tabwriter.Writer
}

func newTextTable() *textTable {
	s := &textTable{}
	s.table = tabwriter.NewWriter(&s.text, 0, 0, 2, ' ', 0)
	return s
}

func (s *textTable) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = terminalSafe(cell)
	}
	fmt.Fprintln(s.table, strings.Join(cells, "\t"))
}

func (s *textTable) heading(title string) {
	s.row()
	s.row(title)
}

func (s *textTable) String() string {
	_ = s.table.Flush() // a Builder does not fail
	var trimmed strings.Builder
	for line := range strings.Lines(s.text.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// printJSONOrTable prints a value as JSON, or as the text that render makes of it.
func (a *app) printJSONOrTable(asJSON bool, value any, render func(*textTable)) error {
	if asJSON {
		return a.printJSON(value)
	}
	s := newTextTable()
	render(s)
	_, err := fmt.Fprint(a.stdout, s)
	return err
}
