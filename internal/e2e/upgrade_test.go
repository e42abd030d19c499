package e2e

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

// A snapshot is a zip file of an agent's state directory, and of enough to rebuild the world around it.
const (
	snapshotState  = "state"
	snapshotMain   = "main.bundle"
	snapshotImages = "images" // the candidates as an OCI layout, as their digests depend on the day
	snapshotScript = "script.json"

	imageName = "org.opencontainers.image.ref.name"
)

// script is what the agent was set to do, and what it wrote to GitHub.
type script struct {
	Keys   []string
	Writes []write
}

// write is one request that changed something on GitHub.
type write struct {
	Method, Path string
	Body         json.RawMessage `json:",omitempty"`
	Status       int
	Made         made
	After        []int64 // the runs that had ended by then
	Holds        bool    // GPU jobs that start after it do not end
}

// made is how later requests name what a write has made.
type made struct {
	ID     int64  `json:"id,omitempty"`
	NodeID string `json:"node_id,omitempty"`
}

func madeBy(reply []byte) (m made) {
	_ = json.Unmarshal(reply, &m) // a reply that is no object names nothing
	return m
}

// A failure here means that an upgrade would strand the bumps of a running agent.
func TestAnEarlierReleasesBumpsAreFinished(t *testing.T) {
	t.Parallel()
	snapshots := must(filepath.Glob(filepath.Join("testdata", "state-*.zip")))(t)
	if len(snapshots) == 0 {
		t.Fatal("found no state directories")
	}
	for _, snapshot := range snapshots {
		t.Run(filepath.Base(snapshot), func(t *testing.T) {
			t.Parallel()
			finishSnapshot(t, snapshot)
		})
	}
}

func finishSnapshot(t *testing.T, snapshot string) {
	dir := unzip(t, snapshot)
	var past script
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(dir, snapshotScript)))(t), &past); err != nil {
		t.Fatal(err)
	}
	w := rebuildWorld(t, dir, past.Writes)
	env := []string{"NIGHTBUMP_KEYS=" + strings.Join(past.Keys, ",")}
	agent := w.serve(env, "--state", filepath.Join(dir, snapshotState))
	agent.await(t, "the parked bumps", func() bool { return w.count(waitsFor("run")) >= 2 })
	w.inside.Cluster.Release()
	agent.await(t, "every review", func() bool { return w.count(waitsFor("review")) == len(past.Keys) })

	pulls, dispatched := w.pulls(), w.runs("e2e-tests.yml")
	equal(t, "pull requests", len(past.Keys), len(pulls))
	for _, pull := range pulls {
		about := fmt.Sprint("#", pull.GetNumber())
		w.requireValidated(pull, changelog)
		equal(t, about+": comments", validatedComments, w.markers(pull))
		equal(t, about+": dispatched runs", 1, len(dispatchedFor(pull, dispatched)))
		// A bump that was rebuilt from GitHub would pass all the above, but say so.
		if status := w.comments(pull)[0]; strings.Contains(status, "recovered") {
			t.Errorf("%s lost its workflow:\n%s", about, status)
		}
	}
	// The bump that awaited review all along still tends its pull request.
	w.push("main", changelog, anotherEntry)
	w.awaitSynced(agent, pulls[0])
}

func unzip(t *testing.T, file string) (dir string) {
	dir = t.TempDir()
	archive := must(zip.OpenReader(file))(t)
	defer func() { _ = archive.Close() }()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	return dir
}

// rebuildWorld starts today's sandbox on a snapshot's files and images, and repeats the agent's writes.
func rebuildWorld(t *testing.T, dir string, writes []write) *world {
	checkout := t.TempDir()
	git(t, dir, "clone", "--quiet", "--branch", "main", snapshotMain, checkout)
	w := embed(t, sandbox.Options{Checkout: checkout}, sandbox.Handout{})
	git(t, checkout, "push", "--quiet", "--force", w.Git, "main")

	candidates := must(layout.ImageIndexFromPath(filepath.Join(dir, snapshotImages)))(t)
	for _, candidate := range must(candidates.IndexManifest())(t).Manifests {
		index := must(candidates.ImageIndex(candidate.Digest))(t)
		if err := remote.WriteIndex(w.inRegistry(candidate.Annotations[imageName]), index); err != nil {
			t.Fatal(err)
		}
	}
	w.repeat(writes)
	return w
}

// inRegistry names an image at the sandbox's address.
func (w *world) inRegistry(image string) name.Reference {
	return must(name.ParseReference(strings.TrimPrefix(w.inside.Registry, "http://")+"/"+image, name.Insecure))(w.t)
}

// repeat makes writes again as the bot. Pull requests and runs get the numbers that they had, but
// comments get new IDs, which no workflow stores.
func (w *world) repeat(writes []write) {
	bot := sandboxtest.Client{TB: w.t, API: w.GitHub, Repo: w.Repo, Token: w.inside.BotToken}
	var renames []string
	for _, write := range writes {
		sandboxtest.Eventually(w.t, "the runs before "+write.Path, func() bool {
			ended := w.endedRuns()
			return !slices.ContainsFunc(write.After, func(run int64) bool { return !slices.Contains(ended, run) })
		})
		if write.Holds {
			w.inside.Cluster.Hold()
		}
		rename := strings.NewReplacer(renames...).Replace
		var body any
		if write.Body != nil {
			body = json.RawMessage(rename(string(write.Body)))
		}
		now := madeBy(bot.Want(write.Status, write.Method, w.GitHub+rename(write.Path), body).Body)
		if write.Made.ID != 0 {
			renames = append(renames, fmt.Sprint("/", write.Made.ID), fmt.Sprint("/", now.ID))
		}
		if write.Made.NodeID != "" {
			renames = append(renames, write.Made.NodeID, now.NodeID)
		}
	}
}

func (w *world) endedRuns() (ids []int64) {
	for _, run := range slices.Concat(w.runs("e2e-tests.yml"), w.runs("run-sweep.yml")) {
		if run.GetStatus() == "completed" {
			ids = append(ids, run.GetID())
		}
	}
	return ids
}
