package hub

import (
	"archive/zip"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

const (
	retention = 90 * 24 * time.Hour
	linkLife  = time.Minute
)

// Upload is an artifact's name and files.
type Upload struct {
	Name  string
	Files map[string][]byte
}

type artifact struct {
	Upload
	id               int64
	run              *run
	archive          []byte
	created, expires time.Time
}

func (f *artifact) expired() bool { return !time.Now().Before(f.expires) }

func (a *Attempt) upload(u Upload) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(u.Files)) {
		if file, err := w.Create(name); err == nil {
			_, _ = file.Write(u.Files[name]) // memory takes every write
		}
	}
	_ = w.Close()
	now := time.Now()
	a.run.artifacts = append(a.run.artifacts, &artifact{
		Upload: u, id: a.hub.nextID(), run: a.run, archive: archive.Bytes(), created: now, expires: now.Add(retention),
	})
}

// Download returns the run's newest artifact of each name with a prefix, by name.
func (a *Attempt) Download(prefix string) []Upload {
	newest := map[string]Upload{}
	a.hub.locked(func() {
		for _, f := range a.run.artifacts {
			if strings.HasPrefix(f.Name, prefix) && !f.expired() {
				newest[f.Name] = f.Upload
			}
		}
	})
	return slices.SortedFunc(maps.Values(newest), func(a, b Upload) int { return strings.Compare(a.Name, b.Name) })
}

// ExpireArtifacts ends the retention of a run's artifacts. They stay listed.
func (h *Hub) ExpireArtifacts(runID int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.runs {
		if r.id == runID {
			for _, f := range r.artifacts {
				f.expires = time.Now()
			}
		}
	}
}

func (v view) artifact(f *artifact) object {
	self := v.api("/actions/artifacts/%d", f.id)
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(f.archive))
	if v.hub.traps.NoArtifactDigests {
		digest = ""
	}
	return object{
		"id": f.id, "node_id": nodeID("ART", f.id), "name": f.Name, "url": self, "archive_download_url": self + "/zip",
		"size_in_bytes": len(f.archive), "digest": orNull(digest), "expired": f.expired(),
		"created_at": v.stamp(f.created), "updated_at": v.stamp(f.created), "expires_at": v.stamp(f.expires),
		"workflow_run": object{"id": f.run.id, "head_branch": f.run.branch, "head_sha": f.run.commit.SHA},
	}
}

func (h *Hub) listArtifacts(c *call, a *Attempt) (any, error) {
	artifacts := slices.DeleteFunc(slices.Clone(a.run.artifacts), func(f *artifact) bool {
		return c.query("name") != "" && c.query("name") != f.Name
	})
	if c.query("direction") != "asc" {
		slices.Reverse(artifacts)
	}
	return object{"total_count": len(artifacts), "artifacts": lists.Map(page(c, artifacts), c.artifact)}, nil
}

func (h *Hub) findArtifact(id int64) *artifact {
	all := lists.FlatMap(h.runs, func(r *run) []*artifact { return r.artifacts })
	found, _ := lists.Find(all, func(f *artifact) bool { return f.id == id })
	return found
}

func (h *Hub) findJob(id int64) *job {
	if at := slices.IndexFunc(h.checks, func(k *check) bool { return k.id == id && !k.isStatus }); at >= 0 {
		return &h.checks[at].job
	}
	found, _ := lists.Find(lists.FlatMap(h.runs, (*run).allJobs), func(j *job) bool { return j.id == id })
	return found
}

func (h *Hub) redirectToArtifact(c *call) (any, error) {
	switch f := h.findArtifact(c.number("id")); {
	case f == nil:
		return nil, errNotFound
	case f.expired():
		return nil, refuse(http.StatusGone, "Artifact has expired")
	default:
		return h.redirect(c, blobPath(f.id))
	}
}

func (h *Hub) redirectToLog(c *call) (any, error) {
	if h.findJob(c.number("id")) == nil {
		return nil, errNotFound
	}
	return h.redirect(c, blobPath(c.number("id")))
}

func blobPath(id int64) string { return fmt.Sprintf("/blobs/%d", id) }

func (h *Hub) redirect(c *call, path string) (any, error) {
	c.status = http.StatusFound
	c.reply.Set("Location", h.signedLink(path, time.Now().Add(linkLife).Unix()))
	return nil, nil
}

func (h *Hub) signedLink(path string, expiry int64) string {
	link := fmt.Sprintf("%s?se=%d", path, expiry)
	return h.StorageURL + link + "&sig=" + sign(h.signingKey, []byte(link))
}

// Storage is the second host, to which downloads are redirected. It refuses a
// request that carries the API's token along.
func (h *Hub) Storage() http.Handler {
	mux := http.NewServeMux()
	for pattern, find := range map[string]func(*http.Request) (data []byte, contentType string){
		"GET /blobs/{id}":                    h.stored,
		"GET /tarballs/{owner}/{repo}/{sha}": h.tarball,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			expiry, _ := strconv.ParseInt(r.URL.Query().Get("se"), 10, 64)
			signed := hmac.Equal([]byte(h.StorageURL+r.URL.RequestURI()), []byte(h.signedLink(r.URL.Path, expiry)))
			switch data, contentType := find(r); {
			case r.Header.Get("Authorization") != "":
				http.Error(w, "InvalidAuthenticationInfo", http.StatusBadRequest)
			case !signed || time.Now().Unix() > expiry:
				http.Error(w, "AuthenticationFailed", http.StatusForbidden)
			case data == nil:
				http.Error(w, "BlobNotFound", http.StatusNotFound)
			default:
				w.Header().Set("Content-Type", contentType)
				http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
			}
		})
	}
	return mux
}

func (h *Hub) stored(r *http.Request) (data []byte, contentType string) {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
	h.mu.Lock()
	defer h.mu.Unlock()
	if f := h.findArtifact(id); f != nil {
		return f.archive, "application/zip"
	}
	if j := h.findJob(id); j != nil {
		return j.log, "text/plain"
	}
	return nil, ""
}
