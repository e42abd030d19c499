package triage

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/target/inferencex/jobs"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

const (
	stamp    = "2026-08-22T10:15:30.1234567Z "
	pointJob = "single-node 8k1k / p3 | fox fp8 mi355x sgl TP4    c64"
	logsName = "server_logs_fox_8k1k_fp8_sglang_tp4-pp1-dcp1-pcp1-ep1-dpafalse_disagg-false_spec-none_conc64_mi355x-amds_1"
	diedLine = "Process died before http://0.0.0.0:8888/health became ready."
	exitLine = "##[error]Process completed with exit code 1."
)

var noon = time.Date(2026, time.August, 22, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

func builtIns(tb testing.TB) *Signatures { return repotest.Must(Load(""))(tb) }

// decoys are lines of a healthy run. Many quote a failure.
var decoys = []string{
	`+ grep -q 'CUDA out of memory' /workspace/server.log`,
	`++ echo 'error: unrecognized arguments: --x'`,
	"\x1b[1;36m(Worker_TP3 pid=912)\x1b[0;0m WARNING 08-22 10:15:30 [runner.py:88] If you see CUDA out of memory, lower the fraction",
	`(APIServer pid=1) INFO:     127.0.0.1:5120 - "POST /v1/completions HTTP/1.1" 429 Too Many Requests`,
	`[2026-08-22 10:15:30 TP0] Ignore import error when loading sglang.srt.models.x: ImportError: no module`,
	`HTTP Error 429 thrown while requesting HEAD https://hub.test/config.json. Retrying in 2s [Retry 1/5].`,
	`/usr/lib/python3/torch/cuda.py:63: UserWarning: No space left on device for the cache`,
	`ERROR: pip's dependency resolver does not currently take into account all the packages`,
	`    raise RuntimeError("q2k_indices must be contiguous")`,
	`node-7:912:912 [3] NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file: No such file or directory`,
	`| GPU  Name        Persistence-M | Bus-Id     Disp.A | Volatile Uncorr. ECC |`,
	`Failed to import deep_ep (ImportError: libnvshmem.so: cannot open shared object file), ignoring`,
	`[rank1]:[W822 10:15:30.1 socket.cpp:75] [c10d] no address for node-7 (gai error: -2 - Name or service not known)`,
	`PASS: gsm8k exact_match,strict-match = 0.9704 (>= 0.9 from default)`,
}

var chatter = []string{
	"[2026-08-22 10:15:30 TP0] Decode batch, #running-req: 64, #token: 525312, token usage: 0.31, cuda graph: True, gen throughput (token/s): 2210.4",
	"\x1b[1;36m(APIServer pid=1)\x1b[0;0m INFO 08-22 10:15:30 [loggers.py:127] Engine 000: Avg prompt throughput: 8191.2 tokens/s, Running: 64 reqs",
	`(APIServer pid=1) INFO:     127.0.0.1:51234 - "POST /v1/completions HTTP/1.1" 200 OK`,
	"Loading shards:  10% 16/163 [00:12<01:50]\rLoading shards:  11% 18/163 [00:13<01:49]",
}

// noise has one decoy in about every fifty lines.
func noise(seed uint64, lines int) string {
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // seeded, so that it repeats
	var text strings.Builder
	for range lines {
		from := chatter
		if random.IntN(50) == 0 {
			from = decoys
		}
		text.WriteString(stamp + from[random.IntN(len(from))] + "\n")
	}
	return text.String()
}

func stamped(lines ...string) string {
	return stamp + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n"+stamp) + "\n"
}

// jobLog buries a failure in a job's whole log, between steps that print errors of their own.
func jobLog(failure ...string) string {
	return "\ufeff" + stamped(
		"##[group]Run docker ps", "docker ps", "##[endgroup]", "permission denied while trying to connect to the docker API",
		"##[group]Run bash ./runners/launch.sh", `echo "srun: Node failure"; echo "RuntimeError: no"`, "##[endgroup]",
	) + noise(1, 3000) + stamped(decoys...) + strings.Repeat("█", 100_000) + "\n" + stamped(failure...) + noise(2, 200) + stamped(
		"srun: error: node-7: task 0: Exited with exit code 1", "Run failed: Benchmark result x.json not found.", exitLine,
		"##[group]Run cleanup", "##[endgroup]", "OSError: [Errno 28] No space left on device",
	)
}

func job(name, conclusion string, ended int) resource.Job {
	j := resource.Job{Name: name, URL: "https://github.test/job/" + fmt.Sprint(ended), Conclusion: conclusion, Runner: "mi355x-amds_1", Started: noon, Ended: minute(ended)}
	if conclusion == "failure" {
		j.FailedStep = "Launch job script"
	}
	return j
}

func logs(byJob map[string]string) func(resource.Job) (io.ReadCloser, error) {
	return func(j resource.Job) (io.ReadCloser, error) {
		text, ok := byJob[j.Name]
		if !ok {
			return nil, errors.New("gone")
		}
		return io.NopCloser(strings.NewReader(text)), nil
	}
}

func failedRun(log string, artifacts ...results.Artifact) Run {
	return Run{
		Conclusion: "failure", Jobs: []resource.Job{job(pointJob, "failure", 30)}, OnGPU: jobs.OnGPU,
		OpenLog: logs(map[string]string{pointJob: log}), OpenServerLogs: serverLogs(artifacts...),
	}
}

func serverLogs(artifacts ...results.Artifact) func(resource.Job) (io.ReadCloser, error) {
	return func(j resource.Job) (io.ReadCloser, error) {
		if artifact, found := jobs.ServerLogs(j, artifacts); found {
			return artifact.Open()
		}
		return nil, errors.New("none")
	}
}

func artifact(name string, created int, content string) results.Artifact {
	return results.Artifact{Name: name, Created: minute(created), Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }}
}

// zipped takes names and contents in turn. Writing to memory cannot fail.
func zipped(files ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for file := range slices.Chunk(files, 2) {
		member, _ := archive.Create(file[0])
		_, _ = io.WriteString(member, file[1])
	}
	_ = archive.Close()
	return out.String()
}

func gzipped(content string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = io.WriteString(writer, content)
	_ = writer.Close()
	return out.String()
}

func tarball(files ...string) string {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for file := range slices.Chunk(files, 2) {
		_ = archive.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))})
		_, _ = io.WriteString(archive, file[1])
	}
	_ = archive.Close()
	return gzipped(out.String())
}

// response is a diagnosis in brief.
func response(d Diagnosis) string {
	text := strings.TrimSpace(fmt.Sprint(d.Class, " ", d.Signature))
	if d.Retries > 0 {
		text += fmt.Sprint(", retry ", d.Retries)
	}
	for _, e := range d.Edits {
		text += ", " + strings.Join(strings.Fields(fmt.Sprint(e.Op, " ", e.Name, " ", e.NewName, " ", e.Value)), " ")
	}
	if d.Repeats > 0 {
		text += fmt.Sprint(", repeat ", d.Repeats)
	}
	if d.Bisect {
		text += ", bisect"
	}
	return text
}

func wantResponse(tb testing.TB, d Diagnosis, want string) {
	tb.Helper()
	if got := response(d); got != want {
		tb.Errorf("got  %s\nwant %s\nfrom %q", got, want, d.Lines)
	}
}
