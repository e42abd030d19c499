package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/images"
)

// TestRecordState makes a snapshot with four bumps: one awaits review, one is parked on its sweep,
// one on its smoke run, and one is queued.
func TestRecordState(t *testing.T) {
	if *record == "" {
		t.Skip("skipped: it only writes files, when given -record")
	}
	dir := t.TempDir()
	r := &recording{world: embed(t, sandbox.Options{Families: 12}, sandbox.Handout{})}
	keys := r.saveCandidates(4, filepath.Join(dir, snapshotImages))
	r.git("bundle", "create", "--quiet", filepath.Join(dir, snapshotMain), "main")

	log := &writeLog{world: r.world}
	env := append(r.proxy(log.intercept),
		"NIGHTBUMP_KEYS="+strings.Join(keys, ","),
		"NIGHTBUMP_STATE="+filepath.Join(dir, snapshotState),
		"NIGHTBUMP_REPAIR_CANARY=false",
		// The snapshot must open for fifty years, so no run may time out and no discoveries may pile up.
		"NIGHTBUMP_TIMING_RUN=438000h", "NIGHTBUMP_TIMING_CAPACITY=438000h", "NIGHTBUMP_TIMING_DISCOVERY=438000h",
	)
	r.restart(append(env, "NIGHTBUMP_LIMITS_ACTIVE_BUMPS=1"))
	r.agent.await(t, "a review and a sweep", func() bool { return len(r.sweeps()) == 2 })
	r.awaitWait(r.agent, "run")
	r.restart(append(env, "NIGHTBUMP_LIMITS_ACTIVE_BUMPS=2"))
	r.agent.await(t, "each bump to wait", func() bool {
		return r.count(waitsFor("review")) == 1 && r.count(waitsFor("run")) == 2 && r.count(waitsFor("slot")) == 1
	})
	equal(t, "exit status", 0, r.agent.signal(t, syscall.SIGTERM))

	text := must(json.MarshalIndent(script{Keys: keys, Writes: log.all()}, "", " "))(t)
	if err := os.WriteFile(filepath.Join(dir, snapshotScript), text, 0o600); err != nil {
		t.Fatal(err)
	}
	zipOnce(t, dir, filepath.Join("testdata", "state-"+*record+".zip"))
}

// saveCandidates picks so many families on vLLM, saves their candidates and returns their keys.
func (r *recording) saveCandidates(families int, dir string) (keys []string) {
	t := r.t
	candidates := map[string]bool{}
	for _, end := range r.inside.RightEnds() {
		if strings.HasPrefix(end.Image, "vllm/") && len(keys) < families {
			keys = append(keys, end.Key)
			candidates[end.Image] = true
		}
	}
	saved := must(layout.Write(dir, empty.Index))(t)
	for _, image := range slices.Sorted(maps.Keys(candidates)) {
		// An image that is pushed into a later sandbox is as fast as its pin, so it must be now.
		ref := images.Parse(image)
		yesterday := time.Now().AddDate(0, 0, -1)
		asFast := images.Build{Repository: ref.Repository, Tag: ref.Tag, Created: yesterday, NewStack: true}
		if err := r.inside.Images.Publish(t.Context(), asFast); err != nil {
			t.Fatal(err)
		}
		index := must(remote.Index(r.inRegistry(image)))(t)
		if err := saved.AppendIndex(index, layout.WithAnnotations(map[string]string{imageName: image})); err != nil {
			t.Fatal(err)
		}
	}
	return keys
}

// writeLog notes the agent's writes on their way to GitHub, and holds the GPU jobs from the second sweep on.
type writeLog struct {
	world  *world
	mu     sync.Mutex
	writes []write
	sweeps int
}

func (l *writeLog) intercept(w http.ResponseWriter, r *http.Request, github http.Handler) {
	if r.Method == http.MethodGet {
		github.ServeHTTP(w, r)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	next := write{Method: r.Method, Path: r.URL.RequestURI(), Body: body, After: l.world.endedRuns()}
	if strings.HasSuffix(r.URL.Path, "/labels") && bytes.Contains(body, []byte("full-sweep")) {
		l.sweeps++
		next.Holds = l.sweeps == 2
	}
	if next.Holds {
		l.world.inside.Cluster.Hold()
	}

	reply := httptest.NewRecorder()
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.Header.Del("Accept-Encoding")
	github.ServeHTTP(reply, r)
	next.Status, next.Made = reply.Code, madeBy(reply.Body.Bytes())
	l.writes = append(l.writes, next)
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // the agent may have stopped
}

func (l *writeLog) all() []write {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writes
}

func zipOnce(t *testing.T, dir, path string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		t.Fatal("what was recorded is never replaced: ", err)
	}
	archive := zip.NewWriter(file)
	if err := errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
}
