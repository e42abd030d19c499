package github

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	gh "github.com/google/go-github/v62/github"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/lists"
)

// Head returns the commit that a branch is at, or "" when there is no such branch.
func (c *Client) Head(ctx context.Context, branch string) (string, error) {
	sha, err := c.head(ctx, branch)
	if !IsGone(err) {
		return sha, err
	}
	// A 404 may be passing, so another route must agree.
	branches, err := c.branchesStarting(ctx, branch)
	listed, _ := lists.Find(branches, func(listed branchTip) bool { return listed.name == branch })
	return listed.sha, err
}

// IsAncestor reports whether a commit is in the history of another, or is that commit.
func (c *Client) IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	if ancestor == descendant {
		return true, nil
	}
	// The changed files, which are most of the answer, come only with the first page.
	path := c.path("compare/%s...%s?per_page=1&page=2", escapeRef(ancestor), escapeRef(descendant))
	type standing struct{ Status string }
	answer, _, err := read(ctx, c, path, func(s standing) standing { return s })
	switch {
	case IsGone(err) && strings.Contains(err.Error(), "No common ancestor"):
		return false, nil
	case err != nil:
		return false, err
	case answer.Status == "":
		return false, badReply("a comparison has no status")
	}
	return answer.Status == "ahead" || answer.Status == "identical", nil
}

func (c *Client) head(ctx context.Context, branch string) (string, error) {
	sha, _, err := read(ctx, c, c.path("git/ref/heads/%s", escapeRef(branch)), func(ref *gh.Reference) string { return ref.GetObject().GetSHA() })
	return sha, err
}

func escapeRef(ref string) string { return strings.ReplaceAll(url.PathEscape(ref), "%2F", "/") }

// Ahead returns where a commit or branch left the default branch, and its own commits since, oldest first.
func (c *Client) Ahead(ctx context.Context, head string) (mergeBase string, commits []resource.Commit, err error) {
	type step struct {
		mergeBase string
		commit    resource.Commit
	}
	path := c.path("compare/%s...%s", escapeRef(c.Identity().DefaultBranch), escapeRef(head))
	for step, err := range pages(ctx, c, path, func(page *gh.CommitsComparison) []step {
		// The merge base is told also where there are no commits.
		steps := []step{{mergeBase: page.GetMergeBaseCommit().GetSHA()}}
		if page != nil && len(page.Commits) > 0 {
			return each(func(commit *gh.RepositoryCommit) step { return step{steps[0].mergeBase, commitOf(commit)} })(page.Commits)
		}
		return steps
	}) {
		if err != nil {
			return "", nil, err
		}
		mergeBase = cmp.Or(mergeBase, step.mergeBase)
		if step.commit.SHA != "" {
			step.commit.Parents = slices.Clone(step.commit.Parents)
			commits = append(commits, step.commit)
		}
	}
	return mergeBase, commits, nil
}

func commitOf(wire *gh.RepositoryCommit) resource.Commit {
	if wire == nil {
		return resource.Commit{}
	}
	author := wire.GetCommit().GetAuthor()
	return resource.Commit{
		SHA: wire.GetSHA(), Message: wire.GetCommit().GetMessage(),
		AuthorName: author.GetName(), AuthorEmail: author.GetEmail(), Login: wire.GetAuthor().GetLogin(),
		Authored: author.GetDate().Time, Committed: wire.GetCommit().GetCommitter().GetDate().Time,
		Signed:  wire.GetCommit().GetVerification().GetVerified() && wire.GetCommit().GetCommitter().GetName() == "GitHub",
		Parents: each((*gh.Commit).GetSHA)(wire.Parents),
	}
}

// NewCommit is everything that decides a commit's SHA, so writing it twice makes one commit.
// With Options.SignCommits, GitHub sets the author and the date, and each write makes another.
type NewCommit struct {
	Over    *Snapshot // the tree that Files and Take replace files in
	Files   map[string][]byte
	From    *Snapshot
	Take    []string // paths to have as From has them, or deleted if it does not; Files wins
	Parents []string
	Message string
	Author  string
	Date    time.Time
}

// Commit writes a commit that no branch holds yet.
func (c *Client) Commit(ctx context.Context, commit NewCommit) (string, error) {
	tree, err := c.writeTree(ctx, commit)
	if err != nil {
		return "", err
	}
	author := &gh.CommitAuthor{Name: &commit.Author, Email: &c.email, Date: &gh.Timestamp{Time: commit.Date.UTC().Truncate(time.Second)}}
	request := &gh.Commit{Message: &commit.Message, Tree: &gh.Tree{SHA: &tree}}
	if !c.signCommits {
		request.Author, request.Committer = author, author
	}
	for _, parent := range commit.Parents {
		request.Parents = append(request.Parents, &gh.Commit{SHA: &parent})
	}
	owner, name := c.ownerAndName()
	written, err := checked(c.api.Git.CreateCommit(ctx, owner, name, request, nil))
	return written.GetSHA(), err
}

