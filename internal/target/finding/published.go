package finding

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/registry"
)

// Unpublished asks the registries about each pin's image: that its tag exists,
// that its digest is that tag's, and that the pin's machine can run it. With an
// error, which means that a registry gave no answer, come the other images' findings.
func Unpublished(ctx context.Context, client *registry.Client, pins []pin.Pin) ([]Finding, error) {
	var findings []Finding
	var failures []error
	asked := map[[4]string]bool{}
	for _, p := range pins {
		ref, err := registry.ParseRef(p.Image)
		question := [4]string{p.Image, p.Arch, p.MaxCUDA, p.MaxROCm}
		if err != nil || asked[question] { // the offline checks report a malformed image
			continue
		}
		asked[question] = true
		message, fix, err := fault(ctx, client, p, ref)
		switch {
		case errors.Is(err, registry.ErrNotFound):
			findings = append(findings, Error(p.File, p.Line, p.Image+" does not exist in its registry",
				"correct the tag; a nightly may have been deleted since"))
		case err != nil:
			failures = append(failures, fmt.Errorf("could not check %s: %w", p.Image, err))
		case message != "":
			findings = append(findings, Error(p.File, p.Line, message, fix))
		}
	}
	return findings, errors.Join(failures...)
}

// fault says what is wrong with a pin's published image, or returns "".
func fault(ctx context.Context, client *registry.Client, p pin.Pin, ref registry.Ref) (message, fix string, err error) {
	if ref.Tag() != "" {
		digest, err := client.Digest(ctx, p.Image)
		if err != nil {
			return "", "", err
		}
		if ref.Digest() != "" && ref.Digest() != digest {
			message = fmt.Sprintf("the digest does not match: the tag %s names %s", ref.Tag(), digest)
			return message, "write " + ref.WithDigest(digest).String(), nil
		}
	}
	image, err := client.Inspect(ctx, p.Image, p.Arch)
	if len(image.Archs) > 0 && !slices.Contains(image.Archs, p.Arch) {
		machine := p.Arch
		if p.Runner != "" {
			machine = p.Runner + ", which is " + p.Arch
		}
		message = fmt.Sprintf("%s is built for %s, but %s runs on %s",
			p.Image, strings.Join(image.Archs, " and "), p.Key, machine)
		return message, "choose a tag that is built for " + p.Arch, nil
	}
	if why := image.Exceeds(p.MaxCUDA, p.MaxROCm); why != "" && err == nil {
		return p.Image + " " + why, "choose a build that the driver can run, or upgrade the driver first", nil
	}
	return "", "", err
}
