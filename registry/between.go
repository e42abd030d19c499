package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

// Build is one image of a line.
type Build struct {
	Ref   Ref       // spelled as the pin, with its index digest
	Built time.Time // good to about a day; zero when unknown
}

// Between returns the builds that are newer than pin and older than candidate,
// oldest first: those of the candidate's line that have the pin's flavour and an
// image for arch. It returns all of them or an error, and none for a custom tag.
func (c *Client) Between(ctx context.Context, pin, candidate Ref, arch string) ([]Build, error) {
	low, lowKnown := c.linesFor(pin).classify(pin)
	high, highKnown := c.linesFor(candidate).classify(candidate)
	if !lowKnown || !highKnown || low.row.Product != high.row.Product {
		return nil, nil
	}
	defer c.cache.trim(maxCacheEntries)
	query := Query{Pin: pin, Arch: cmp.Or(arch, "amd64"), Channel: high.row.Channel}
	s := span{search: &search{scan: c.newScan(ctx), query: query, pin: low, criteria: low.criteria(query.Channel)}, high: high}
	return s.list(candidate.digest)
}

// span is the work on the stretch of a line from a pin up to a candidate.
type span struct {
	*search
	high       tag
	highDigest string
	floor      time.Time // the pin's build time, where the order rests on it
}

func (s *span) list(highDigest string) ([]Build, error) {
	if err := s.checkPin(s.query.Pin, &s.Resolution); err != nil {
		return nil, err
	}
	rows := s.linesFor(s.query.Pin).follow(s.pin.row, s.query.Channel)
	f, err := s.field(s.criteria, rows)
	if err = cmp.Or(err, s.checkListings(rows)); err != nil {
		return nil, err
	}
	if placed, err := s.placeEnds(highDigest); !placed {
		return nil, err
	}
	tags := slices.Clone(f.undated)
	for _, t := range f.ranked {
		if compareRank(*t, s.high) < 0 && s.mayFollowPin(*t) {
			tags = append(tags, *t)
		}
	}
	if len(tags) > maxUndated {
		return nil, fmt.Errorf("over %d builds lie between %s and %s", maxUndated, s.pin, s.high.name)
	}
	inside, err := readAll(tags, s.read)
	if err != nil {
		return nil, err
	}
	if inside, err = s.inOrder(inside); err != nil {
		return nil, err
	}
	return lists.Map(inside, func(c candidate) Build {
		return Build{Ref: s.query.Pin.withTag(c.row.repo, c.name).WithDigest(c.digest), Built: s.date(c.tag)}
	}), nil
}

// placeEnds dates the ends whose tags do not. It reports false for a candidate
// that only its pruned image could place: all that was older went before it.
func (s *span) placeEnds(highDigest string) (bool, error) {
	digest, err := s.digest(s.high.row.repo, s.high.name)
	if isGone(err) {
		return s.high.ranked(), nil
	} else if err != nil {
		return false, err
	}
	if names, _ := s.listing(s.high.row.repo); names != nil && !names[s.high.name] {
		return false, fmt.Errorf("the listing of %s is incomplete: it lacks %s, which exists", s.high.row.repo, s.high.name)
	}
	s.highDigest = cmp.Or(highDigest, digest)
	if !s.high.ranked() {
		if s.high.built, err = s.mustCreated(build{at: address{s.high.row.repo, s.high.name}, digest: s.highDigest}); err != nil {
			return false, err
		}
	}
	s.floor = s.pin.built
	if s.floor.IsZero() && !s.Expired && (s.crossing() || !s.pin.ranked()) {
		var b build
		if b, err = s.build(s.pin); err == nil {
			s.floor, err = s.mustCreated(b)
		}
	}
	return err == nil, err
}

// mayFollowPin rules out, by its text alone, a ranked tag that is not newer than the pin.
func (s *span) mayFollowPin(t tag) bool {
	if !s.crossing() && s.pin.ranked() {
		return compareRank(t, s.pin) > 0
	}
	return t.built.IsZero() || t.built.After(s.floor)
}

// read returns a zero candidate for a tag that is outside the span.
func (s *span) read(t tag) (candidate, error) {
	b, err := s.build(t)
	pushedBeforePin := !b.pushed.IsZero() && !b.pushed.After(s.floor)
	if err != nil || b.digest == s.highDigest || pushedBeforePin || !slices.Contains(b.archs, s.query.Arch) {
		return candidate{}, err
	}
	if !t.ranked() {
		if t.built, err = s.mustCreated(b); err != nil {
			return candidate{}, err
		}
	}
	c := candidate{t, b}
	if !s.criteria.matches(t) || compareRank(t, s.high) >= 0 {
		return candidate{}, nil
	}
	if order, err := s.compareToPin(c); err != nil || order <= 0 {
		return candidate{}, err
	}
	return c, nil
}

// inOrder sorts builds, oldest first, and keeps of those that rank alike the one
// that Resolve would take.
func (s *span) inOrder(all []candidate) ([]candidate, error) {
	slices.SortStableFunc(all, func(a, b candidate) int {
		return cmp.Or(compareRank(a.tag, b.tag), s.criteria.compare(b.tag, a.tag))
	})
	var ordered []candidate
	for len(all) > 0 {
		tied := 1
		for tied < len(all) && s.criteria.compare(all[tied].tag, all[0].tag) == 0 {
			tied++
		}
		rank := all[0].tag
		best, err := s.breakTie(slices.Clone(all[:tied]))
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(ordered, func(c candidate) bool { return c.digest == best.digest }) {
			ordered = append(ordered, best)
		}
		for len(all) > 0 && compareRank(all[0].tag, rank) == 0 {
			all = all[1:]
		}
	}
	return ordered, nil
}
