package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"
)

// Query asks for the successor of one pin.
type Query struct {
	Pin     Ref
	Arch    string        // of the runner; the default is "amd64"
	Channel Channel       // the default is Same
	MinAge  time.Duration // passes over builds younger than this
	// MaxCUDA and MaxROCm are the highest that the runner's driver supports, such
	// as "12.8". Builds that state a higher one are passed over; "" is no limit.
	MaxCUDA, MaxROCm string
}

// Resolution is the answer to a Query.
type Resolution struct {
	// Successor is spelled as the pin is, and has the index digest. It is nil
	// when the pin should stay, and with Err.
	Successor *Ref
	Reason    string // why, for people to read
	Custom    bool   // the pin is on no line, so it never moves
	Engine    string
	Expired   bool // the registry has deleted the pin
	// PinBuilt and SuccessorBuilt are good to about a day, and zero when unknown.
	PinBuilt, SuccessorBuilt time.Time
	Warnings                 []Warning
	// Err says why too little is known to answer.
	Err error
}

// Resolve answers all queries from one look at the registries, ignoring images
// built after now. It yields each query's index and answer as they become known.
func (c *Client) Resolve(ctx context.Context, now time.Time, queries []Query) iter.Seq2[int, Resolution] {
	return func(yield func(int, Resolution) bool) {
		askers := map[Query][]int{}
		for i, q := range queries {
			askers[q] = append(askers[q], i)
		}
		type answer struct {
			Resolution
			askers []int
		}
		answers := make(chan answer, len(askers))
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer c.cache.trim(maxCacheEntries)
		defer running.Wait()
		defer cancel()

		// Only requests are limited, by host, so that a slow host holds up no other.
		s := c.newScan(ctx)
		s.planning = true
		for q, indexes := range askers {
			running.Go(func() { answers <- answer{s.resolve(q, now), indexes} })
		}
		for range askers {
			a := <-answers
			for _, i := range a.askers {
				if !yield(i, a.Resolution) {
					return
				}
			}
		}
	}
}

// search is the work on one query whose pin is on a line.
type search struct {
	*scan
	Resolution
	query    Query
	now      time.Time
	pin      tag
	criteria criteria
}

func (s *scan) resolve(q Query, now time.Time) Resolution {
	q.Arch, q.Channel = cmp.Or(q.Arch, "amd64"), cmp.Or(q.Channel, Same)
	if err := oneOf("channel", q.Channel, Same, Nightly, Release); err != nil {
		return Resolution{Err: err}
	}
	if err := q.checkDriverLimits(); err != nil {
		return Resolution{Err: err}
	}
	pin, known := s.linesFor(q.Pin).classify(q.Pin)
	if !known {
		return s.resolveCustom(q.Pin)
	}
	if q.Channel == Same {
		q.Channel = pin.row.Channel
	}
	r := &search{scan: s, query: q, now: now, pin: pin, criteria: pin.criteria(q.Channel)}
	r.Engine = pin.row.Engine
	r.Err = r.run()
	return r.Resolution
}

// resolveCustom only looks at the pin's health. The answer, to stay, holds
// whatever the registry says, so a private image is no error.
func (s *scan) resolveCustom(pin Ref) Resolution {
	about := s.linesFor(pin).about(pin.repository())
	r := Resolution{Custom: true, Engine: about.Engine, Reason: "a custom or floating tag is left alone"}
	switch {
	case pin.tag == "":
		r.Reason = "a digest without a tag is left alone"
	case about.Repository == "":
		r.Reason = "a repository with no tag line is left alone"
	}
	if err := s.checkPin(pin, &r); err != nil {
		r.warn(Unchecked, "%v", err)
	}
	return r
}

func (r *search) run() error {
	if err := r.checkPin(r.query.Pin, &r.Resolution); err != nil {
		return err
	}
	rows := r.linesFor(r.query.Pin).follow(r.pin.row, r.query.Channel)
	if len(rows) == 0 {
		r.Reason = fmt.Sprintf("%s has no %s line", r.pin.row.Product, r.query.Channel)
		return nil
	}
	// The pin's date is wanted only at the end, but need not wait for it.
	var dating sync.WaitGroup
	defer dating.Wait()
	if !r.Expired {
		dating.Go(func() { _, _ = r.roughDate(r.pin) })
	}

	f, err := r.field(r.criteria, rows)
	if err = cmp.Or(err, r.checkListings(rows)); err != nil {
		return err
	}
	best, err := r.choose(f)
	if err != nil {
		return err
	}
	if best != nil {
		successor := r.query.Pin.withTag(best.row.repo, best.name).WithDigest(best.digest)
		r.Successor, r.SuccessorBuilt = &successor, r.date(best.tag)
	}
	r.PinBuilt = r.pin.built
	if !r.Expired {
		r.PinBuilt = r.date(r.pin)
	}
	r.warnOfPruning()
	r.warnOfEnd(f)
	return nil
}

