package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/treefs"
)

func (d Dir) git(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = string(d)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}

func (d Dir) gitLine(ctx context.Context, args ...string) (string, error) {
	out, err := d.git(ctx, args...)
	return strings.TrimSpace(string(out)), err
}

// mergeBase returns the commit where the work tree left a revision.
func (d Dir) mergeBase(ctx context.Context, revision string) (string, error) {
	if _, err := d.git(ctx, "rev-parse", "--git-dir"); errors.Is(err, exec.ErrNotFound) {
		return "", err
	} else if err != nil {
		return "", input.At(string(d), 0, "is not a git work tree, so there is no base to compare with (%v)", err)
	}
	other, err := d.gitLine(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return "", input.Errorf("git knows no revision %q; fetch it, or name another, such as origin/main", revision)
	}
	args := []string{"merge-base", other, "HEAD"}
	// A merge that is not committed yet is in the work tree already.
	if merging, err := d.gitLine(ctx, "rev-parse", "--verify", "--quiet", "MERGE_HEAD"); err == nil {
		args = append(args, merging)
	}
	base, err := d.gitLine(ctx, args...)
	if err != nil {
		return "", input.Errorf("HEAD and %s have no common commit; in a shallow clone, run git fetch --unshallow", revision)
	}
	return base, nil
}

// ChangedSince returns the files that differ from the merge base with a revision, new ones included.
func (d Dir) ChangedSince(ctx context.Context, revision string) ([]string, error) {
	base, err := d.mergeBase(ctx, revision)
	if err != nil {
		return nil, err
	}
	tracked, err := d.git(ctx, "diff", "--name-only", "--no-renames", "--relative", "-z", base, "--")
	if err != nil {
		return nil, err
	}
	untracked, err := d.git(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	return strings.FieldsFunc(string(tracked)+string(untracked), func(r rune) bool { return r == 0 }), err
}

// MergeBase returns the files at the commit where the work tree left a revision.
func (d Dir) MergeBase(ctx context.Context, revision string) (fs.FS, error) {
	base, err := d.mergeBase(ctx, revision)
	if err != nil {
		return nil, err
	}
	listing, err := d.git(ctx, "ls-tree", "-r", "-z", "--long", base)
	if err != nil {
		return nil, err
	}
	var blobs []treefs.Blob
	for record := range strings.SplitSeq(string(listing), "\x00") {
		about, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 4 && fields[1] == "blob" {
			size, _ := strconv.ParseInt(fields[3], 10, 64)
			blobs = append(blobs, treefs.Blob{Path: path, SHA: fields[2], Size: size})
		}
	}
	return treefs.New(blobs, func(sha string) ([]byte, error) { return d.git(ctx, "cat-file", "blob", sha) }), nil
}

// ConvertsLineEndings reports whether git changes a file on its way into a
// commit, as it does with CRLF under core.autocrlf.
func (d Dir) ConvertsLineEndings(ctx context.Context, path string) bool {
	asStored, err1 := d.gitLine(ctx, "hash-object", "--", path)
	asItIs, err2 := d.gitLine(ctx, "hash-object", "--no-filters", "--", path)
	return err1 == nil && err2 == nil && asStored != asItIs
}

// WebURL returns the page of a remote's repository, or "".
func (d Dir) WebURL(ctx context.Context, remote string) string {
	address, _ := d.gitLine(ctx, "config", "--get", "remote."+remote+".url")
	return webURL(address)
}

var remoteURL = regexp.MustCompile(
	`^(?:(?:https?|ssh|git)://)?(?:[^@/]+@)?(?:ssh\.|www\.)?([\w-]+(?:\.[\w-]+)*\.[A-Za-z]+)(?::\d+)?[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?$`)

// webURL drops the protocol and any credentials from a remote's address.
func webURL(remote string) string {
	if match := remoteURL.FindStringSubmatch(remote); match != nil {
		return "https://" + match[1] + "/" + match[2]
	}
	return ""
}
