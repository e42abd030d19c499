package cli

import (
	"context"
	"slices"

	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/internal/target/generic"
	"github.com/nightbump/nightbump/internal/target/generic/check"
	"github.com/nightbump/nightbump/internal/target/generic/scan"
)

func (a *app) checkGeneric(ctx context.Context, o checkOptions) error {
	bump, err := readGenericBump(ctx, o)
	if err != nil {
		return err
	}
	a.printSkippedFiles(bump.Head)
	findings := check.Offline(bump)
	if !o.online && !o.preflight {
		return a.endCheck(findings, o, nil)
	}
	client, err := plan.NewClient(o.settings)
	if err != nil {
		return err
	}
	var unpublished, alarms []finding.Finding
	var unanswered error
	if o.online {
		unpublished, unanswered = check.Online(ctx, bump, client)
	}
	if o.preflight {
		checker, err := a.newChecker(o.settings)
		if err != nil {
			return err
		}
		if alarms, err = check.Preflight(ctx, bump, client, checker); err != nil {
			return err
		}
	}
	return a.endCheck(slices.Concat(findings, unpublished, alarms), o, unanswered)
}

func readGenericBump(ctx context.Context, o checkOptions) (bump check.Bump, err error) {
	base, err := o.dir.MergeBase(ctx, o.base)
	if err != nil {
		return bump, err
	}
	if bump.Changed, err = o.dir.ChangedSince(ctx, o.base); err != nil {
		return bump, err
	}
	reader := generic.New(o.settings)
	if bump.Head, err = reader.Scan(ctx, o.dir.FS(), scan.Options{Folder: string(o.dir)}); err != nil {
		return bump, err
	}
	// Each file of the base costs a git process. One that is unchanged, and that no pin depends on now, had no pin then.
	relevant := neverNull(slices.Concat(bump.Changed, bump.Head.Found().Files()))
	bump.Base, err = reader.Scan(ctx, base, scan.Options{Files: relevant})
	return bump, err
}