// checkListings catches a listing that ends early without saying so: it lacks a
// pin that the registry still serves.
func (r *search) checkListings(rows table) error {
	for _, row := range rows {
		if row.repo != r.pin.row.repo || r.Expired {
			continue
		}
		if names, _ := r.listing(row.repo); names != nil && !names[r.pin.name] {
			return fmt.Errorf("the listing of %s is incomplete: it lacks %s, which exists", row.repo, r.pin.name)
		}
	}
	return nil
}

// date is only for display, so a failure to read it does not undo the answer.
func (r *search) date(t tag) time.Time {
	date, err := r.roughDate(t)
	if err != nil {
		r.warn(Unchecked, "%v", err)
	}
	return date
}

// choose returns the successor, or nil, and sets the reason either way.
func (r *search) choose(f field) (*candidate, error) {
	tied, passed, err := r.top(f)
	if err != nil {
		return nil, err
	}
	kind := string(r.query.Channel)
	if r.pin.flavour != "" {
		kind = fmt.Sprintf("%s %s", r.pin.flavour, kind)
	}
	r.Reason = "no newer " + kind + passed.String()
	if len(tied) == 0 {
		return nil, nil
	}
	order, err := r.compareToPin(tied[0])
	switch {
	case err != nil:
		return nil, err
	case order <= 0 && (r.crossing() || r.undatable()):
		r.Reason = fmt.Sprintf("the newest %s, %s, is not newer than the pin%s", kind, tied[0].name, passed)
		return nil, nil
	case order == 0 && !r.pin.ranked():
		return nil, r.checkNoRival(tied)
	case order <= 0:
		return nil, nil
	}
	best, err := r.breakTie(tied)
	if err != nil {
		return nil, err
	}
	if best.flavour != r.pin.flavour {
		kind += fmt.Sprintf(" (%s is now the default)", best.row.DefaultFlavour)
	}
	r.Reason = "the newest " + kind + passed.String()
	// A pruned nightly is older than those that are left, but a release may have been withdrawn.
	if r.undatable() && (r.crossing() || r.pin.row.Channel == Release) {
		r.warn(MayBeOlder, "the deleted pin cannot be dated, so %s may be older than it", best.name)
	}
	return &best, nil
}

func (r *search) crossing() bool { return r.query.Channel != r.pin.row.Channel }

// undatable reports whether the move rests on the build time of a pin that is gone.
func (r *search) undatable() bool {
	return r.Expired && r.pin.built.IsZero() && (r.crossing() || !r.pin.ranked())
}

// checkNoRival refuses to call a pin the newest when another build has its very time.
func (r *search) checkNoRival(tied []candidate) error {
	b, err := r.build(r.pin)
	for _, c := range tied {
		if err == nil && !sameBuild(c, candidate{r.pin, b}) {
			err = unordered(r.pin, c.tag)
		}
	}
	return err
}

// compareToPin is positive when the candidate is newer.
func (r *search) compareToPin(c candidate) (int, error) {
	pin := r.pin
	if !r.crossing() && pin.ranked() {
		return compareRank(c.tag, pin), nil
	}
	// A nightly's version is that of the last release before it.
	if r.crossing() && c.row.Channel == Release && c.version.known() && c.version.compare(pin.version) <= 0 {
		return -1, nil
	}
	if r.undatable() {
		if c.statesLowerVersion(pin) {
			return -1, nil
		}
		return 1, nil
	}
	var err error
	if c.built.IsZero() {
		if c.built, err = r.mustCreated(c.build); err != nil {
			return 0, err
		}
	}
	if pin.built.IsZero() {
		b, err := r.build(pin)
		if err != nil {
			return 0, err
		}
		if !b.pushed.IsZero() && c.built.After(b.pushed) {
			return 1, nil
		}
		if pin.built, err = r.mustCreated(b); err != nil {
			return 0, err
		}
	}
	if r.crossing() {
		return c.built.Compare(pin.built), nil
	}
	return compareRank(c.tag, pin), nil
}

func isGone(err error) bool { return errors.Is(err, ErrNotFound) }
