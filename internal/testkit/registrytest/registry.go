// Package registrytest is a read-only OCI registry for tests. It counts requests,
// and holds thousands of images at no cost, since they have no layers.
package registrytest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

const (
	indexType    = "application/vnd.oci.image.index.v1+json"
	manifestType = "application/vnd.oci.image.manifest.v1+json"
	configType   = "application/vnd.oci.image.config.v1+json"
)

// Image is one tag. Tags that differ only in name share a digest.
type Image struct {
	Tag     string
	Created time.Time
	Arch    []string // the default is amd64 and arm64
	Env     []string
	Labels  map[string]string
	History []string
}

func (i Image) archs() []string {
	if i.Arch == nil {
		return []string{"amd64", "arm64"}
	}
	return i.Arch
}

// Counts are the requests served, by kind.
type Counts struct{ Listings, Heads, Manifests, Blobs int }

// Registry serves repositories by path, whatever the host.
type Registry struct {
	PageSize int // caps a page of tags; 0 is no cap

	mu        sync.Mutex
	tags      map[string]map[string]string // repository, tag, digest
	sorted    map[string][]string          // tags, by repository, once listed
	documents map[string]document
	counts    Counts
}

type document struct {
	mediaType string
	content   []byte
}

// New returns an empty registry.
func New() *Registry {
	return &Registry{tags: map[string]map[string]string{}, sorted: map[string][]string{}, documents: map[string]document{}}
}

// Add publishes images, each an index with an attestation as BuildKit makes them.
func (r *Registry) Add(repo string, images ...Image) *Registry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tags[repo] == nil {
		r.tags[repo] = map[string]string{}
	}
	delete(r.sorted, repo)
	for _, image := range images {
		r.tags[repo][image.Tag] = r.build(repo, image)
	}
	return r
}

type object = map[string]any

func (r *Registry) build(repo string, image Image) string {
	var history []object
	for _, step := range image.History {
		history = append(history, object{"created_by": step})
	}
	child := func(arch, os string, config object) object {
		config["architecture"], config["os"] = arch, os
		descriptor := r.put(manifestType, object{"schemaVersion": 2, "config": r.put(configType, config)})
		descriptor["platform"] = object{"architecture": arch, "os": os}
		return descriptor
	}
	children := []object{child("unknown", "unknown", object{})}
	for _, arch := range image.archs() {
		children = append(children, child(arch, "linux", object{
			"created": image.Created, "comment": repo, "history": history,
			"config": object{"Env": image.Env, "Labels": image.Labels},
		}))
	}
	return r.put(indexType, object{"schemaVersion": 2, "manifests": children})["digest"].(string)
}

func (r *Registry) put(mediaType string, value object) object {
	content, _ := json.Marshal(value) // plain maps, strings and times
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(content))
	r.documents[digest] = document{mediaType, content}
	return object{"mediaType": mediaType, "digest": digest, "size": len(content)}
}

// Digest returns the index digest of a tag, or "".
func (r *Registry) Digest(repo, tag string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tags[repo][tag]
}

// TakeCounts returns the requests since it was last called.
func (r *Registry) TakeCounts() Counts {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := r.counts
	r.counts = Counts{}
	return counts
}

// Start serves on loopback until the test ends, and returns the URL.
func (r *Registry) Start(tb testing.TB) string {
	server := httptest.NewServer(r)
	tb.Cleanup(server.Close)
	return server.URL
}

var route = regexp.MustCompile(`^/v2/(.+)/(tags|manifests|blobs)/([^/]+)$`)

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	match := route.FindStringSubmatch(req.URL.Path)
	if match == nil {
		if req.URL.Path != "/v2/" {
			http.NotFound(w, req)
		}
		return
	}
	repo, kind, id := match[1], match[2], match[3]
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case kind == "tags":
		r.counts.Listings++
	case kind == "blobs":
		r.counts.Blobs++
	case req.Method == http.MethodHead:
		r.counts.Heads++
	default:
		r.counts.Manifests++
	}
	tags, hasRepo := r.tags[repo]
	if digest, ok := tags[id]; ok {
		id = digest
	}
	doc, hasDocument := r.documents[id]
	switch {
	case hasRepo && kind == "tags":
		if r.sorted[repo] == nil {
			r.sorted[repo] = slices.Sorted(maps.Keys(tags))
		}
		r.list(w, req.URL, r.sorted[repo])
	case hasRepo && hasDocument:
		w.Header().Set("Content-Type", doc.mediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(doc.content)))
		w.Header().Set("Docker-Content-Digest", id)
		if req.Method != http.MethodHead {
			_, _ = w.Write(doc.content)
		}
	default:
		unknown(w, "MANIFEST_UNKNOWN")
	}
}

func (r *Registry) list(w http.ResponseWriter, at *url.URL, tags []string) {
	start, found := slices.BinarySearch(tags, at.Query().Get("last"))
	if found {
		start++
	}
	tags = tags[start:]
	size, err := strconv.Atoi(at.Query().Get("n"))
	if r.PageSize > 0 {
		size, err = r.PageSize, nil
	}
	if err == nil && size > 0 && size < len(tags) {
		tags = tags[:size]
		next := url.Values{"n": {strconv.Itoa(size)}, "last": {tags[size-1]}}
		w.Header().Set("Link", fmt.Sprintf(`<%s?%s>; rel="next"`, at.Path, next.Encode()))
	}
	_ = json.NewEncoder(w).Encode(object{"tags": tags})
}

// unknown answers 404 as a registry words it.
func unknown(w http.ResponseWriter, code string) {
	w.WriteHeader(http.StatusNotFound)
	_, _ = w.Write([]byte(`{"errors": [{"code": "` + code + `"}]}`)) // the client may have gone
}
