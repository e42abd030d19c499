package resultstest

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"testing"

	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/target/inferencex/artifacts"
)

// The images of Family.
const (
	OldImage = "vllm/vllm-openai-rocm:nightly-1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d"
	NewImage = "vllm/vllm-openai-rocm:nightly-9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c@" + Digest
	Digest   = "sha256:5c1e6a0b7d2f4839a1b0c9d8e7f60514233241506f7e8d9cab0b1c2d3e4f5061"
)

// Family returns the sweep of an AgentX family on one node: twelve points, the
// last three with DP attention, and two evals.
func Family(image string) measure.Selection {
	var family measure.Selection
	for i, conc := range []int{1, 4, 8, 16, 32, 40, 48, 56, 64, 64, 128, 192} {
		p := measure.Point{
			Identity: measure.Identity{
				ModelPrefix: "dsv4", Hardware: "mi355x", Framework: "vllm", Precision: "fp4", SpecDecoding: "mtp",
				Agentic: true, Conc: conc, KVOffloading: "none",
				Prefill: measure.Role{TP: 8, PP: 1, DCP: 1, PCP: 1, EP: 1, DPAttention: i > 8},
			},
			Key: "dsv4-fp4-mi355x-vllm-agentic-mtp", Model: "example/model", Runner: "cluster:mi355x-amds", Image: image,
		}
		if p.Prefill.DPAttention {
			p.Router = "vllm-router"
		}
		family.Points = append(family.Points, Hashed(p))
		if i == 8 || i == 11 {
			family.Evals = append(family.Evals, measure.Eval{Identity: p.Identity, Key: p.Key, Runner: p.Runner, Image: image, Suite: "gsm8k"})
		}
	}
	return family
}

// Hashed returns the point with a hash and a fingerprint that fit its fields.
func Hashed(p measure.Point) measure.Point {
	recipe := p.Identity
	recipe.Conc = 0
	p.Hash = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, p.Identity, p.Model)))
	p.Fingerprint = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, recipe, p.Model, p.Image)))
	return p
}

// JSON encodes a value.
func JSON(tb testing.TB, value any) []byte {
	tb.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// Zip packs files.
func Zip(tb testing.TB, files map[string][]byte) []byte {
	tb.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		member, err := archive.Create(name)
		if err == nil {
			_, err = member.Write(files[name])
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		tb.Fatal(err)
	}
	return packed.Bytes()
}

// Download returns an artifact that downloads as data.
func Download(name string, data []byte) results.Artifact {
	return results.Artifact{
		Name: name, Size: int64(len(data)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// Artifact returns a zip of one JSON file.
func Artifact(tb testing.TB, name string, content any) results.Artifact {
	tb.Helper()
	return Download(name, Zip(tb, map[string][]byte{"agg.json": JSON(tb, content)}))
}

// Parse reads rows as the product does.
func Parse(tb testing.TB, rows []Row) results.Rows {
	tb.Helper()
	var all results.Rows
	err := artifacts.Parse("rows", JSON(tb, rows), all.Add)
	if err != nil {
		tb.Fatal(err)
	}
	return all
}

// Measure returns the rows of a run that is factor times as fast as is typical.
func Measure(s measure.Selection, factor float64) (points, evals []Row) {
	for _, p := range s.Points {
		points = append(points, Result(p, Typical(p).Times(factor)))
	}
	for _, e := range s.Evals {
		evals = append(evals, Score(e, 0.97))
	}
	return points, evals
}

// Evidence uploads rows and any further artifacts, and reads them back.
func Evidence(tb testing.TB, points, evals []Row, further ...results.Artifact) results.Evidence {
	tb.Helper()
	// A multi-node job uploads several files in one artifact.
	half := len(points) / 2
	files := map[string][]byte{"agg_1.json": JSON(tb, points[:half]), "agg_2.json": JSON(tb, points[half:])}
	evidence, err := artifacts.Read(append(further, Download("bmk_points", Zip(tb, files)), Download("eval_results_all", JSON(tb, evals))), results.Evidence{})
	if err != nil {
		tb.Fatal(err)
	}
	return evidence
}

// Publish returns the dashboard's rows for a typical run.
func (pub Publication) Publish(s measure.Selection) []Row {
	var rows []Row
	for _, p := range s.Points {
		rows = append(rows, pub.Result(p, Typical(p)))
	}
	for _, e := range s.Evals {
		rows = append(rows, pub.Score(e, 0.97))
	}
	return rows
}

// Baseline matches the dashboard's rows to a family on its old images.
func Baseline(tb testing.TB, family measure.Selection, rows []Row) results.Baseline {
	tb.Helper()
	published := Parse(tb, rows)
	for i, s := range published.Samples {
		if s.Agentic {
			published.Samples[i].Dataset = Dataset
		}
	}
	return results.NewBaseline(family, results.Published{Current: published.Samples, History: published.Samples, Scores: published.Scores})
}

// Commit is the commit that every Trial measures.
const Commit = "7c0ffee5a1b2c3d4e5f60718293a4b5c6d7e8f90"

// Trial returns a sweep under the default policy.
func Trial(expected measure.Selection, evidence results.Evidence, baseline results.Baseline) results.Trial {
	return results.Trial{
		Run:    results.Run{ID: 1002, Attempt: 1, URL: "https://github.example/o/r/actions/runs/1002", Sweep: true, Commit: Commit},
		Commit: Commit, Expected: expected, Evidence: evidence, Baseline: baseline, Policy: results.DefaultPolicy(),
	}
}
