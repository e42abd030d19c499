package triage

import (
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/internal/target/inferencex/jobs"
)

const (
	novel      = "(Worker_TP0 pid=911) ERROR 08-22 10:15:30 [core.py:708] TypeError: forward() got an unexpected keyword 'scale'"
	gpuFault   = "Memory access fault by GPU node-2"
	faulted    = "image-bug gpu-fault, retry 1, bisect"
	timedOut   = "infrastructure time-limit, retry 1, bisect"
	diedUnseen = "unknown, retry 1, bisect" // no log shows what the server died of
	sibling    = "single-node 8k1k / p3 | fox fp8 mi355x sgl TP4    c6"
)

func TestTheFirstRealErrorOfALog(t *testing.T) {
	otherRank := strings.NewReplacer("TP0", "TP1", "911", "912").Replace(novel)
	for name, c := range map[string]struct {
		log   []string
		want  string
		lines []string
	}{
		"an unknown crash":                {[]string{"ERROR [core.py:708] Traceback (most recent call last):", novel, otherRank, diedLine}, "unknown, bisect", []string{novel}},
		"the server lived":                {[]string{"Application startup complete.", "KeyError: 'ttft'"}, "unknown", []string{"KeyError: 'ttft'"}},
		"no exception":                    {[]string{"fatal: could not read from remote"}, "unknown, retry 1", []string{"fatal: could not read from remote"}},
		"clearing up fails too":           {[]string{novel, diedLine, "rm: No space left on device"}, "unknown, bisect", []string{novel}},
		"the log follows the echo":        {[]string{diedLine, gpuFault}, faulted, []string{gpuFault}},
		"two known errors":                {[]string{gpuFault, "srun: Node failure"}, faulted, []string{gpuFault}},
		"an error that it survived":       {[]string{"429 Client Error", "ImportError: x", "INFO: Application startup complete.", novel, diedLine}, "unknown, bisect", []string{novel}},
		"a hang after a crash":            {[]string{"Scheduler hit an exception", novel, "Watchdog timeout"}, "unknown, bisect", []string{novel}},
		"a cause after its symptom":       {[]string{"Watchdog timeout", gpuFault}, faulted, []string{gpuFault}},
		"a frame with its exception":      {[]string{badArch}, "image-bug unsupported-architecture, bisect", strings.Split(strings.TrimSpace(badArch), "\n")},
		"srtctl's word of a death":        {[]string{novel, "[ERROR] Critical process 'decode_0' exited with code 1"}, "unknown, bisect", []string{novel}},
		"a death under load is not rerun": {[]string{"Server process 7 died during benchmark"}, "unknown, bisect", []string{"Server process 7 died during benchmark", "srun: error: node-7: task 0: Exited with exit code 1", "Run failed: Benchmark result x.json not found.", "Process completed with exit code 1."}},
		"a secret": {
			[]string{"OSError: \x1b[31mHF_TOKEN=abc123 was refused\x1b[0m\u202e"}, "unknown, retry 1", []string{"OSError: HF_TOKEN=*** was refused"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := builtIns(t).Diagnose(failedRun(jobLog(c.log...)))
			wantResponse(t, d, c.want)
			if !slices.Equal(d.Lines, c.lines) || d.Job != pointJob || d.JobURL == "" || d.Runner != "mi355x-amds_1" {
				t.Errorf("got %+v; want the job and %q", d, c.lines)
			}
		})
	}
}

func TestWhichJobIsBlamed(t *testing.T) {
	queued := resource.Job{Name: pointJob, Conclusion: cancelled, Started: noon, Ended: minute(1440)}
	stopped := noise(1, 50) + stamped("##[error]The operation was canceled.", novel, diedLine)
	for name, c := range map[string]struct {
		conclusion string
		jobs       []resource.Job
		logs       map[string]string
		late       string // the job that GitHub timed out
		want, job  string
	}{
		"nothing failed": {conclusion: "success", jobs: []resource.Job{job(pointJob, "success", 9)}},
		"the earliest failure": {
			"failure", []resource.Job{job(sibling, "failure", 9), job(pointJob, "failure", 5)},
			map[string]string{sibling: outOfMemory, pointJob: gpuFault}, "", faulted, pointJob,
		},
		"not a sibling that fail-fast cancelled, nor the collector": {
			cancelled, []resource.Job{job("collect-results / collect", "failure", 5), job(sibling, cancelled, 5), job(pointJob, "failure", 5)},
			map[string]string{"collect-results / collect": "KeyError: 1", sibling: outOfMemory, pointJob: gpuFault}, "", faulted, pointJob,
		},
		"the next, when a log is gone": {
			"failure", []resource.Job{job(sibling, "failure", 5), job(pointJob, "failure", 9)}, map[string]string{pointJob: gpuFault}, "", faulted, pointJob,
		},
		"no log at all": {"failure", []resource.Job{job(pointJob, "failure", 9)}, nil, "", "unknown", pointJob},
		"preempted":     {cancelled, []resource.Job{job(pointJob, cancelled, 9)}, map[string]string{pointJob: stopped}, "", "preemption preempted", pointJob},
		"preempted, so the collector found nothing": {
			"failure", []resource.Job{job(pointJob, cancelled, 9), job("collect-results", "failure", 10)}, map[string]string{"collect-results": "KeyError: 1"}, "", "preemption preempted", pointJob,
		},
		"cancelled before any job":  {conclusion: cancelled, want: "preemption preempted"},
		"cancelled after a crash":   {cancelled, []resource.Job{job(pointJob, cancelled, 9)}, map[string]string{pointJob: gpuFault + "\n" + stopped}, "", faulted, pointJob},
		"timed out by annotation":   {cancelled, []resource.Job{job(sibling, cancelled, 481), job(pointJob, cancelled, 480)}, map[string]string{pointJob: stopped}, pointJob, timedOut, pointJob},
		"timed out by conclusion":   {"failure", []resource.Job{job(pointJob, "timed_out", 480)}, nil, "", timedOut, pointJob},
		"timed out by its log":      {cancelled, []resource.Job{job(pointJob, cancelled, 480)}, map[string]string{pointJob: "The job has exceeded the maximum execution time of 8h"}, "", timedOut, pointJob},
		"timed out after a fault":   {cancelled, []resource.Job{job(pointJob, cancelled, 480)}, map[string]string{pointJob: gpuFault}, pointJob, faulted, pointJob},
		"timed out, then a failure": {"failure", []resource.Job{job(pointJob, cancelled, 480), job("collect-results", "failure", 481)}, nil, pointJob, timedOut, pointJob},
		"never started":             {cancelled, []resource.Job{queued}, nil, pointJob, "infrastructure runner-lost, retry 2", pointJob},
		"the changelog check": {
			"failure", []resource.Job{job("check-changelog", "failure", 1), job(pointJob, "skipped", 1)},
			map[string]string{"check-changelog": "ValueError: no such key\nSegmentation fault"}, "", "unknown", "check-changelog",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := builtIns(t).Diagnose(Run{
				Conclusion: c.conclusion, Jobs: c.jobs, OnGPU: jobs.OnGPU, OpenLog: logs(c.logs), TimedOut: func(j resource.Job) bool { return j.Name == c.late },
			})
			if wantResponse(t, d, c.want); d.Job != c.job {
				t.Errorf("blamed %q, want %q", d.Job, c.job)
			}
		})
	}
}

