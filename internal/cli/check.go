package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nightbump/nightbump/internal/files/checkout"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/check"
)

// maxBodyBytes is four times what GitHub stores of a pull request's body.
const maxBodyBytes = 1 << 20

type checkOptions struct {
	path, base, title, bodyFile string
	pr                          int
	online, preflight, json     bool
	workTree
}

func (a *app) checkCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check --base REV [--pr NUMBER] [--title TEXT] [--body FILE]",
		Short: "Find the mistakes in anyone's bump",
		Long: "Check compares the work tree with its merge base with REV, and prints each mistake with\n" +
			"its file, line and fix. It exits 1 on an error, and 0 on warnings alone.",
		Example: "  nightbump check --base origin/main --online --preflight\n" +
			"  nightbump check --base origin/main --pr 4321 --title \"$TITLE\" --body body.md --online",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.workTree, err = a.openWorkTree(cmd, o.path); err != nil {
				return err
			}
			if err := validPullRequest(cmd, o.workTree, o.pr); err != nil {
				return err
			}
			if cmd.Flags().Changed("mirror") && !o.online && !o.preflight {
				return input.Errorf("--mirror has no effect without --online or --preflight")
			}
			if o.isGeneric() {
				return a.checkGeneric(cmd.Context(), o)
			}
			return a.checkInferenceX(cmd.Context(), o)
		},
	}
	checkoutFlag(cmd, &o.path)
	pullRequestFlags(cmd, &o.pr)
	flags := cmd.Flags()
	flags.StringVar(&o.base, "base", "", "the git `REV` that the bump merges into, such as origin/main")
	flags.StringVar(&o.title, "title", "", "in InferenceX, check the pull request's title, given as `TEXT`")
	flags.StringVar(&o.bodyFile, "body", "", "in InferenceX, check the pull request's body, read from `FILE`")
	flags.BoolVar(&o.online, "online", false, "also ask the registries about each new image's tag, digest and architecture")
	preflightFlag(cmd, &o.preflight)
	flags.BoolVar(&o.json, "json", false, "print the findings as JSON")
	settingFlag(cmd, "mirror", "registry.mirror", "with --online or --preflight, send every registry request to `URL`")
	requireFlags(cmd, "base")
	return cmd
}

func (a *app) checkInferenceX(ctx context.Context, o checkOptions) error {
	bump, err := readBump(ctx, o)
	if err != nil {
		return err
	}
	findings, err := check.Offline(bump)
	if err != nil {
		return err
	}
	var unanswered error
	if o.online {
		client, err := plan.NewClient(o.settings)
		if err != nil {
			return err
		}
		var more []finding.Finding
		more, unanswered = check.Online(ctx, bump, client)
		findings = append(findings, more...)
	}
	if o.preflight {
		more, err := a.checkPreflight(ctx, bump, o.settings)
		if err != nil {
			return err
		}
		findings = append(findings, more...)
	}
	return a.endCheck(findings, o, unanswered)
}

// endCheck prints the findings. It fails on one that is an error, or with a registry's failure to answer.
func (a *app) endCheck(findings []finding.Finding, o checkOptions, unanswered error) error {
	if err := a.printFindings(findings, o, unanswered == nil); err != nil {
		return err
	}
	if unanswered == nil && slices.ContainsFunc(findings, func(f finding.Finding) bool { return !f.Warning }) {
		return errReported
	}
	return unanswered
}

func (a *app) printFindings(findings []finding.Finding, o checkOptions, complete bool) error {
	if o.json {
		return a.printJSON(map[string]any{"findings": append([]finding.Finding{}, findings...)})
	}
	for _, f := range findings {
		if a.getenv("GITHUB_ACTIONS") == "true" {
			fmt.Fprintln(a.stdout, f.Annotation())
		}
		if f.File == finding.BodyFile {
			f.File = filepath.ToSlash(o.bodyFile)
		}
		fmt.Fprint(a.stdout, f.Text())
	}
	if complete {
		fmt.Fprintln(a.stderr, finding.Summary(findings))
	}
	return nil
}

func readBump(ctx context.Context, o checkOptions) (check.Bump, error) {
	bump := check.Bump{PR: o.pr, Title: o.title}
	dir := o.dir
	head, err := loadAsCommitted(ctx, dir)
	if err != nil {
		return bump, err
	}
	bump.Head = head.FS()
	if bump.Base, err = dir.MergeBase(ctx, o.base); err != nil {
		return bump, err
	}
	if bump.Body, err = readBody(o.bodyFile); err != nil {
		return bump, err
	}
	base, err := inferencex.Load(bump.Base)
	if err != nil {
		return bump, fmt.Errorf("in the merge base with %s: %w", o.base, err)
	}
	bump.Base = base.FS()
	if bump.Changed, err = dir.ChangedSince(ctx, o.base); err != nil {
		return bump, err
	}
	bump.RepoURL, err = repositoryURL(ctx, o.settings, dir, base)
	return bump, err
}

// loadAsCommitted loads a work tree with the changelog's line endings as git
// will store them, since those are the bytes that the merge script sees.
func loadAsCommitted(ctx context.Context, dir checkout.Dir) (*inferencex.Repo, error) {
	repo, err := inferencex.Load(dir.FS())
	if err != nil {
		return nil, err
	}
	path := repo.ChangelogPath()
	data, _ := fs.ReadFile(repo.FS(), path) // the checks report an unreadable one
	if !bytes.Contains(data, []byte("\r\n")) || !dir.ConvertsLineEndings(ctx, path) {
		return repo, nil
	}
	return repo.With(map[string][]byte{path: bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))})
}

// readBody also reads UTF-16, which PowerShell's redirection writes.
func readBody(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", input.Errorf("--body: %v", err)
	}
	defer func() { _ = file.Close() }()
	body, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBodyBytes+1))
	if err != nil {
		return "", input.Errorf("--body: %v", err)
	}
	if len(body) > maxBodyBytes {
		return "", input.At(path, 0, "is larger than the limit of %d MiB", maxBodyBytes>>20)
	}
	return string(body), nil
}
