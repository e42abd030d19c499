package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	"github.com/nightbump/nightbump/internal/sandbox/images"
)

const (
	evalFloor  = 0.90
	verifyStep = "Verify eval scores"
)

// gpuJob is one row of a matrix on one runner.
type gpuJob struct {
	*execution
	row        bench.Row
	runner     string
	loses      int // the concurrency whose result is not uploaded, or 0
	disruption Disruption
}

func (j gpuJob) launchStep() string {
	if j.row.Multinode {
		return "Launch multi-node job script"
	}
	return "Launch job script"
}

func (j gpuJob) in(matrix string) hub.Job {
	return hub.Job{
		// The matrix's name ends in a slash, and GitHub adds its own before a called workflow's job.
		Name:  matrix + " / " + jobName(j.row, j.priority()),
		Label: j.row.Runner, Runner: j.runner, Work: j.work,
		Steps: []string{"Set up job", "Resource cleanup (pre-run)", "Run actions/checkout", j.launchStep(), "Upload result", verifyStep},
	}
}

func (j gpuJob) stem() string { return stem(j.row, j.runner, j.tree.E2E()) }

func (j gpuJob) work() hub.Result {
	log := []string{"+ bash ./runners/launch.sh", "IMAGE=" + j.row.Image, "srun: job allocated on " + j.runner}
	if j.disruption == undisrupted {
		j.disruption = j.nextDisruption(j.row.Runner)
	}
	if j.disruption != undisrupted {
		return j.disruption.result(j, log)
	}
	args, err := j.tree.readRecipe(j.row)
	if err != nil {
		return j.failedLaunch(append(log, "ValueError: "+err.Error()))
	}
	traits, fault := j.importImage()
	if fault != nil {
		return j.failedLaunch(append(log, fault...))
	}
	rocm := strings.HasPrefix(j.row.Hardware(), "mi")
	if crash := j.Engines.Serving(j.row.Framework).Start(args, traits, rocm); crash != nil {
		// The job's own log says only that something went wrong earlier.
		result := j.failedLaunch(append(log, "Waiting for the server at http://localhost:8888/health", "Process died before http://localhost:8888/health became ready"))
		result.Uploads = j.serverLogs(crash)
		return result
	}
	server := []string{"INFO: Loading " + j.row.Model, "INFO: Application startup complete."}
	seed := fmt.Sprint(j.attempt.RunID, j.attempt.Number, j.runner)
	result := hub.Result{Log: append(log, server...), Uploads: j.serverLogs(server)}
	if !j.row.EvalOnly {
		result.Uploads = append(result.Uploads, j.benchmark(traits, seed)...)
		if j.loses != 0 {
			result.Log = append(result.Log, fmt.Sprintf("##[warning]No files were found for concurrency %d.", j.loses))
		}
		return result
	}
	score := bench.Evaluate(j.row, traits, seed)
	result.Uploads = append(result.Uploads, j.evaluation(score))
	if score.Task == "gsm8k" && score.Value < evalFloor {
		result.FailedStep = verifyStep
		result.Log = append(result.Log, fmt.Sprintf("FAIL: gsm8k exact_match,strict-match = %.4f (< %.2f)", score.Value, evalFloor))
	}
	return result
}

func (j gpuJob) failedLaunch(log []string) hub.Result {
	return hub.Result{FailedStep: j.launchStep(), Log: append(log,
		"srun: error: "+j.runner+": task 0: Exited with exit code 1", "Run failed: Benchmark result "+j.stem()+".json not found.")}
}

// importImage returns how the image behaves, or the log of why the node cannot run it.
func (j gpuJob) importImage() (bench.Traits, []string) {
	row := j.row
	key := importKey{row.Image, row.Hardware()}
	if cached, ok := j.imported.Load(key); ok {
		traits, _ := cached.(bench.Traits)
		return traits, nil
	}
	if j.needsOperator() {
		return bench.Traits{}, []string{"pyxis: failed to create container filesystem: the squash file of " + row.Image + " has not been staged"}
	}
	traits, err := j.Registry.Pull(row.Image, row.Arch())
	switch {
	case errors.Is(err, images.ErrArchitecture):
		return traits, []string{"[INFO] Fetching image manifest list", "enroot-switchroot: failed to execute: /bin/sh: Exec format error"}
	case err != nil:
		return traits, []string{"[INFO] Fetching image manifest list", fmt.Sprintf("[ERROR] Could not import %s: %v", row.Image, err)}
	}
	j.imported.Store(key, traits)
	return traits, nil
}

// needsOperator reports whether the row's launcher imports no image by itself.
func (j gpuJob) needsOperator() bool {
	hardware := j.row.Hardware()
	return !j.tree.E2E() && j.row.Multinode && (hardware == "h100" || hardware == "h200" && j.row.Prefix != "glm5.2")
}

func encode(value any) []byte {
	data, _ := json.MarshalIndent(value, "", "  ") // records hold only text and finite numbers
	return data
}

func upload(name, file string, data []byte) hub.Upload {
	return hub.Upload{Name: name, Files: map[string][]byte{file: data}}
}

func (j gpuJob) measure(conc int, traits bench.Traits, seed string) bench.Sample {
	if j.fate.Noisy {
		return bench.MeasureNoisily(j.row, conc, traits, fmt.Sprint(j.attempt.RunID, j.attempt.Number))
	}
	return bench.Measure(j.row, conc, traits, seed)
}

func (j gpuJob) benchmark(traits bench.Traits, seed string) []hub.Upload {
	row, stem := j.row, j.stem()
	results := hub.Upload{Name: "bmk_" + stem, Files: map[string][]byte{}}
	if row.Agentic() {
		results.Name = "bmk_agentic_" + stem
	}
	for _, conc := range row.MeasuredConcs() {
		file := stem
		if row.Multinode {
			file += fmt.Sprintf("_conc%d", conc)
		}
		if !row.Agentic() {
			file = "agg_" + file
		}
		if conc != j.loses {
			results.Files[file+".json"] = encode(row.Result(j.measure(conc, traits, seed), j.tree.E2E()))
		}
	}
	uploads := []hub.Upload{upload("gpu_metrics_"+stem, "gpu_metrics.csv", []byte("timestamp,index,power\n"))}
	if len(results.Files) > 0 {
		uploads = append(uploads, results)
	}
	return uploads
}

const evalOutput = "results_sandbox.json"

func (j gpuJob) evalArtifact() string {
	name := "eval_" + j.row.Name + "_" + j.stem()
	if j.row.Multinode {
		name = "eval_" + j.stem()
	}
	return strings.TrimSuffix(name+"_"+j.row.Suite, "_")
}

func (j gpuJob) evaluation(score bench.Score) hub.Upload {
	return hub.Upload{Name: j.evalArtifact(), Files: map[string][]byte{
		"meta_env.json": encode(j.row.EvalMeta()), evalOutput: encode(j.row.EvalOutput(score)),
	}}
}

func (j gpuJob) serverLogs(lines []string) []hub.Upload {
	text := []byte(strings.Join(lines, "\n") + "\n")
	switch {
	case j.row.Multinode:
		return []hub.Upload{upload("multinode_server_logs_"+j.stem(), "multinode_server_logs.tar.gz", tarball("logs/server.log", text))}
	case j.row.EvalOnly:
		return []hub.Upload{upload("eval_server_logs_"+j.stem(), "server.log", text)}
	default:
		return []hub.Upload{upload("server_logs_"+j.stem(), "server.log", text)}
	}
}
