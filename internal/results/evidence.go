package results

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

// Limits on a run's artifacts. The rows are bounded because they enter workflow history.
const (
	maxArtifactBytes = 64 << 20 // as downloaded, and again unpacked
	maxRunRows       = 1500
)

// ErrExpired is what an Artifact's Open returns when GitHub no longer has it.
var ErrExpired = errors.New("the artifact has expired")

// Artifact is one upload of a run.
type Artifact struct {
	Name    string
	Created time.Time
	Size    int64
	Expired bool
	Open    func() (io.ReadCloser, error)
}

// Evidence is what a run's artifacts hold.
type Evidence struct {
	Uploads []Upload `json:",omitempty"` // by name
}

// Upload is the content of one artifact.
type Upload struct {
	Name    string
	Created time.Time
	Rows
	Manifest *Manifest `json:",omitempty"`
	Problem  Cause     `json:",omitzero"`
	Carried  bool      `json:",omitempty"` // from an earlier attempt, and dropped by the rerun
}

// artifactKind is what an artifact's name says that it holds.
type artifactKind int

const (
	irrelevant artifactKind = iota
	onePoint
	allPoints
	oneEval
	allEvals
	sweepManifest
)

func kindOf(name string) artifactKind {
	switch {
	case strings.HasPrefix(name, "bmk_"):
		return onePoint
	case strings.HasPrefix(name, "results_bmk"):
		return allPoints
	case strings.HasPrefix(name, "eval_results_all"):
		return allEvals
	case strings.HasPrefix(name, "eval_server_logs_"), strings.HasPrefix(name, "eval_gpu_metrics_"):
		return irrelevant
	case strings.HasPrefix(name, "eval_"):
		return oneEval
	case strings.HasSuffix(name, "sweep-manifest"):
		return sweepManifest
	}
	return irrelevant
}

// sources drops what is irrelevant or repeats another artifact. Points come
// from each job's own upload, as the collected ones may lack AgentX; evals come
// from the collected upload, as each job's is large. Either stands in for the other.
func sources[T any](artifacts []T, name func(T) string) []T {
	present := lists.IndexBy(artifacts, func(a T) artifactKind { return kindOf(name(a)) })
	return lists.Filter(artifacts, func(a T) bool {
		switch kind := kindOf(name(a)); kind {
		case allPoints:
			return len(present[onePoint]) == 0
		case oneEval:
			return len(present[allEvals]) == 0
		default:
			return kind != irrelevant
		}
	})
}

// Read downloads and parses the artifacts that hold results. It fails only
// when a download does: what is wrong with an artifact is part of the evidence.
func Read(artifacts []Artifact) (Evidence, error) {
	artifacts = sources(artifacts, func(a Artifact) string { return a.Name })
	slices.SortStableFunc(artifacts, func(a, b Artifact) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), b.Created.Compare(a.Created))
	})
	var evidence Evidence
	rowsLeft := maxRunRows
	for _, artifact := range lists.DistinctBy(artifacts, func(a Artifact) string { return a.Name }) {
		upload, err := readArtifact(artifact, rowsLeft)
		if err != nil {
			return Evidence{}, fmt.Errorf("download artifact %w", err)
		}
		rowsLeft -= upload.Len()
		evidence.Uploads = append(evidence.Uploads, upload)
	}
	return evidence, nil
}

func readArtifact(artifact Artifact, maxRows int) (Upload, error) {
	upload := Upload{Name: artifact.Name, Created: artifact.Created}
	data, err := download(artifact)
	if err == nil {
		err = upload.parse(data, maxRows)
	} else if !errors.Is(err, ErrExpired) && !errors.Is(err, errTooLarge) {
		return Upload{}, err
	}
	switch {
	case errors.Is(err, ErrExpired):
		upload.Problem = Cause{Reason: ArtifactExpired, Got: artifact.Name}
	case errors.Is(err, errTooLarge):
		upload.Problem = Cause{Reason: ArtifactTooLarge, Got: artifact.Name}
	case err != nil:
		detail := strings.TrimLeft(strings.TrimPrefix(err.Error(), artifact.Name), ":/ ")
		upload.Problem = Cause{Reason: ArtifactCorrupt, Got: artifact.Name, Detail: fmt.Sprintf("%.300s", detail)}
	}
	return upload, nil
}

func download(artifact Artifact) ([]byte, error) {
	switch {
	case artifact.Expired:
		return nil, ErrExpired
	case artifact.Size > maxArtifactBytes:
		return nil, errTooLarge
	}
	return newAllowance(maxArtifactBytes).read(file{artifact.Name, artifact.Open})
}

func (u *Upload) parse(data []byte, maxRows int) (err error) {
	// An upload with `archive: false` is the bare file.
	files := []file{{u.Name + ".json", func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}}
	if isZip(data) {
		if files, err = unzip(u.Name, data); err != nil {
			return err
		}
	}
	budget := newAllowance(maxArtifactBytes)
	if kindOf(u.Name) == sweepManifest {
		u.Manifest, err = parseManifest(files, budget)
		return err
	}
	u.Rows, err = parseFiles(lists.Filter(files, func(f file) bool { return f.is(".json") }), budget, maxRows)
	return err
}

// Merge joins the evidence of two attempts of one run. Of two uploads with one
// name the newer counts, and what a rerun dropped only fills gaps.
func Merge(earlier, later Evidence) Evidence {
	merged := slices.Clone(later.Uploads)
	for _, old := range earlier.Uploads {
		i := slices.IndexFunc(merged, func(u Upload) bool { return u.Name == old.Name })
		switch {
		case i < 0:
			old.Carried = true
			merged = append(merged, old)
		case old.Created.After(merged[i].Created), old.Created.Equal(merged[i].Created) && old.Problem.IsZero():
			merged[i] = old
		}
	}
	slices.SortFunc(merged, func(a, b Upload) int { return strings.Compare(a.Name, b.Name) })
	return Evidence{Uploads: merged}
}

// offered is a row, and whether it may be passed over for another of its point:
// a job that fails and is run again leaves a flawed row beside the good one.
type offered[R any] struct {
	row        R
	expendable bool
}

// offer lists the rows of uploads, the most trusted first.
func offer[R any](uploads []Upload, rows func(Upload) []R, flaw func(R) Cause) []offered[R] {
	var sound, flawed, carried []offered[R]
	for _, upload := range uploads {
		for _, row := range rows(upload) {
			switch {
			case upload.Carried && flaw(row).IsZero():
				carried = append(carried, offered[R]{row, true})
			case upload.Carried:
			case flaw(row).IsZero():
				sound = append(sound, offered[R]{row, false})
			default:
				flawed = append(flawed, offered[R]{row, true})
			}
		}
	}
	return slices.Concat(sound, flawed, carried)
}
