// Package cluster stands in for InferenceX's two benchmark workflows and the GPU
// fleet under them. What a job measures, or why it fails, follows from the files
// at its commit and from the image that they name.
package cluster

import (
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/engine"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
	"github.com/nightbump/nightbump/internal/sandbox/images"
	"github.com/nightbump/nightbump/internal/target/inferencex"
)

// Config describes a Cluster.
type Config struct {
	Git      *gitstore.Store
	Registry *images.Registry
	Engines  engine.Engines
	// Imported lists the rows whose images the nodes already hold.
	Imported []bench.Row

	ControlJob, GPUJob time.Duration        // how long each takes
	Fate               func(bench.Row) Fate // optional
	// SchedulerReruns is how long after a preempted sweep the scheduler reruns it; 0 for never.
	SchedulerReruns time.Duration
}

// Cluster runs the workflows.
type Cluster struct {
	Config
	// imported holds bench.Traits by importKey. An image is cached under its
	// spelling, so a pruned tag goes on working and a moved one is not noticed.
	imported sync.Map
	conditions
}

type importKey struct{ image, hardware string }

// New returns a Cluster.
func New(config Config) *Cluster {
	c := &Cluster{Config: config}
	c.waiting, c.preempted, c.gate = map[string]int{}, map[string]bool{}, make(chan struct{})
	for _, row := range config.Imported {
		c.imported.Store(importKey{row.Image, row.Hardware()}, bench.Traits{})
	}
	return c
}

// Workflows returns the workflows by file name.
func (c *Cluster) Workflows() map[string]hub.Workflow {
	return map[string]hub.Workflow{"e2e-tests.yml": dispatched{c}, "run-sweep.yml": sweep{c}}
}

// Tree is InferenceX at one commit.
type Tree struct {
	files fs.FS
	root  string // of the configs, recipes and changelog: empty, or ending in a slash
	repo  func() (*inferencex.Repo, error)
}

const e2eRoot = "inferencex-e2e/"

// NewTree detects the layout of files.
func NewTree(files fs.FS) *Tree {
	t := &Tree{files: files, repo: sync.OnceValues(func() (*inferencex.Repo, error) { return inferencex.Load(files) })}
	if _, err := fs.Stat(files, e2eRoot+"configs"); err == nil {
		t.root = e2eRoot
	}
	return t
}

func (c *Cluster) tree(sha string) (*Tree, error) {
	files, err := c.Git.FS(sha)
	return NewTree(files), err
}

// E2E reports whether the tree has the inferencex-e2e/ layout and its contract.
func (t *Tree) E2E() bool { return t.root == e2eRoot }

// Check returns why the generator cannot read the tree at all.
func (t *Tree) Check() error {
	_, err := t.repo()
	return err
}

func (t *Tree) changelogPath() string { return t.root + "perf-changelog.yaml" }

// generate returns the throughput rows and then the eval rows of some keys.
func (t *Tree) generate(keys []string, filter inferencex.Filter) (throughput, evals []bench.Row, err error) {
	repo, err := t.repo()
	if err != nil {
		return nil, nil, err
	}
	matrix, err := repo.Matrix(keys, filter)
	if err != nil {
		return nil, nil, err
	}
	if throughput, err = bench.Rows(matrix.Throughput); err != nil {
		return nil, nil, err
	}
	t.attachClients(throughput)
	evals, err = bench.Rows(matrix.Evals)
	return throughput, evals, err
}

// sweepRows is generate for a sweep, whose throughput rows have fingerprints.
func (t *Tree) sweepRows(keys, scenarios []string) ([]bench.Row, error) {
	throughput, evals, err := t.generate(keys, inferencex.Filter{Scenarios: scenarios})
	for i, row := range throughput {
		throughput[i].Fingerprint = t.fingerprint(row)
	}
	return append(throughput, evals...), err
}

// fingerprint covers the recipe's text too in the inferencex-e2e/ layout, by a
// rule that is the sandbox's own: a client has to read it, not compute it.
func (t *Tree) fingerprint(row bench.Row) string {
	hash := row.Hash("conc", "exp-name")
	if !t.E2E() {
		return hash
	}
	recipe, _ := fs.ReadFile(t.files, t.root+parseRecipeName(row.Recipe).path) // the launch reports a missing one
	return bench.Row{Fields: map[string]any{"row": hash, "recipe": string(recipe)}}.Hash()
}

// Published returns what sweeping each key measures. A key that the generator
// refuses has never been swept.
func (t *Tree) Published() ([]bench.Row, error) {
	repo, err := t.repo()
	if err != nil {
		return nil, err
	}
	var all []bench.Row
	for _, pin := range repo.Pins() {
		if rows, err := t.sweepRows([]string{pin.Key}, nil); err == nil {
			all = append(all, rows...)
		}
	}
	return all, nil
}

// Teach has the engines accept every flag that rows are launched with, since those rows have been published.
func (t *Tree) Teach(engines engine.Engines, rows []bench.Row) {
	seen := map[[2]string]bool{}
	for _, row := range rows {
		name, _ := recipeOf(row)
		e, use := engines.Serving(row.Framework), [2]string{row.Framework, name}
		if e == nil || seen[use] {
			continue
		}
		seen[use] = true
		if args, err := t.readRecipe(row); err == nil {
			e.Learn(args)
		}
	}
}

// control runs a job on a GitHub-hosted runner.
func (c *Cluster) control(a *hub.Attempt, name string, always bool, steps []string, work func() hub.Result) hub.Conclusion {
	return a.Run(hub.Matrix{Name: name, Takes: c.ControlJob, Always: always, Jobs: []hub.Job{{
		Name: name, Label: "ubuntu-latest", Runner: "GitHub Actions 1", Steps: append([]string{"Set up job"}, steps...), Work: work,
	}}})
}

// failed is the result of a step whose script raised err.
func failed(step string, err error) hub.Result {
	return hub.Result{FailedStep: step, Log: []string{fmt.Sprintf("ERROR: %v", err)}}
}
