package check

import (
	"context"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/finding"
	"github.com/nightbump/nightbump/registry"
)

// Online asks the registries about each new image: that its tag exists, that
// its digest is that tag's, and that it is built for the key's runner. With an
// error, which means a registry gave no answer, come the other images' findings.
func Online(ctx context.Context, b Bump, client *registry.Client) ([]finding.Finding, error) {
	r, err := newReview(b)
	if err != nil {
		return nil, err
	}
	pins := make([]pin.Pin, len(r.moves))
	for i, m := range r.moves {
		pins[i] = m.Pin
	}
	return finding.Unpublished(ctx, client, pins)
}
