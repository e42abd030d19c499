package bump

import (
	"slices"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/registry"
)

// Option is one image that a bump could move to.
type Option struct {
	Image  string
	Digest string
	Moves  []pin.Move // the whole change, with this image for the candidate
}

// maxOptions is months of nightlies, and seven probes.
const maxOptions = 128

// Options lists the images up to a failing move's candidate, from the builds
// between each pin and that image. Keys that move to it go together, and one
// whose pin is newer than an option stays where it is.
func Options(change pin.Change, failing pin.Move, between map[string][]registry.Build) (options []Option) {
	builds := between[failing.From]
	for _, build := range builds[max(len(builds)+1-maxOptions, 0):] {
		option := Option{Digest: build.Ref.Digest()}
		for _, move := range change.Moves {
			if move.Digest == failing.Digest {
				i := slices.IndexFunc(between[move.From], func(b registry.Build) bool { return b.Ref.Digest() == option.Digest })
				if i < 0 {
					continue
				}
				ref := between[move.From][i].Ref
				if old, _ := registry.ParseRef(move.To); old.Digest() == "" {
					ref = ref.WithDigest("")
				}
				move.To, move.Digest = ref.String(), option.Digest
			}
			if option.Moves = append(option.Moves, move); move.Key == failing.Key {
				option.Image = move.To
			}
		}
		options = append(options, option)
	}
	return append(options, Option{Image: failing.To, Digest: failing.Digest, Moves: change.Moves})
}

// Search bisects the images newer than a pin. The last is the candidate, which is bad.
type Search struct {
	Options []Option // oldest first
	Good    int      // the newest known to be good; -1 is the pin
	Bad     int      // the oldest known to be bad
	// Likely is the digest of the newest image that another family found good. It is
	// probed first, and not trusted: that family may not have run the failing point.
	Likely string `json:",omitempty"`
}

// NewSearch starts from what other families have found of the same images.
func NewSearch(options []Option, good, bad []string) Search {
	s := Search{Options: options, Good: -1, Bad: len(options) - 1}
	for i, option := range options[:s.Bad] {
		if slices.Contains(bad, option.Digest) {
			s.Bad = i
			break
		}
		if slices.Contains(good, option.Digest) {
			s.Likely = option.Digest
		}
	}
	return s
}

// Done reports whether the first bad image is known.
func (s Search) Done() bool { return s.Bad-s.Good <= 1 }

// Next returns the index to probe. It leans to the newer half, as a fault is mostly recent.
func (s Search) Next() int {
	for i := s.Good + 1; i < s.Bad; i++ {
		if s.Likely != "" && s.Options[i].Digest == s.Likely {
			return i
		}
	}
	return (s.Good + s.Bad + 1) / 2
}

// With returns the search after a probe of Next.
func (s Search) With(good bool) Search {
	if good {
		s.Good = s.Next()
	} else {
		s.Bad = s.Next()
	}
	return s
}

// Without returns the search without an image that cannot be tried, which is neither good nor bad.
func (s Search) Without(i int) Search {
	s.Options = slices.Delete(slices.Clone(s.Options), i, i+1)
	s.Bad--
	return s
}
