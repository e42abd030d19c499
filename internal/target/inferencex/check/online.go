package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/registry"
)

// Online asks the registries about each new image: that its tag exists, that
// its digest is that tag's, and that it is built for the key's runner. With an
// error, which means a registry gave no answer, come the other images' findings.
func Online(ctx context.Context, b Bump, client *registry.Client) ([]Finding, error) {
	r, err := newReview(b)
	if err != nil {
		return nil, err
	}
	var failures []error
	asked := map[[2]string]bool{}
	for _, m := range r.moves {
		ref, err := registry.ParseRef(m.Image)
		if question := [2]string{m.Image, m.Arch}; err == nil && !asked[question] { // Offline reports a malformed image
			asked[question] = true
			if err := r.checkPublished(ctx, client, m, ref); err != nil {
				failures = append(failures, fmt.Errorf("could not check %s: %w", m.Image, err))
			}
		}
	}
	return r.findings, errors.Join(failures...)
}

func (r *review) checkPublished(ctx context.Context, client *registry.Client, m move, ref registry.Ref) error {
	at := placeOf(m.Pin)
	missing := func(err error) error {
		if !errors.Is(err, registry.ErrNotFound) {
			return err
		}
		r.fail(at, m.Image+" does not exist in its registry", "correct the tag; a nightly may have been deleted since")
		return nil
	}
	if ref.Tag() != "" {
		digest, err := client.Digest(ctx, m.Image)
		if err != nil {
			return missing(err)
		}
		if ref.Digest() != "" && ref.Digest() != digest {
			r.fail(at, fmt.Sprintf("the digest does not match: the tag %s names %s", ref.Tag(), digest), "write "+ref.WithDigest(digest).String())
			return nil
		}
	}
	image, err := client.Inspect(ctx, m.Image, m.Arch)
	if len(image.Archs) > 0 && !slices.Contains(image.Archs, m.Arch) {
		r.fail(at, fmt.Sprintf("%s is built for %s, but %s runs on %s, which is %s",
			m.Image, strings.Join(image.Archs, " and "), m.Key, m.Runner, m.Arch), "choose a tag that is built for "+m.Arch)
		return nil
	}
	return missing(err)
}
