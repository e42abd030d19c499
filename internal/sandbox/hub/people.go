package hub

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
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
	a.hub.locked(func() {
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
	a.hub.locked(func() {
		if a.run.latest() == a {
			err = a.rerunFailed(a.hub.maintainer)
		}
	})
	return err
}

// Rename gives the repository another OWNER/NAME. Its earlier names redirect.
func (h *Hub) Rename(repo string) {
	h.locked(func() {
		h.formerNames = append(h.formerNames, strings.ToLower(h.Repo))
		h.Repo = repo
		clear(h.rendered)
	})
}

// redirectToID answers a request under an earlier name: a read with 301 and a write with 307.
func (c *call) redirectToID() (any, error) {
	rest := strings.TrimPrefix(c.URL.RequestURI(), "/repos/"+c.PathValue("owner")+"/"+c.PathValue("repo"))
	location := fmt.Sprintf("%s/repositories/%d%s", c.origin, repoID, rest)
	c.reply.Set("Location", location)
	c.status = http.StatusTemporaryRedirect
	if c.Method == http.MethodGet {
		c.status = http.StatusMovedPermanently
	}
	return object{"message": "Moved Permanently", "url": location}, nil
}

// ForcePush moves the default branch to any commit, as the maintainer.
func (h *Hub) ForcePush(sha string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.noticePushes(); err != nil {
		return err
	}
	return h.push(h.maintainer, heads+DefaultBranch, sha)
}

// Retarget changes a pull request's base, as the maintainer. A branch that
// does not exist is first made from the default one.
func (h *Hub) Retarget(number int, base string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if number < 1 || number > len(h.pulls) {
		return errNotFound
	}
	if h.tip(base) == "" {
		if err := h.push(h.maintainer, heads+base, h.tip(DefaultBranch)); err != nil {
			return err
		}
	}
	p := h.pulls[number-1]
	h.changeBase(h.maintainer, p, base)
	return h.pullEvent(h.maintainer, p, "edited", "")
}

func (h *Hub) changeBase(by *user, p *pull, base string) {
	p.base, p.baseSHA = base, h.tip(base)
	h.record(by, p, "base_ref_changed", nil)
}

// ReplaceBotToken revokes the bot's token, and returns its new one. It is not for an App.
func (h *Hub) ReplaceBotToken() string {
	token := "sandbox_" + rand.Text()
	h.locked(func() { h.bot.Token = token })
	return token
}

// AddWriter adds an account with write access, and returns its token.
func (h *Hub) AddWriter(login string) string {
	account := Account{Login: login, Token: "sandbox_" + rand.Text()}
	h.locked(func() {
		h.users = append(h.users, &user{Account: account, id: h.nextID(), quota: quota{limit: requestLimit}})
	})
	return account.Token
}
