package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

// Warning is something about a pin that a person should know.
type Warning struct {
	Kind    WarningKind `json:"kind"`
	Message string      `json:"message"`
}

// WarningKind says what a Warning is about. More kinds may be added.
type WarningKind string

// The kinds of warning.
const (
	Expiring     WarningKind = "expiring"      // the publisher will soon prune the pin
	FlavourEnded WarningKind = "flavour-ended" // the line goes on without the pin's flavour
	DigestMoved  WarningKind = "digest-moved"  // the tag no longer names the pinned digest
	MayBeOlder   WarningKind = "may-be-older"  // the pin is gone, and the move may go back in time
	Unchecked    WarningKind = "unchecked"     // a lookup failed that the answer does not rest on
)

const (
	expiryNotice = 7 * day
	// Nightly builds of one flavour can fail for some days running.
	flavourGrace = 7 * day
)

func (r *Resolution) warn(kind WarningKind, format string, args ...any) {
	r.Warnings = append(r.Warnings, Warning{kind, fmt.Sprintf(format, args...)})
}

// checkPin finds out whether the pin is still there, and still what it was.
func (s *scan) checkPin(pin Ref, r *Resolution) error {
	repo := pin.repository()
	digest, err := s.digest(repo, cmp.Or(pin.tag, pin.digest))
	r.Expired = isGone(err)
	if r.Expired {
		return nil
	}
	if err != nil || pin.digest == "" || pin.digest == digest {
		return err
	}
	// The pin may name one platform's image rather than the index.
	index, err := s.manifest(address{repo, digest})
	if err != nil {
		r.warn(Unchecked, "cannot compare the pinned digest with the tag's: %v", err)
		return nil
	}
	if slices.ContainsFunc(index.Manifests, func(c child) bool { return c.Digest == pin.digest }) {
		return nil
	}
	consequence := ""
	if _, err := s.digest(repo, pin.digest); isGone(err) {
		consequence = ", and the pinned digest can no longer be pulled"
	}
	r.warn(DigestMoved, "the tag now names %s%s", digest, consequence)
	return nil
}

func (r *search) warnOfPruning() {
	retention := r.pin.row.Retention
	if r.Expired || retention <= 0 || r.PinBuilt.IsZero() {
		return
	}
	switch due := r.PinBuilt.Add(retention); {
	case due.Before(r.now):
		r.warn(Expiring, "the publisher may delete the pin any day now")
	case due.Sub(r.now) <= expiryNotice:
		r.warn(Expiring, "the publisher will delete the pin around %s", due.Format(time.DateOnly))
	}
}

// showsFlavourEnded reports whether a tag shows that its line has gone on without last's flavour.
func showsFlavourEnded(t, last tag) bool {
	if t.row.Order == byVersion {
		return compareRank(t, last) > 0
	}
	return t.built.Sub(last.built) >= flavourGrace
}

func (r *search) warnOfEnd(f field) {
	if r.crossing() || len(f.beyond) == 0 {
		return
	}
	var own []tag
	if len(f.ranked) > 0 {
		own = []tag{*f.ranked[0]}
	}
	beyond := f.beyond
	if len(f.undated) > 0 {
		// The pin's flavour is dated already. Others cost pulls, so only if it has gone quiet.
		own = r.newestFirst(f.undated)
		if len(own) == 0 || r.now.Sub(own[0].built) < flavourGrace {
			return
		}
		beyond = slices.DeleteFunc(r.newestFirst(beyond), func(t tag) bool { return !showsFlavourEnded(t, own[0]) })
	}
	// A plan as of an earlier time must not report an end that was still to come.
	if len(beyond) == 0 || len(r.newestFirst(beyond[len(beyond)-1:])) == 0 {
		return
	}
	var living []string
	for _, t := range beyond {
		if showsFlavourEnded(beyond[0], t) {
			break
		}
		living = append(living, t.flavour.String())
	}
	end := "has no builds left"
	if len(own) > 0 {
		end = "ended with " + own[0].name
	}
	r.warn(FlavourEnded, "the %s flavour %s; choose another by hand: %s", r.pin.flavour, end, strings.Join(lists.SortedSet(living), ", "))
}

// newestFirst dates tags roughly, and leaves out those that cannot be read or were built after now.
func (r *search) newestFirst(tags []tag) []tag {
	var dated []tag
	for _, t := range tags[:min(len(tags), maxUndated)] {
		var err error
		t.built, err = r.roughDate(t)
		if err == nil && !t.built.After(r.now) {
			dated = append(dated, t)
		}
	}
	slices.SortStableFunc(dated, func(a, b tag) int { return b.built.Compare(a.built) })
	return dated
}
