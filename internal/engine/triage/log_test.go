package triage

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

func diagnoseLog(t *testing.T, s *Signatures, log string) Diagnosis {
	t.Helper()
	return repotest.Must(s.DiagnoseLog(strings.NewReader(log)))(t)
}

func TestRealErrorsGetTheirClass(t *testing.T) {
	var cases []struct {
		Source, Log string
		Classes     []Class
	}
	data := repotest.Must(os.ReadFile(sharedtest.Path(t, "data/errors.json")))(t)
	if err := json.Unmarshal(data, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	s := builtIns(t)
	for _, c := range cases {
		for _, log := range []string{c.Log, jobLog(c.Log)} {
			if d := diagnoseLog(t, s, log); !slices.Contains(c.Classes, d.Class) || d.Signature == "" {
				t.Errorf("%s: got %s, want one of %v", c.Source, response(d), c.Classes)
			}
		}
	}
}

func TestALogReadsAlikeHoweverItWasSaved(t *testing.T) {
	s := builtIns(t)
	healthy := strings.Join(slices.Concat(decoys, chatter), "\n") + "\n"
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(log string) string {
			return repotest.Must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(log))(t)
		}
	}
	for name, save := range map[string]func(string) string{
		"plain":        func(log string) string { return log },
		"Windows":      func(log string) string { return "\ufeff" + strings.ReplaceAll(log, "\n", "\r\n") },
		"UTF-16":       utf16(unicode.LittleEndian),
		"UTF-16BE":     utf16(unicode.BigEndian),
		"gzip":         gzipped,
		"zip":          func(log string) string { return zipped("a.log", "fine", "b.log", log) },
		"GitHub's":     func(log string) string { return stamped(log) },
		"gh run view":  func(log string) string { return strings.ReplaceAll(stamped(log), stamp, pointJob+"\tLaunch\t"+stamp) },
		"with colours": func(log string) string { return strings.ReplaceAll(log, "fault", "\x1b[31mfault\x1b[0m") },
	} {
		t.Run(name, func(t *testing.T) {
			wantResponse(t, diagnoseLog(t, s, save(healthy)), "")
			d := diagnoseLog(t, s, save(healthy+gpuFault))
			wantResponse(t, d, faulted)
			if !slices.Equal(d.Lines, []string{gpuFault}) {
				t.Errorf("quoted %q", d.Lines)
			}
		})
	}
}

func TestACauseOutranksWhatFollowsFromIt(t *testing.T) {
	const collective = "RuntimeError: NCCL error: unhandled cuda error\n"
	s := builtIns(t)
	for log, want := range map[string]string{
		collective + "Cuda failure 2 'out of memory'":                                                                                        lowered,
		"n1:9:9 [3] alloc.h:178 NCCL WARN Cuda failure 'out of memory'\n" + collective:                                                       lowered,
		"cuda.py:1: UserWarning: CUDA initialization: The NVIDIA driver on your system is too old\nRuntimeError: No CUDA GPUs are available": "incompatible old-driver, bisect",
		"WorkerProc hit an exception.\n" + novel + "\n" + collective:                                                                         "unknown, bisect",
		"ModuleNotFoundError: No module named 'optional'\n" + outOfMemory:                                                                    lowered,
		"ImportError: x\nValueError: Model architectures ['A'] are not supported":                                                            "image-bug import-error, bisect",
		"429 Client Error\nLocalEntryNotFoundError: no snapshot":                                                                             "infrastructure download-rate-limit, retry 2",
		"ImportError: x\nThe server is fired up and ready to roll!":                                                                          "",
	} {
		wantResponse(t, diagnoseLog(t, s, log), want)
	}
}

func TestADamagedLogSaysSo(t *testing.T) {
	s := builtIns(t)
	whole := gzipped(gpuFault + "\n" + noise(1, 5000))
	d, err := s.DiagnoseLog(strings.NewReader(whole[:len(whole)/2]))
	wantResponse(t, d, faulted)
	if err == nil {
		t.Error("half a gzip gave no error")
	}
	if _, err := s.DiagnoseLog(strings.NewReader(zipped("a.json", "{}"))); !errors.Is(err, ErrNoLog) {
		t.Errorf("a zip with no log gave %v", err)
	}
}

func TestEverySignatureHasAdvice(t *testing.T) {
	s := builtIns(t)
	for _, sig := range s.list {
		if s.Advice(Diagnosis{Class: sig.class, Signature: sig.name}) == "" {
			t.Errorf("%s has none", sig.name)
		}
	}
}