func TestWhichServerLogIsRead(t *testing.T) {
	own, other := zipped("server.log", gpuFault), zipped("server.log", outOfMemory)
	renamed := func(old, text string) results.Artifact {
		return artifact(strings.Replace(logsName, old, text, 1), 29, other)
	}
	strangers := []results.Artifact{
		renamed("conc64", "conc640"), renamed("amds_1", "amds_10"), renamed("server_", "eval_server_"),
		artifact(logsName, -60, other), artifact(logsName, 90, other), // of other attempts
	}
	for name, c := range map[string]struct {
		artifacts []results.Artifact
		want      string
	}{
		"its own":              {append(slices.Clone(strangers), renamed("tp4", "tp8"), artifact(logsName+"_recipe-0123", 28, own)), faulted},
		"only those of others": {strangers, diedUnseen},
		"a hashed name":        {[]results.Artifact{artifact("server_logs_9f2c", 29, own), artifact("server_logs_77aa", 32, other)}, faulted},
		"two hashed names":     {[]results.Artifact{artifact("server_logs_9f2c", 29, own), artifact("server_logs_77aa", 29, other)}, diedUnseen},
		"not zipped":           {[]results.Artifact{artifact(logsName, 29, gpuFault)}, faulted},
		"damaged":              {[]results.Artifact{artifact(logsName, 29, own[:len(own)-9])}, diedUnseen},
		"the cause, not the workers that waited for it": {[]results.Artifact{artifact(logsName, 29, zipped("logs.tar.gz", tarball(
			"logs/decode_0.out", "Watchdog timeout", "logs/trace.json", outOfMemory, "logs/prefill_1.out", gpuFault, "logs/router.log", novel,
		)))}, faulted},
	} {
		t.Run(name, func(t *testing.T) {
			wantResponse(t, builtIns(t).Diagnose(failedRun(stamped(diedLine, exitLine), c.artifacts...)), c.want)
		})
	}
}

func TestAMultiNodeJobsTarball(t *testing.T) {
	const name = "multi-node 8k1k / p1 | fox fp4 gb200 dyn-trt 1P (TP4) x 2D (TP4)   c4x16"
	d := builtIns(t).Diagnose(Run{
		Conclusion: "failure", Jobs: []resource.Job{job(name, "failure", 30)}, OpenLog: logs(map[string]string{name: "Run failed: no result\n" + exitLine}),
		OnGPU: jobs.OnGPU, OpenServerLogs: serverLogs(artifact("multinode_server_logs_fox_conc4x16_mi355x-amds_1", 29,
			zipped("multinode_server_logs.tar.gz", tarball("a.out", "Watchdog timeout", "b.out", "EngineCore failed to start.\n"+novel)))),
	})
	if wantResponse(t, d, "unknown, bisect"); !slices.Equal(d.Lines, []string{novel}) {
		t.Errorf("quoted %q", d.Lines)
	}
}

func TestFingerprintsTellFailuresApart(t *testing.T) {
	seen := map[string]string{}
	for _, alike := range [][]string{
		{novel, "[rank7]: TypeError: forward() got an unexpected keyword 'scale'"},
		{"KeyError: 0x7f3a in /tmp/abc/x.py", "KeyError: 0x55b1 in /tmp/xyz/x.py"},
		{outOfMemory, "torch.OutOfMemoryError: HIP out of memory. Tried to allocate 1 MiB"},
		{"error: unrecognized arguments: --a 1 --b", "error: unrecognized arguments: --b --a 2"},
		{"error: unrecognized arguments: --c"},
		{"error: argument --a: invalid choice: 'x'"},
		{"error: argument --b: invalid choice: 'x'"},
	} {
		for _, failure := range alike {
			got := builtIns(t).Diagnose(failedRun(stamped(failure))).Fingerprint
			if first, known := seen[got]; known != (failure != alike[0]) || known && first != alike[0] {
				t.Errorf("%q has the fingerprint of %q", failure, first)
			}
			seen[got] = alike[0]
		}
	}
}
