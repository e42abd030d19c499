package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nightbump/nightbump/internal/lists"
)

const (
	day = 24 * time.Hour

	// Each tag without a date costs requests to order.
	maxUndated = 1000
	// A tag's date may be in a time zone ahead of UTC, but is never further ahead of its build.
	dateSlack = 2 * day
)

// field is the tags that meet a pin's criteria, as far as their text tells.
type field struct {
	ranked  []*tag // best first; shared, since a line can have thousands
	undated []tag  // only their images can place them
	beyond  []tag  // of other flavours, that may have outlived this one; newest first
}

func (s *scan) field(w criteria, rows table) (field, error) {
	return s.fields.get(w, func() (field, error) {
		var listed []*tag
		for _, r := range rows {
			tags, err := s.tags(r)
			if err != nil {
				return field{}, err
			}
			listed = append(listed, tags...)
		}
		f := w.survey(listed)
		if len(f.undated) > maxUndated {
			return field{}, fmt.Errorf("%s has over %d tags that only their build times can order; add a date group to its tag line",
				rows[0].repo, maxUndated)
		}
		return f, nil
	})
}

func (w criteria) survey(listed []*tag) field {
	var f field
	built := map[string]bool{} // the commits that the flavour has
	var others []*tag
	for _, t := range listed {
		switch {
		case !w.admits(*t):
		case !w.matches(*t):
			others = append(others, t)
		case t.ranked():
			f.ranked = append(f.ranked, t)
		default:
			f.undated = append(f.undated, *t)
			built[t.commit] = t.commit != ""
		}
	}
	byName := func(a, b tag) int { return strings.Compare(a.name, b.name) }
	slices.SortFunc(f.undated, byName)
	slices.SortFunc(f.ranked, func(a, b *tag) int { return cmp.Or(w.compare(*b, *a), byName(*a, *b)) })
	for _, t := range others {
		if !built[t.commit] && (f.ranked == nil || showsFlavourEnded(*t, *f.ranked[0])) {
			f.beyond = append(f.beyond, *t)
		}
	}
	slices.SortFunc(f.beyond, func(a, b tag) int { return cmp.Or(compareRank(b, a), byName(a, b)) })
	return f
}

// candidate is a tag and its image.
type candidate struct {
	tag
	build
}

// passedOver is the best tag that could not be taken, if any, and why.
type passedOver struct {
	tag tag
	why string
}

func (p passedOver) String() string {
	if p.why == "" {
		return ""
	}
	return "; " + p.tag.name + " " + p.why
}

// top returns the best usable candidates: several if they tie. It reads only as
// many images as it takes to be sure.
func (r *search) top(f field) ([]candidate, passedOver, error) {
	var ranked, undated walk
	var group errgroup.Group
	group.Go(func() error { return r.walkRanked(f.ranked, &ranked) })
	err := r.walkUndated(f.undated, &undated)
	if err = cmp.Or(group.Wait(), err); err != nil {
		return nil, passedOver{}, err
	}
	usable := slices.Concat(ranked.usable, undated.usable)
	slices.SortStableFunc(usable, func(a, b candidate) int { return r.criteria.compare(b.tag, a.tag) })
	tied := slices.DeleteFunc(slices.Clone(usable), func(c candidate) bool { return r.criteria.compare(c.tag, usable[0].tag) != 0 })

	var best passedOver
	for _, p := range slices.Concat(ranked.passed, undated.passed) {
		beatsTop := len(tied) == 0 || compareRank(p.tag, tied[0].tag) > 0
		if beatsTop && (best.why == "" || compareRank(p.tag, best.tag) > 0) {
			best = p
		}
	}
	return tied, best, nil
}

// walk is the outcome of looking at some tags' images.
type walk struct {
	usable []candidate
	passed []passedOver
}

