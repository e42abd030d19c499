package results_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/results"
	rt "github.com/nightbump/nightbump/internal/results/resultstest"
	"github.com/nightbump/nightbump/internal/target/inferencex/artifacts"
)

func read(t *testing.T, uploaded ...results.Artifact) results.Evidence {
	t.Helper()
	evidence, err := artifacts.Read(uploaded, results.Evidence{})
	if err != nil {
		t.Fatal(err)
	}
	return evidence
}

func failing(name string, err error) results.Artifact {
	return results.Artifact{Name: name, Open: func() (io.ReadCloser, error) { return nil, err }}
}

func at(hour int, artifact results.Artifact) results.Artifact {
	artifact.Created = time.Date(2026, 10, 27, hour, 0, 0, 0, time.UTC)
	return artifact
}

func TestReadRecordsWhatIsWrongWithAnArtifact(t *testing.T) {
	const name = "bmk_point"
	row := newSweep().points[0]
	zipped := func(content []byte) []byte { return rt.Zip(t, map[string][]byte{"agg.json": content}) }
	whole := zipped(rt.JSON(t, row))
	flipped := slices.Clone(whole)
	flipped[60] ^= 0xFF
	huge := failing(name, errors.New("must not be opened"))
	huge.Size = 1 << 30

	for label, c := range map[string]struct {
		artifact results.Artifact
		want     results.Reason
	}{
		"sound":              {rt.Download(name, whole), ""},
		"not zipped":         {rt.Download(name, rt.JSON(t, row)), ""},
		"listed as expired":  {results.Artifact{Name: name, Expired: true}, results.ArtifactExpired},
		"expired meanwhile":  {failing(name, results.ErrExpired), results.ArtifactExpired},
		"listed as too big":  {huge, results.ArtifactTooLarge},
		"a zip bomb":         {rt.Download(name, zipped(bytes.Repeat([]byte(" "), 65<<20))), results.ArtifactTooLarge},
		"too many rows":      {rt.Artifact(t, name, slices.Repeat([]rt.Row{{"tput_per_gpu": 1}}, 1501)), results.ArtifactTooLarge},
		"a truncated zip":    {rt.Download(name, whole[:len(whole)/2]), results.ArtifactCorrupt},
		"a flipped byte":     {rt.Download(name, flipped), results.ArtifactCorrupt},
		"truncated JSON":     {rt.Download(name, zipped(rt.JSON(t, row)[:100])), results.ArtifactCorrupt},
		"bottomless nesting": {rt.Download(name, zipped(bytes.Repeat([]byte("["), 1e5))), results.ArtifactCorrupt},
		"empty":              {rt.Download(name, nil), results.ArtifactCorrupt},
	} {
		upload := read(t, c.artifact).Uploads[0]
		if upload.Problem.Reason != c.want || (upload.Len() == 1) != (c.want == "") {
			t.Errorf("%s: %d rows, problem %+v; want %q", label, upload.Len(), upload.Problem, c.want)
		}
	}
}

func TestReadFailsWhenADownloadDoes(t *testing.T) {
	cut := results.Artifact{Name: "bmk_point", Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader("PK"), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	}}
	for _, artifact := range []results.Artifact{cut, failing("bmk_point", io.ErrUnexpectedEOF)} {
		if _, err := artifacts.Read([]results.Artifact{artifact}, results.Evidence{}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("got %v, want the download's error", err)
		}
	}
}

func TestReadOpensOnlyWhatItNeeds(t *testing.T) {
	s := newSweep()
	uploaded := []results.Artifact{at(2, rt.Artifact(t, "bmk_agentic_c1", s.points[0])), rt.Artifact(t, "eval_results_all", s.evals)}
	for _, name := range []string{"bmk_agentic_c1", "results_bmk", "eval_c64", "eval_server_logs_c64", "agentic_c1", "server_logs_c1"} {
		uploaded = append(uploaded, at(1, failing(name, errors.New("must not be opened"))))
	}
	if uploads := read(t, uploaded...).Uploads; len(uploads) != 2 || len(uploads[0].Samples) != 1 || len(uploads[1].Scores) != 2 {
		t.Errorf("got %+v", uploads)
	}
}

