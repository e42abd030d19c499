package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/files/input"
)

// logDiagnosis is the JSON of diagnose. Every key is present, also for a log with no failure.
type logDiagnosis struct {
	Class     triage.Class  `json:"class"`
	Signature string        `json:"signature"`
	Lines     []string      `json:"lines"`
	Advice    string        `json:"advice"`
	Edits     []launch.Edit `json:"edits"`
	Retries   int           `json:"retries"`
	Bisect    bool          `json:"bisect"`
}

func (a *app) diagnoseCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diagnose LOG",
		Short: "Say why a server's or a job's log failed, and what to do next",
		Long: `Find the first real failure in a log, offline.

LOG is a text file, a zip, gzip or tar of logs, or - for standard input. The
setting repair.signatures adds your own signatures. The exit status is 0
whatever the log says, and 2 if it cannot be read.`,
		Example: `  nightbump diagnose server.log
  kubectl logs deploy/vllm --previous | nightbump diagnose - --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.diagnose(cmd, args[0], asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) diagnose(cmd *cobra.Command, path string, asJSON bool) error {
	settings, err := a.settings(cmd)
	if err != nil {
		return err
	}
	signatures, err := triage.Load(string(settings.Repair.Signatures))
	if err != nil {
		return err
	}
	log, err := openLog(cmd, path)
	if err != nil {
		return unreadableLog(path, err)
	}
	defer func() { _ = log.Close() }()

	found, err := signatures.DiagnoseLog(log)
	if err != nil {
		// A log that breaks off may have told its failure, but cannot be called healthy.
		if found.Class == "" {
			return unreadableLog(path, err)
		}
		a.printError(fmt.Sprintf("warning: %s was read only in part: %v", path, err))
	}
	result := logDiagnosis{
		Class: found.Class, Signature: found.Signature, Lines: append([]string{}, found.Lines...),
		Advice: signatures.Advice(found), Edits: append([]launch.Edit{}, found.Edits...),
		Retries: found.Retries, Bisect: found.Bisect,
	}
	if asJSON {
		return a.printJSON(result)
	}
	_, err = io.WriteString(a.stdout, result.text())
	return err
}

func openLog(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(path) //nolint:gosec // the user names the log
}

func unreadableLog(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return input.At(path, 0, "%v; give a whole log file, or - for standard input", err)
}

func (d logDiagnosis) text() string {
	if d.Class == "" {
		return "No failure found.\n"
	}
	var text strings.Builder
	text.WriteString(string(d.Class))
	if d.Signature != "" {
		text.WriteString(" (" + d.Signature + ")")
	}
	text.WriteString("\n")
	for _, line := range d.Lines {
		text.WriteString("  | " + line + "\n")
	}
	text.WriteString("Next: " + input.Printable(d.Advice) + "\n")
	for _, edit := range d.Edits {
		text.WriteString("Edit: " + input.Printable(edit.Sentence()) + "\n")
	}
	return text.String()
}