func (c *Client) writeTree(ctx context.Context, commit NewCommit) (string, error) {
	changes := map[string]*gh.TreeEntry{}
	for _, path := range commit.Take {
		old := commit.Over.entries[path]
		switch taken, exists := commit.From.entries[path]; {
		case taken == old: // GitHub refuses to delete what is not there
		case exists:
			changes[path] = &gh.TreeEntry{Path: &path, Mode: &taken.mode, Type: &taken.kind, SHA: &taken.sha}
		default:
			changes[path] = &gh.TreeEntry{Path: &path, Mode: &old.mode, Type: &old.kind}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(commit.Files)) {
		change := &gh.TreeEntry{Path: &path, Mode: new(cmp.Or(changes[path].GetMode(), commit.Over.entries[path].mode, "100644")), Type: new("blob")}
		if data := commit.Files[path]; utf8.Valid(data) {
			change.Content = new(string(data))
		} else {
			// JSON would replace the odd bytes, so this file takes a write of its own.
			owner, name := c.ownerAndName()
			blob, err := checked(c.api.Git.CreateBlob(ctx, owner, name, &gh.Blob{Content: new(base64.StdEncoding.EncodeToString(data)), Encoding: new("base64")}))
			if err != nil {
				return "", err
			}
			change.SHA = new(blob.GetSHA())
		}
		changes[path] = change
	}
	if len(changes) == 0 {
		return commit.Over.tree, nil
	}
	entries := slices.SortedFunc(maps.Values(changes), func(a, b *gh.TreeEntry) int { return strings.Compare(*a.Path, *b.Path) })
	owner, name := c.ownerAndName()
	tree, err := checked(c.api.Git.CreateTree(ctx, owner, name, commit.Over.tree, entries))
	return tree.GetSHA(), err
}

// CreateBranch starts a branch at a commit.
func (c *Client) CreateBranch(ctx context.Context, branch, sha string) error {
	owner, name := c.ownerAndName()
	_, err := checked(c.api.Git.CreateRef(ctx, owner, name, reference(branch, sha)))
	return err
}

// AdvanceBranch fast-forwards a branch. Nothing here can force a push.
func (c *Client) AdvanceBranch(ctx context.Context, branch, sha string) error {
	owner, name := c.ownerAndName()
	_, err := checked(c.api.Git.UpdateRef(ctx, owner, name, reference(branch, sha), false))
	return err
}

// DeleteBranch deletes a branch.
func (c *Client) DeleteBranch(ctx context.Context, branch string) error {
	owner, name := c.ownerAndName()
	return answered(http.StatusNoContent)(c.api.Git.DeleteRef(ctx, owner, name, "heads/"+branch))
}

func reference(branch, sha string) *gh.Reference {
	return &gh.Reference{Ref: new("refs/heads/" + branch), Object: &gh.GitObject{SHA: &sha}}
}

// Rules returns the types of the ruleset rules on a branch, such as "deletion". The branch need not exist.
func (c *Client) Rules(ctx context.Context, branch string) ([]string, error) {
	// go-github's own type refuses any rule that is newer than it.
	type rule struct{ Type string }
	path := c.path("rules/branches/%s", escapeRef(branch))
	return collect(pages(ctx, c, path, each(func(r rule) string { return r.Type })))
}

// BlockingBranch returns a branch whose name is a folder of a prefix, or "". Git can make no branch below it.
func (c *Client) BlockingBranch(ctx context.Context, prefix string) (string, error) {
	top, _, nested := strings.Cut(prefix, "/")
	if !nested {
		return "", nil
	}
	branches, err := c.branchesStarting(ctx, top)
	blocking, _ := lists.Find(branches, func(b branchTip) bool { return strings.HasPrefix(prefix, b.name+"/") })
	return blocking.name, err
}

type branchTip struct{ name, sha string }

func (c *Client) branchesStarting(ctx context.Context, prefix string) ([]branchTip, error) {
	path := c.path("git/matching-refs/heads/%s", escapeRef(prefix))
	branches, _, err := read(ctx, c, path, each(func(ref *gh.Reference) branchTip {
		return branchTip{strings.TrimPrefix(ref.GetRef(), "refs/heads/"), ref.GetObject().GetSHA()}
	}))
	return branches, err
}
