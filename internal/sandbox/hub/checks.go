package hub

import (
	"cmp"
	"io/fs"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

// Check is a check run of GitHub Actions, or a commit status. No workflow file stands behind it.
type Check struct {
	Name       string
	Conclusion Conclusion // empty while it is pending
	Log        []string   // of a check run that has ended
	IsStatus   bool       // another service reports it, so it has no log
}

// Checks returns the checks that a pull request's new head starts with, given its files. It must not call the Hub.
type Checks func(files fs.FS) []Check

type check struct {
	job
	commit   string
	isStatus bool
}

// SetCheck reports a check on a commit, in place of any of the same name, as a rerun does.
func (h *Hub) SetCheck(commit string, reported Check) {
	h.locked(func() { h.setCheck(commit, reported) })
}

func (h *Hub) setCheck(commit string, reported Check) {
	k := &check{commit: commit, isStatus: reported.IsStatus}
	k.Name, k.Runner, k.id, k.started = reported.Name, "GitHub Actions 1", h.nextID(), time.Now()
	if reported.Conclusion != "" {
		k.end(reported.Conclusion, reported.Log)
	}
	h.checks = slices.DeleteFunc(h.checks, func(old *check) bool { return old.commit == commit && old.Name == k.Name })
	h.checks = append(h.checks, k)
	if k.isStatus {
		h.announce("status", h.maintainer, func(v view) object { return with(v.commitStatus(k), object{"sha": commit}) })
	} else {
		h.announce("check_run", h.maintainer, func(v view) object { return object{"check_run": v.checkRun(k)} })
	}
}

// startChecks passes over a draft, as many repositories do.
func (h *Hub) startChecks(p *pull, action string) error {
	if h.Checks == nil || p.plain() || p.draft || action != "opened" && action != "synchronize" {
		return nil
	}
	files, err := h.Git.FS(p.headSHA)
	if err != nil {
		return err
	}
	for _, started := range h.Checks(files) {
		h.setCheck(p.headSHA, started)
	}
	return nil
}

func (v view) checkRun(k *check) object {
	status := "completed"
	if k.conclusion == "" {
		status = "in_progress"
	}
	return object{
		"id": k.id, "node_id": nodeID("CR", k.id), "name": k.Name, "head_sha": k.commit,
		"status": status, "conclusion": orNull(k.conclusion), "app": object{"slug": "github-actions"},
		"html_url": v.web("/runs/%d", k.id), "started_at": v.stamp(k.started), "completed_at": v.stamp(k.ended),
	}
}

func (v view) commitStatus(k *check) object {
	return object{
		"id": k.id, "context": k.Name, "state": cmp.Or(k.conclusion, "pending"), "target_url": nil,
		"created_at": v.stamp(k.started), "updated_at": v.stamp(k.started),
	}
}

// checksOn returns the statuses, or else the check runs, of the commit in the path.
func (h *Hub) checksOn(c *call, statuses bool) (found []*check, err error) {
	commit, err := h.resolve(c.PathValue("ref"))
	for _, k := range h.checks {
		if k.commit == commit.SHA && k.isStatus == statuses {
			found = append(found, k)
		}
	}
	return found, ifMissing(err, unprocessable("No commit found for SHA: %s", c.PathValue("ref")))
}

func (h *Hub) listCheckRuns(c *call) (any, error) {
	runs, err := h.checksOn(c, false)
	return object{"total_count": len(runs), "check_runs": lists.Map(page(c, runs), c.checkRun)}, err
}

// getCombinedStatus calls a commit without any status pending, as GitHub does.
func (h *Hub) getCombinedStatus(c *call) (any, error) {
	statuses, err := h.checksOn(c, true)
	state := Success
	switch {
	case slices.ContainsFunc(statuses, func(k *check) bool { return k.conclusion != "" && k.conclusion != Success }):
		state = Failure
	case statuses == nil, slices.ContainsFunc(statuses, func(k *check) bool { return k.conclusion == "" }):
		state = "pending"
	}
	return object{"state": state, "total_count": len(statuses), "statuses": lists.Map(page(c, statuses), c.commitStatus)}, err
}