func TestEachSourceStandsInForTheOther(t *testing.T) {
	s := newSweep()
	uploaded := []results.Artifact{rt.Artifact(t, "results_bmk", s.points)}
	for i, row := range s.evals {
		meta := rt.Row{"infmax_model_prefix": row["model_prefix"], "isl": "0", "osl": "0"}
		for _, name := range strings.Fields("hw framework precision spec_decoding is_multinode tp ep dp_attention conc") {
			meta[name] = row[name]
		}
		output := func(score float64) []byte {
			return rt.JSON(t, rt.Row{
				"lm_eval_version": "0.4", "n-samples": rt.Row{"gsm8k": rt.Row{"effective": 1319}},
				"results": rt.Row{"gsm8k": rt.Row{
					"exact_match,strict-match": score, "exact_match_stderr,strict-match": 0.004, "exact_match,flexible-extract": 0.99,
				}},
			})
		}
		uploaded = append(uploaded, rt.Download("eval_"+string(rune('a'+i)), rt.Zip(t, map[string][]byte{
			"meta_env.json": rt.JSON(t, meta), "results_10-00.json": output(0.1), "results_11-00.json": output(0.96), "samples.jsonl": []byte("{"),
		})))
	}
	trial := s.trial(t)
	trial.Evidence = read(t, uploaded...)
	a := results.Assess(trial)
	if want := (results.Grade{Name: "em_strict", Value: 0.96, Samples: 1319}); !a.Complete || findings(a) != nil || a.Evals[1].New != want {
		t.Errorf("Complete = %t, findings %q, evals %+v", a.Complete, findings(a), a.Evals)
	}
}

func TestMerge(t *testing.T) {
	s := newSweep()
	s.expected.Points, s.expected.Evals = s.expected.Points[:2], nil
	upload := func(hour int, name string, i int, factor float64) results.Artifact {
		p := s.expected.Points[i]
		return at(hour, rt.Artifact(t, name, rt.Result(p, rt.Typical(p).Times(factor))))
	}
	earlier := read(t, upload(1, "bmk_a", 0, 2), upload(1, "bmk_b", 1, 2))

	for name, c := range map[string]struct {
		later []results.Artifact
		want  []float64 // the factor of each point, or 0 for none
	}{
		"a partial rerun":        {[]results.Artifact{upload(1, "bmk_a", 0, 2), upload(1, "bmk_b", 1, 2), upload(2, "bmk_b", 1, 3)}, []float64{2, 3}},
		"the rerun dropped one":  {[]results.Artifact{upload(2, "bmk_b", 1, 3)}, []float64{2, 3}},
		"a rerun on new runners": {[]results.Artifact{upload(2, "bmk_c", 0, 3), upload(2, "bmk_d", 1, 3)}, []float64{3, 3}},
		"collected by the rerun": {[]results.Artifact{at(2, rt.Artifact(t, "results_bmk", s.points[:2]))}, []float64{2, 2}},
		"one expired since":      {[]results.Artifact{at(1, results.Artifact{Name: "bmk_a", Expired: true})}, []float64{2, 2}},
		"the newer is corrupt":   {[]results.Artifact{at(2, rt.Download("bmk_a", []byte("PK")))}, []float64{0, 2}},
	} {
		trial := s.trial(t)
		var err error
		if trial.Evidence, err = artifacts.Read(c.later, earlier); err != nil {
			t.Fatal(err)
		}
		a := results.Assess(trial)
		var got []float64
		for _, p := range a.Points {
			got = append(got, p.New[results.OutputThroughput]/rt.Typical(p.Point).Output)
		}
		if !cmp.Equal(got, c.want, cmp.Comparer(near)) || a.Complete == slices.Contains(c.want, 0) {
			t.Errorf("%s: factors %v, want %v; findings %q", name, got, c.want, findings(a))
		}
	}
}

func FuzzRead(f *testing.F) {
	s := newSweep()
	f.Add(rt.JSON(f, s.points[0]))
	f.Add(rt.JSON(f, s.evals))
	f.Add(rt.JSON(f, s.manifest()))
	f.Add(rt.Zip(f, map[string][]byte{"meta_env.json": []byte(`{"conc":1}`), "r.json": []byte(`{"lm_eval_version":1,"results":{"t":{"acc":1}}}`)}))
	f.Add([]byte("\xff\xfe[\x00]\x00"))
	f.Add([]byte(`{"conc":1,"tput_per_gpu":-Infinity} [{"task":"NaN\"","score":NaN}]`))
	trial := s.trial(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		trial := trial
		trial.Evidence = read(t, rt.Download("bmk_point", data), rt.Download("klaud-sweep-manifest", data))
		rows := trial.Evidence.Uploads[0].Rows
		// Encoding fails on NaN and on infinities.
		rt.JSON(t, []any{trial.Evidence, results.Assess(trial), results.Compare(rows, rows, trial.Policy)})
	})
}
