package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/nightbump/nightbump/internal/lists"
)

// Real indexes hold a handful, and each may cost a request.
const maxPlatforms = 64

// manifest is an index or an image manifest, cut down to what discovery reads.
type manifest struct {
	Manifests []child
	Config    struct{ Digest string }
}

type child struct {
	Digest   string
	Platform platform
}

// platform has the field names of an index, an image config and Docker Hub's API alike.
type platform struct{ Architecture, OS string }

// runnable is false for Windows images, and for BuildKit's attestations, whose
// platform is unknown/unknown.
func (p platform) runnable() bool {
	return (p.OS == "linux" || p.OS == "") && p.Architecture != "" && p.Architecture != "unknown"
}

// digest asks by HEAD, which costs no pull.
func (s *scan) digest(repo repository, id string) (string, error) {
	at := address{repo, id}
	return s.digests.get(at, func() (string, error) {
		sess, err := s.session(repo)
		if err != nil {
			return "", fmt.Errorf("cannot look up %s: %w", at, err)
		}
		digest, err := s.head(sess, at)
		switch {
		case saysUnknown(err), errors.Is(err, ErrNotFound):
			return "", fmt.Errorf("%s: %w", at, ErrNotFound)
		case err != nil:
			return "", fmt.Errorf("cannot look up %s: %w", at, sess.explain(err))
		}
		return digest, nil
	})
}

// saysUnknown reports whether the registry itself, and no proxy before it, says that there is no such image.
func saysUnknown(err error) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	if !ok || refusal.StatusCode != http.StatusNotFound {
		return false
	}
	return slices.ContainsFunc(refusal.Errors, func(d transport.Diagnostic) bool {
		// NOT_FOUND is Harbor's word for both.
		return d.Code == transport.ManifestUnknownErrorCode || d.Code == transport.NameUnknownErrorCode || d.Code == "NOT_FOUND"
	})
}

// unlisted reports whether the repository's listing confirms that a tag is missing. No listing
// has digests, but for a plan it is enough that the registry answers, and a rescan then pulls nothing.
func (s *scan) unlisted(at address) bool {
	if validDigest(at.id) && !s.planning {
		return false
	}
	tags, err := s.listing(at.repo)
	return err == nil && !tags[at.id]
}

// isManifest keeps a page, or a part of a manifest, from getting a digest and being pinned.
func isManifest(content []byte) bool {
	var m struct{ SchemaVersion int }
	return json.Unmarshal(content, &m) == nil && m.SchemaVersion > 0
}

func (s *scan) head(sess *session, at address) (string, error) {
	var ref name.Reference = sess.name.Tag(at.id)
	if validDigest(at.id) {
		ref = sess.name.Digest(at.id)
	}
	head, err := sess.puller.Head(s.ctx, ref)
	if err == nil && validDigest(head.Digest.String()) {
		return head.Digest.String(), nil
	}
	_, undelivered := errors.AsType[*deliveryError](err)
	missing := status(err) == http.StatusNotFound
	if undelivered || status(err) != 0 && status(err) != http.StatusMethodNotAllowed && !missing {
		return "", err
	}
	if missing && s.unlisted(at) { // which costs no pull
		return "", ErrNotFound
	}
	// HEAD is of no use: its digest header is optional, and its 404 does not say whose it is.
	got, err := sess.puller.Get(s.ctx, ref)
	switch {
	case err != nil:
		return "", err
	case !isManifest(got.Manifest):
		return "", errors.New("the reply is no manifest")
	}
	s.cache.write(got.Manifest)
	return digestOf(got.Manifest), nil
}

// document decodes the content with a digest, from the cache or by download,
// which verifies it. A part that is missing is not ErrNotFound: the image is
// broken rather than gone.
func (s *scan) document(at address, download func(*session, name.Digest) ([]byte, error), into any) error {
	content, cached := s.cache.read(at.id)
	if !cached {
		if !validDigest(at.id) {
			return fmt.Errorf("an image of %s has a part without a SHA-256 digest", at.repo)
		}
		sess, err := s.session(at.repo)
		if err != nil {
			return err
		}
		if content, err = download(sess, sess.name.Digest(at.id)); err != nil {
			return sess.explain(err)
		}
		s.cache.write(content)
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fmt.Errorf("%s is malformed: %s", at, oneLine(err.Error()))
	}
	return nil
}

func (s *scan) manifest(at address) (manifest, error) {
	return s.manifests.get(at, func() (m manifest, err error) {
		err = s.document(at, func(sess *session, digest name.Digest) ([]byte, error) {
			got, err := sess.puller.Get(s.ctx, digest)
			if err != nil {
				return nil, err
			}
			return got.Manifest, nil
		}, &m)
		if len(m.Manifests) > maxPlatforms {
			return manifest{}, fmt.Errorf("%s is over the limit of %d platforms", at, maxPlatforms)
		}
		return m, err
	})
}

// config reads the config of the image manifest at an address.
func (s *scan) config(at address) (imageConfig, error) {
	return s.configs.get(at, func() (imageConfig, error) {
		m, err := s.manifest(at)
		if err != nil {
			return imageConfig{}, err
		}
		var file configFile
		err = s.document(address{at.repo, m.Config.Digest}, func(sess *session, digest name.Digest) ([]byte, error) {
			blob, err := sess.puller.Layer(s.ctx, digest)
			if err != nil {
				return nil, err
			}
			content, err := blob.Compressed()
			if err != nil {
				return nil, err
			}
			defer func() { _ = content.Close() }()
			return io.ReadAll(content)
		}, &file)
		return file.summary(), err
	})
}

// images returns the runnable images under a digest, which names an index or one image.
func (s *scan) images(at address) ([]child, error) {
	m, err := s.manifest(at)
	if err != nil {
		return nil, err
	}
	children := m.Manifests
	if children == nil {
		children = []child{{Digest: at.id}}
	}
	var images []child
	for _, image := range children {
		if image.Platform == (platform{}) {
			config, err := s.config(address{at.repo, image.Digest})
			if err != nil {
				return nil, err
			}
			image.Platform = config.platform
		}
		if image.Platform.runnable() {
			images = append(images, image)
		}
	}
	return images, nil
}

// configFor reads the config of the image for arch or, lacking one, of the first.
func (s *scan) configFor(at address, arch string) (imageConfig, error) {
	images, err := s.images(at)
	if err != nil || len(images) == 0 {
		return imageConfig{}, err
	}
	i := slices.IndexFunc(images, func(image child) bool { return image.Platform.Architecture == arch })
	return s.config(address{at.repo, images[max(i, 0)].Digest})
}

func architectures(images []child) []string {
	var archs []string
	for _, image := range images {
		if image.Platform.runnable() {
			archs = append(archs, image.Platform.Architecture)
		}
	}
	return lists.SortedSet(archs)
}
