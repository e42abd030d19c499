package registry

import (
	"fmt"
	"time"
)

// build is what the registry holds under a tag.
type build struct {
	at     address // by tag
	digest string
	archs  []string
	// pushed is zero unless Docker Hub's API gave it. An image is built before it
	// is pushed, and that bound often settles a question without a pull.
	pushed time.Time
}

func (s *scan) build(t tag) (build, error) {
	at := address{t.row.repo, t.name}
	return s.builds.get(at, func() (build, error) {
		digest, err := s.digest(at.repo, at.id)
		if err != nil {
			return build{}, err
		}
		b := build{at: at, digest: digest}
		b.archs, b.pushed = s.askHub(at, digest)
		if b.archs != nil {
			return b, nil
		}
		images, err := s.images(address{at.repo, digest})
		b.archs = architectures(images)
		return b, b.unreadable(err)
	})
}

func (b build) unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read %s: %w", b.at, err)
}

// created returns when an image was built, or zero if it does not say. All
// runners go by one platform's time, which saves a pull and keeps their order the same.
func (s *scan) created(b build) (time.Time, error) {
	config, err := s.configFor(address{b.at.repo, b.digest}, "amd64")
	return config.created, b.unreadable(err)
}

// mustCreated is created for when a decision rests on the time.
func (s *scan) mustCreated(b build) (time.Time, error) {
	created, err := s.created(b)
	if err == nil && created.IsZero() {
		err = fmt.Errorf("cannot order the builds: %s states no real build time", b.at)
	}
	return created, err
}

// builtBy reports whether an image existed at a time. One that states no time did.
func (s *scan) builtBy(b build, at time.Time) (bool, error) {
	if !b.pushed.IsZero() && !b.pushed.After(at) {
		return true, nil
	}
	created, err := s.created(b)
	return !created.After(at), err
}

// roughDate dates a tag for people to read, as cheaply as it can. Zero is unknown.
func (s *scan) roughDate(t tag) (time.Time, error) {
	if !t.built.IsZero() {
		return t.built, nil
	}
	b, err := s.build(t)
	if err != nil || !b.pushed.IsZero() {
		return b.pushed, err
	}
	return s.created(b)
}
