package activities

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

const (
	changelog  = "inferencex-e2e/perf-changelog.yaml"
	recipe     = "inferencex-e2e/benchmarks/single_node/srt-slurm-recipes/dsv4/vllm/mi355x-fp4-mtp/agentic.yaml"
	otherEntry = "\n- config-keys:\n    - other\n  description:\n    - Trailing space. \n  pr-link: XXX\n"
)

// change commits an edit of one file as the maintainer.
func (f *fixture) change(branch, path string, edit func(string) string) string {
	f.t.Helper()
	return f.maintainer.Commit(branch, "Change "+path, map[string]string{path: edit(f.maintainer.File(branch, path))})
}

func appending(text string) func(string) string { return func(s string) string { return s + text } }

// sync merges main in and pushes that.
func (f *fixture) sync(kind bump.CommitKind) bump.MergeResult {
	f.t.Helper()
	f.edit.Kind, f.edit.Date = kind, f.edit.Date.Add(time.Second)
	merge := must(f.CommitMerge(f.t.Context(), f.edit))(f.t)
	if merge.Head.SHA != "" {
		f.edit.Head = merge.Head
		succeed(f.t, f.Push(f.t.Context(), bump.PushInput{Branch: f.edit.Spec.Branch, To: merge.Head.SHA}))
	}
	return merge
}

func (f *fixture) readBranch() bump.ReadBranchResult {
	f.t.Helper()
	pull := must(f.GitHub.Pull(f.t.Context(), f.edit.Pull.Number))(f.t)
	change, _ := bump.ChangeIn(pull.Body)
	return must(f.ReadBranch(f.t.Context(), bump.ReadBranchInput{Change: change, Pull: pull}))(f.t)
}

func TestMergeSaysWhatMainDidToTheFamily(t *testing.T) {
	f := newFixture(t)
	f.open()
	original := f.maintainer.File("main", master)
	after := func(old, changed string) (bump.MergeResult, error) {
		f.change("main", master, func(string) string { return strings.Replace(original, old, changed, 1) })
		return f.CommitMerge(t.Context(), f.edit)
	}
	if merge := must(after("[64, 128, 192]", "[64, 128]"))(t); !strings.Contains(merge.Main.Altered, "config") || merge.Head.SHA == "" {
		t.Errorf("other points gave %+v", merge)
	}
	if merge := must(after("nightly-e", "nightly-f"))(t); !strings.Contains(merge.Main.Superseded, "now pins") {
		t.Errorf("another pin gave %+v", merge)
	}
	if _, err := after("  model:", "\tmodel:"); err == nil || nonRetryable(classify(err, false)) {
		t.Errorf("a broken main gave %v, which must be waited out", err)
	}
	merge := must(after("# Benchmarks", "# Our benchmarks"))(t)
	merged := f.maintainer.File(merge.Head.SHA, master)
	if merge.Main != (bump.MainChange{}) || !strings.Contains(merged, "# Our") || !strings.Contains(merged, f.proposal.Change.Moves[0].To) {
		t.Errorf("a comment gave %+v, which holds:\n%s", merge, merged)
	}
	f.change("main", recipe, appending("extra: true\n"))
	if merge := f.sync(bump.CommitSync); merge.Main.Altered != recipe {
		t.Errorf("another recipe gave %+v", merge)
	}
}

func TestUpkeepTakesMainsChangelogByteForByte(t *testing.T) {
	f := newFixture(t)
	pr := f.open()
	f.sync(bump.CommitSync)
	standing := func() (found bump.ReadStandingResult) {
		// A push starts a run that may be a sweep until it has decided to do nothing.
		sandboxtest.Eventually(t, "no run may be a sweep", func() bool {
			found = must(f.ReadStanding(t.Context(), bump.ReadStandingInput{Spec: f.edit.Spec, PR: pr, Head: f.edit.Head}))(t)
			return !found.Sweeping
		})
		return found
	}
	f.change("main", master, appending("# A note\n"))
	if got := standing(); got != (bump.ReadStandingResult{}) {
		t.Errorf("an unrelated commit gave %+v", got)
	}
	f.change("main", changelog, appending(otherEntry))
	if got := standing(); got != (bump.ReadStandingResult{Behind: true}) {
		t.Errorf("another entry gave %+v", got)
	}
	f.maintainer.Want(http.StatusCreated, http.MethodPost, "issues/1/comments", sandboxtest.Object{"body": "Looks right.\r\n/use 12\r\n"})
	if standing().SignedOffBy == "" {
		t.Error("a maintainer's reuse comment is no sign-off")
	}

	kept := f.sync(bump.CommitUpkeep).Head
	entry, found := strings.CutPrefix(f.maintainer.File(kept.SHA, changelog), f.maintainer.File("main", changelog))
	if !found || strings.Count(entry, "- config-keys:") != 1 || !strings.Contains(entry, f.edit.Pull.URL) {
		t.Errorf("after main's bytes (%t) comes:\n%s", found, entry)
	}
	if branch := f.readBranch(); branch.Head != kept || !kept.SkipsSweep || branch.Foreign != "" || len(branch.Ours) != 3 {
		t.Errorf("pushed %+v, and read back %+v with %q and %q", kept, branch.Head, branch.Ours, branch.Foreign)
	}
	if again := f.sync(bump.CommitUpkeep).Head; again != kept {
		t.Errorf("with nothing new it made %+v", again)
	}
	if sweepable := f.sync(bump.CommitSync).Head; sweepable.SHA == kept.SHA || f.readBranch().Head.SkipsSweep {
		t.Errorf("the head to sweep is %+v", sweepable)
	}
}

