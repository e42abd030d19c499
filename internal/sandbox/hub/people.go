package hub

import (
	"io/fs"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

// Land commits to the default branch as the maintainer. Given its files, edit
// returns those that change; it must not call the Hub.
func (h *Hub) Land(message string, edit func(fs.FS) (map[string][]byte, error)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.noticePushes(); err != nil {
		return err
	}
	parent := h.tip(DefaultBranch)
	tree, err := h.edited(parent, edit)
	if err != nil {
		return err
	}
	author := h.maintainer.signature()
	commit, err := h.Git.WriteCommit(gitstore.Commit{Tree: tree, Parents: []string{parent}, Author: author, Committer: webFlow(), Message: message})
	if err != nil {
		return err
	}
	return h.push(h.maintainer, heads+DefaultBranch, commit.SHA)
}

func (h *Hub) edited(commit string, edit func(fs.FS) (map[string][]byte, error)) (tree string, err error) {
	before, err := h.Git.FS(commit)
	if err != nil {
		return "", err
	}
	changed, err := edit(before)
	if err != nil {
		return "", err
	}
	files, err := h.Git.Files(commit)
	if err != nil {
		return "", err
	}
	for name, data := range changed {
		sha, err := h.Git.WriteBlob(data)
		if err != nil {
			return "", err
		}
		files[name] = gitstore.Entry{Mode: gitstore.ModeFile, SHA: sha}
	}
	return h.Git.WriteTree(files)
}

// Hub returns the Hub that runs the attempt.
func (a *Attempt) Hub() *Hub { return a.hub }

// Afterwards calls do once the attempt has ended and delay has passed, unless the Hub closes first.
func (a *Attempt) Afterwards(delay time.Duration, do func()) {
	a.locked(func() {
		a.hub.spawn(func() {
			<-a.done
			if sleep(a.hub.closing, delay) {
				do()
			}
		})
	})
}

// RerunFailed reruns an attempt's failed jobs as the maintainer, unless someone has done so already.
func (a *Attempt) RerunFailed() (err error) {
	a.locked(func() {
		if a.run.latest() == a {
			err = a.rerunFailed(a.hub.maintainer)
		}
	})
	return err
}
