package triage

import (
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/target/inferencex/jobs"
)

func TestMask(t *testing.T) {
	long := strings.Repeat("a1B2", 9)
	for text, want := range map[string]string{ //nolint:gosec // made up
		"using hf_" + long + " and ghs_" + long + ".":            "using *** and ***",
		"HF_TOKEN=abc next":                                      "HF_TOKEN=*** next",
		`{"api_key": "two words", "n": 1}`:                       `{"api_key": ***, "n": 1}`,
		"AWS_SECRET_ACCESS_KEY = x/y+z":                          "AWS_SECRET_ACCESS_KEY = ***",
		"serve --api-key hunter2 --port 1":                       "serve --api-key *** --port 1",
		"Authorization: Basic " + long:                           "Authorization: Basic ***",
		"-H 'bearer " + long + "'":                               "-H 'bearer ***'",
		"https://me:p@ss@host.test/a?sig=abc&x=1":                "https://***@host.test/a?sig=***&x=1",
		"id AKIA" + strings.Repeat("Q", 16):                      "id ***",
		"eyJ" + long + "." + long + "." + long:                   "***",
		"a -----BEGIN RSA PRIVATE KEY-----\n" + long + "\n":      "a ***",
		"KeyError: 'layers.0' with max_tokens=131072":            "",
		"--tokenizer acme/fox --max-num-batched-tokens 8192":     "",
		"module hf_transfer_utilities_missing in vllm@sha256:12": "",
	} {
		if want == "" {
			want = text
		}
		if got := Mask(text); got != want || Mask(got) != got {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAMatchIsFoundAnywhereInALongLine(t *testing.T) {
	s := builtIns(t)
	for _, offset := range []int{0, 250, 5000, maxLineBytes - lineOverlap - 5, maxLineBytes - 5, 3 * maxLineBytes} {
		d := s.Diagnose(failedRun(strings.Repeat("=", offset) + gpuFault + strings.Repeat("=", 900)))
		if wantResponse(t, d, faulted); len(d.Lines) != 1 || !strings.Contains(d.Lines[0], gpuFault) || len(d.Lines[0]) > maxQuoteBytes+3 {
			t.Errorf("at %d: %q", offset, d.Lines)
		}
	}
}

func TestTheSieveMissesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // seeded, so that it repeats
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	word := func() string { return pick("abcd", "abce", "Bcda", "ab", "x-y z", "é") }
	matches := 0
	for range 300 {
		text := pick("", "(?i)") + "(" + word() + pick("|", "", ".*") + word() + ")" + pick("", "?", "+", "*", "{2}") + pick("", "|") + word()
		p := mustCompile(text)
		s := newSieve([]*pattern{p})
		for range 50 {
			line := []byte(word() + pick(word(), strings.ToUpper(word())) + word())
			if p.Match(line) {
				if matches++; !slices.Contains(s.sift(nil, line), p) {
					t.Fatalf("%s fits %q, which the sieve passed over", text, line)
				}
			}
		}
	}
	if matches < 1000 {
		t.Errorf("only %d lines matched", matches)
	}
}

func TestArchiveLimits(t *testing.T) {
	many := slices.Repeat([]string{strings.Repeat("n", 60_000) + ".log", "x"}, 80)
	for name, c := range map[string]struct {
		content    string
		logs, most int
	}{
		"a bomb is read only so far": {zipped("a.gz", gzipped(strings.Repeat("0", 32<<20)), "b.log", "x"), 1, 8 << 20},
		"too many files":             {tarball(slices.Repeat([]string{"a.log", "x"}, 200)...), 100, 100},
		"too deep":                   {gzipped(gzipped(gzipped(gzipped("x")))), 0, 0},
		"a zip in a zip":             {zipped("a", zipped("b.log", "x")), 0, 0},
		"too long a list of files":   {zipped(many...), 0, 0},
	} {
		var logs, size int
		walk := unpacker{bytesLeft: 8 << 20, membersLeft: 100, visit: func(log io.Reader) {
			n, _ := io.Copy(io.Discard, log)
			logs, size = logs+1, size+int(n)
		}}
		if c.logs == 0 {
			walk.bytesLeft = maxUnpackedBytes
		}
		if walk.open(strings.NewReader(c.content), 0); logs != c.logs || size > c.most {
			t.Errorf("%s: read %d logs and %d bytes; want %d and at most %d", name, logs, size, c.logs, c.most)
		}
	}
}

func FuzzLogs(f *testing.F) {
	f.Add(stamped(decoys...)+novel, pointJob)
	f.Add(zipped("a.tar.gz", tarball("a.log", gpuFault)), "x / (TP4/EP) c1x2")
	f.Add("usage: [--a-b C]\nerror: unrecognized arguments: --b-a 1", "")
	s := builtIns(f)
	f.Fuzz(func(t *testing.T, log, name string) {
		run := failedRun(log, artifact(logsName, 29, log))
		run.Jobs = append(run.Jobs, job(name, "failure", 31))
		d := s.Diagnose(run)
		if d.Class == "" || len(d.Lines) > quotedLines || jobs.GPUHours(run.Jobs, measure.Selection{}) < 2 {
			t.Fatalf("%+v", d)
		}
		for _, line := range d.Lines {
			if len(line) > maxQuoteBytes+3 || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
				t.Fatalf("quoted %q", line)
			}
		}
	})
}

// BenchmarkDiagnose reads a simulated log of 500 MB whose failure is at its end.
func BenchmarkDiagnose(b *testing.B) {
	s := builtIns(b)
	for name, block := range map[string]string{"noisy": noise(1, 5000), "all-errors": strings.Repeat(stamp+novel+"\n", 5000)} {
		b.Run(name, func(b *testing.B) {
			blocks := 500_000_000 / len(block)
			b.SetBytes(int64(blocks * len(block)))
			b.ReportAllocs()
			run := failedRun("")
			run.OpenLog = func(resource.Job) (io.ReadCloser, error) {
				var parts []io.Reader
				for range blocks {
					parts = append(parts, strings.NewReader(block))
				}
				return io.NopCloser(io.MultiReader(append(parts, strings.NewReader(gpuFault))...)), nil
			}
			for b.Loop() {
				wantResponse(b, s.Diagnose(run), faulted)
			}
		})
	}
}