func TestMergeKeepsAPersonsWork(t *testing.T) {
	f := newFixture(t)
	f.open()
	f.sync(bump.CommitSync)
	branch := f.edit.Spec.Branch
	f.change(branch, master, appending("# Their note\n"))
	f.maintainer.Commit(branch, "Add a file", map[string]string{"notes/why.md": "Because.\n"})
	theirs := f.change(branch, changelog, func(s string) string { return strings.Replace(s, "Update the vLLM", "Refresh the vLLM", 1) })
	read := f.readBranch()
	if read.Foreign != theirs || !slices.Equal(read.Spec.Change.Moves, f.proposal.Change.Moves) || !read.Head.HasChangelogEntry {
		t.Fatalf("read %+v, %+v, foreign %q", read.Head, read.Spec.Change, read.Foreign)
	}
	f.edit.Head, f.edit.Foreign = read.Head, true

	f.change("main", master, func(s string) string { return "# Main's note\n" + s })
	f.change("main", changelog, appending(otherEntry))
	head := f.sync(bump.CommitSync).Head.SHA
	for path, want := range map[string][]string{master: {"Main's note", "Their note"}, "notes/why.md": {"Because"}, changelog: {otherEntry + "\n- config-keys:", "Refresh the vLLM"}} {
		if got := f.maintainer.File(head, path); slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(got, part) }) {
			t.Errorf("%s lacks one of %q:\n%s", path, want, got)
		}
	}
	f.change("main", master, appending("# Another note in the same place\n"))
	if merge := f.sync(bump.CommitSync); merge.Conflict != master || merge.Head.SHA != "" {
		t.Errorf("a conflict gave %+v", merge)
	}
}

func TestLeftoverBranchOfOursIsReplaced(t *testing.T) {
	f := newFixture(t)
	succeed(t, f.push())
	f.edit.Date, f.edit.Head.SHA = f.edit.Date.Add(time.Hour), ""
	f.edit.Head = must(f.CommitImage(t.Context(), f.edit))(t)
	succeed(t, f.push())
	if head := must(f.GitHub.Head(t.Context(), f.edit.Spec.Branch))(t); head != f.edit.Head.SHA {
		t.Errorf("the branch is at %s", head)
	}
}

func TestValidationIsRetractedAndGivenAgain(t *testing.T) {
	f := newFixture(t)
	ctx, pr := t.Context(), f.open()
	post := bump.OutcomePost{PR: pr, Bump: f.edit.Spec.Bump, PostReuse: true}
	expect := func(outcome bump.Outcome, activity func() error, want ...string) {
		t.Helper()
		post.Outcome = outcome
		succeed(t, activity())
		succeed(t, activity())
		var got []string
		for _, comment := range must(f.GitHub.Comments(ctx, pr))(t) {
			if name, marked := bump.OutcomeIn(comment.Body); marked {
				comment.Body = string(name)
			}
			got = append(got, comment.Body)
		}
		if !slices.Equal(got, want) {
			t.Errorf("comments %q, want %q", got, want)
		}
		post.Earlier = must(f.ReadPast(ctx, pr))(t).Outcomes
	}
	announce, retract := func() error { return f.PostOutcome(ctx, post) }, func() error { return f.Retract(ctx, post) }
	expect(bump.Outcome{Name: bump.Validated, Reuse: "/use 1"}, announce, "validated", "/use 1")
	expect(bump.Outcome{Name: bump.Withdrawn, Reason: bump.ReasonMainChanged}, retract, "withdrawn")
	expect(bump.Outcome{Name: bump.Regressed}, announce, "withdrawn", "regressed")
	expect(bump.Outcome{Name: bump.Regressed, Repairs: 1}, announce, "withdrawn", "regressed", "regressed")
}

func TestDescriptionKeepsWhatPeopleAdded(t *testing.T) {
	f := newFixture(t)
	ctx, pr := t.Context(), f.open()
	pull := must(f.GitHub.Pull(ctx, pr))(t)
	succeed(t, f.GitHub.EditPull(ctx, pr, "Theirs", pull.Body+"\r\n\r\nSee the thread."))
	title := must(f.Describe(ctx, bump.DescribeInput{PR: pr, Bump: f.edit.Spec.Bump}))(t)
	if now := must(f.GitHub.Pull(ctx, pr))(t); title != pull.Title || now.Title != title || !strings.HasSuffix(now.Body, "See the thread.") {
		t.Errorf("titled %q, with the body:\n%s", now.Title, now.Body)
	}
}