// walkRanked goes down from the top until a tag is usable, and takes those that tie with it.
func (r *search) walkRanked(tags []*tag, w *walk) error {
	for _, listed := range tags {
		t := *listed
		if len(w.usable) > 0 && r.criteria.compare(t, w.usable[0].tag) < 0 ||
			!r.crossing() && r.pin.ranked() && compareRank(t, r.pin) <= 0 {
			break
		}
		if t.built.After(r.now.Add(dateSlack)) {
			continue
		}
		b, err := r.build(t)
		if isGone(err) {
			w.passed = append(w.passed, passedOver{t, "is listed but gone"})
			continue
		}
		if err == nil {
			err = r.consider(candidate{t, b}, w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// walkUndated reads the build times of all tags, except those pushed before a
// usable one was even built.
func (r *search) walkUndated(tags []tag, w *walk) error {
	all, err := readAll(tags, func(t tag) (candidate, error) {
		b, err := r.build(t)
		if err == nil && b.pushed.IsZero() {
			_, err = r.created(b)
		}
		return candidate{t, b}, err
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return b.pushed.Compare(a.pushed) })

	var newest time.Time
	for _, c := range all {
		if !c.pushed.IsZero() && c.pushed.Before(newest) {
			continue
		}
		var err error
		c.built, err = r.created(c.build)
		if err == nil && slices.Contains(c.archs, r.query.Arch) {
			c.built, err = r.mustCreated(c.build)
		}
		if err == nil && r.criteria.matches(c.tag) {
			err = r.consider(c, w)
		}
		if err != nil {
			return err
		}
		if n := len(w.usable); n > 0 && w.usable[n-1].built.After(newest) {
			newest = w.usable[n-1].built
		}
	}
	return nil
}

// readAll reads tags side by side. It leaves out those for which read finds no digest, such as pruned ones.
func readAll(tags []tag, read func(tag) (candidate, error)) ([]candidate, error) {
	all := make([]candidate, len(tags))
	errs := make([]error, len(tags))
	var group errgroup.Group
	group.SetLimit(maxInFlight)
	for i, t := range tags {
		group.Go(func() error {
			all[i], errs[i] = read(t)
			return nil
		})
	}
	_ = group.Wait() // the first error by name is reported, so that reruns agree
	if err, failed := lists.Find(errs, func(err error) bool { return err != nil && !isGone(err) }); failed {
		return nil, err
	}
	return slices.DeleteFunc(all, func(c candidate) bool { return c.digest == "" }), nil
}

// consider files a candidate as usable or passed over. One built after now is neither.
func (r *search) consider(c candidate, w *walk) error {
	if exists, err := r.builtBy(c.build, r.now); err != nil || !exists {
		return err
	}
	if !slices.Contains(c.archs, r.query.Arch) {
		w.passed = append(w.passed, passedOver{c.tag, "has no " + r.query.Arch + " image"})
		return nil
	}
	why, err := r.beyondDriver(c)
	if err != nil {
		return err
	}
	if why != "" {
		w.passed = append(w.passed, passedOver{c.tag, why})
		return nil
	}
	aged, err := r.oldEnough(c)
	if aged {
		w.usable = append(w.usable, c)
	} else {
		w.passed = append(w.passed, passedOver{c.tag, "is under the minimum age"})
	}
	return err
}

func (r *search) oldEnough(c candidate) (bool, error) {
	cutoff := r.now.Add(-r.query.MinAge)
	if r.query.MinAge <= 0 || !c.pushed.IsZero() && !c.pushed.After(cutoff) {
		return true, nil
	}
	created, err := r.created(c.build)
	created = cmp.Or(created, c.built)
	if err == nil && created.IsZero() {
		err = fmt.Errorf("cannot apply the minimum age: %s states no real build time", c.at)
	}
	return !created.After(cutoff), err
}

// breakTie takes the latest build of those that rank alike.
func (r *search) breakTie(tied []candidate) (candidate, error) {
	if !slices.ContainsFunc(tied, func(c candidate) bool { return !sameBuild(c, tied[0]) }) {
		return tied[0], nil
	}
	for i := range tied {
		var err error
		if tied[i].built, err = r.mustCreated(tied[i].build); err != nil {
			return candidate{}, err
		}
	}
	best := slices.MaxFunc(tied, func(a, b candidate) int { return a.built.Compare(b.built) })
	for _, c := range tied {
		if c.built.Equal(best.built) && !sameBuild(c, best) {
			return candidate{}, unordered(best.tag, c.tag)
		}
	}
	return best, nil
}

// sameBuild reports whether two tags are aliases. Tags that name different
// commits are not, whatever their digests: one of them is wrong.
func sameBuild(a, b candidate) bool {
	return a.digest == b.digest && (strings.HasPrefix(a.commit, b.commit) || strings.HasPrefix(b.commit, a.commit))
}

func unordered(a, b tag) error {
	return fmt.Errorf("cannot order the builds: %s and %s state the same build time", a, b.name)
}
