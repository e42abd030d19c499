package registry

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

// hub reads one repository in Docker Hub's own API, which tells a tag's
// architectures and push time without spending the pull allowance. It only
// saves pulls: tags and digests always come from the registry, so the API's cap
// on anonymous paging cannot hide a tag, and any failure falls back to pulling.
type hub struct {
	client *http.Client
	url    string
	recent []hubTag
	failed atomic.Bool
}

type hubTag struct {
	Name   string
	Digest string
	Pushed time.Time `json:"tag_last_pushed"`
	Images []platform
}

func (s *scan) hub(repo repository) *hub {
	return s.hubs.must(repo, func() *hub {
		namespace, name, _ := strings.Cut(repo.path, "/")
		h := &hub{
			client: &http.Client{Transport: &retryTransport{client: s.Client}},
			url:    "https://hub.docker.com/v2/namespaces/" + namespace + "/repositories/" + name + "/tags",
		}
		// One page, newest first, holds most candidates. Older tags are asked for singly.
		var page struct{ Results []hubTag }
		_, err := getJSON(s.ctx, h.client, h.url+"?page_size=100&ordering=last_updated", &page)
		h.recent = page.Results
		h.failed.Store(err != nil)
		return h
	})
}

// askHub returns no architectures when the API cannot vouch for the tag at this digest.
func (s *scan) askHub(at address, digest string) (archs []string, pushed time.Time) {
	if s.mirror != nil || at.repo.host != dockerHub {
		return nil, time.Time{}
	}
	h := s.hub(at.repo)
	var t hubTag
	if i := slices.IndexFunc(h.recent, func(t hubTag) bool { return t.Name == at.id }); i >= 0 {
		t = h.recent[i]
	} else if !h.failed.Load() {
		if _, err := getJSON(s.ctx, h.client, h.url+"/"+at.id, &t); err != nil && status(err) != http.StatusNotFound {
			h.failed.Store(true)
		}
	}
	if t.Name != at.id || t.Digest != "" && t.Digest != digest {
		return nil, time.Time{}
	}
	images := lists.Map(t.Images, func(p platform) child { return child{Platform: p} })
	return architectures(images), plausibleTime(t.Pushed)
}
