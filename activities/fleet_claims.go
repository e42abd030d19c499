package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/pin"
)

// pullCache spares a worker from reading again what cannot have changed.
type pullCache struct {
	sync.Mutex
	moved    map[revision][]string // keys
	failures map[revision]int
	outcomes sync.Map // of closed ones, by number
}

const maxPullFailures = 12

type revision struct {
	pr   int
	head string
}

// imageLine matches a changed line that may set an image, by its field or through an anchor.
var imageLine = regexp.MustCompile(`(?m)^[-+].*(image|<<|[\w.-][/#][\w./-]+[:@]\w)`)

// changeOf returns what a pull request of ours changes. The bot may share its login with a person.
func (a *Activities) changeOf(pull resource.Pull) (pin.Change, bool) {
	// The list of closed ones names no branch.
	ourBranch := pull.Branch == "" || strings.HasPrefix(pull.Branch, a.Config.Bot.BranchPrefix)
	if pull.Author != a.GitHub.Login || pull.FromFork || !ourBranch {
		return pin.Change{}, false
	}
	return bump.ChangeIn(pull.Body)
}

// claims returns the pins that the open pull requests move. It goes on after a
// failure, so that the next call has less to read.
func (a *Activities) claims(ctx context.Context, open []resource.Pull) (claims []fleet.Claim, err error) {
	cache := &a.pulls
	cache.Lock()
	defer cache.Unlock()
	if cache.moved == nil {
		cache.moved, cache.failures = map[revision][]string{}, map[revision]int{}
	}
	current := map[revision]bool{}
	for _, pull := range open {
		at := revision{pull.Number, pull.Head}
		current[at] = true
		keys, known := cache.moved[at]
		if change, ours := a.changeOf(pull); ours {
			keys = change.Keys
		} else if pull.Base != a.GitHub.DefaultBranch {
			continue
		} else if !known {
			var failure error
			keys, failure = a.readRevision(ctx, pull)
			err = errors.Join(err, failure)
		}
		for _, key := range keys {
			claims = append(claims, fleet.Claim{Key: key, PR: pull.Number, URL: pull.URL})
		}
	}
	maps.DeleteFunc(cache.moved, func(at revision, _ []string) bool { return !current[at] })
	maps.DeleteFunc(cache.failures, func(at revision, _ int) bool { return !current[at] })
	// One claim holds a key, and the oldest is the steadiest.
	slices.SortFunc(claims, func(a, b fleet.Claim) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.PR, b.PR)) })
	return slices.CompactFunc(claims, func(a, b fleet.Claim) bool { return a.Key == b.Key }), err
}

// readRevision fills the cache, which the caller has locked. A pull request
// that GitHub keeps failing on is passed over, or it would hold the whole queue.
func (a *Activities) readRevision(ctx context.Context, pull resource.Pull) ([]string, error) {
	at := revision{pull.Number, pull.Head}
	keys, err := a.movedKeys(ctx, pull)
	if err == nil {
		a.pulls.moved[at] = keys
		return keys, nil
	}
	if _, limited := errors.AsType[*github.RateLimitError](err); !limited && ctx.Err() == nil {
		a.pulls.failures[at]++
	}
	if failures := a.pulls.failures[at]; failures < maxPullFailures {
		return nil, fmt.Errorf("reading pull request %d: %w", pull.Number, err)
	} else if failures == maxPullFailures {
		a.Log.Warn("a pull request that cannot be read holds no bump until it can", "pr", pull.Number, "error", err)
	}
	return nil, nil
}

// movedKeys compares the configs at both ends of a pull request, as its patch
// cannot tell which of the keys that share an image has moved.
func (a *Activities) movedKeys(ctx context.Context, pull resource.Pull) (keys []string, err error) {
	defer func() {
		// One that does not parse, or has no history in common, cannot be merged as it is.
		if status := github.Status(err); input.IsError(err) || status == http.StatusNotFound || status == http.StatusUnprocessableEntity {
			keys, err = nil, nil
		}
	}()
	files, err := a.GitHub.PullFiles(ctx, pull.Number)
	if err != nil || !slices.ContainsFunc(files, func(file github.ChangedFile) bool {
		return a.Target.MayPin(file.Path) && (file.Patch == "" || imageLine.MatchString(file.Patch))
	}) {
		return nil, err
	}
	base, _, err := a.GitHub.Ahead(ctx, pull.Head)
	if err != nil {
		return nil, err
	}
	_, before, err := a.branchAt(ctx, base)
	if err != nil {
		return nil, err
	}
	_, after, err := a.branchAt(ctx, pull.Head)
	if err != nil {
		return nil, err
	}
	for _, pinned := range after.Pins() {
		if old, existed := before.Pin(pinned.Key); existed && old.Image != pinned.Image {
			keys = append(keys, pinned.Key)
		}
	}
	return keys, nil
}
