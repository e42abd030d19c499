package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/sandbox/bench"
	"github.com/nightbump/nightbump/internal/sandbox/hub"
)

// Fate is what befalls a family's runs, whatever their image.
type Fate struct {
	Holds      bool // GPU jobs go on until they are cancelled or released
	LosesPoint bool // one job of each sweep passes without uploading one of its points
	Preempted  bool // the first sweep loses half of its throughput jobs
	MainMoves  bool // other entries land during the world's first such sweep, and one after it
	Noisy      bool // measurements scatter as those of real GPUs do
}

// Disruption is a failure of a job that is none of its image's doing.
type Disruption int

// The disruptions.
const (
	undisrupted Disruption = iota
	NodeFault              // the job fails, as its node's disk is full
	Preemption             // the job ends cancelled
	TimeLimit              // the job ends cancelled, and its annotation says why
)

func (d Disruption) result(j gpuJob, log []string) hub.Result {
	switch d {
	case Preemption:
		return hub.Result{CutShort: hub.Preempted, Log: append(log, "slurmstepd: error: *** JOB 48151 ON "+j.runner+" CANCELLED DUE TO PREEMPTION ***")}
	case TimeLimit:
		return hub.Result{CutShort: hub.TimedOut, Log: log}
	default:
		return j.failedLaunch(append(log, "tar: write error: No space left on device", "slurmstepd: error: pyxis: failed to create container filesystem"))
	}
}

type plannedDisruption struct {
	runner string
	kind   Disruption
}

// conditions is the state of the fleet that changes while it runs.
type conditions struct {
	mu        sync.Mutex
	planned   []plannedDisruption
	waiting   map[string]int // people's jobs, by runner label
	preempted map[string]bool
	holding   bool
	released  bool
	gate      chan struct{} // closed to release the jobs that are held now
	mainMoved bool
	settled   bool
}

// Disrupt strikes one job in each of the next attempts that run anything on a
// runner label, or with "" on any.
func (c *Cluster) Disrupt(runner string, kind Disruption, attempts int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.planned = append(c.planned, slices.Repeat([]plannedDisruption{{runner, kind}}, attempts)...)
}

// nextDisruption uses one up, unless this attempt has had its own.
func (x *execution) nextDisruption(runner string) Disruption {
	x.mu.Lock()
	defer x.mu.Unlock()
	at := slices.IndexFunc(x.planned, func(p plannedDisruption) bool { return p.runner == "" || p.runner == runner })
	if at < 0 || x.disrupted {
		return undisrupted
	}
	kind := x.planned[at].kind
	x.planned, x.disrupted = slices.Delete(x.planned, at, at+1), true
	return kind
}

// QueuePeople sets how many jobs of people's the scheduler shows waiting for a runner label.
func (c *Cluster) QueuePeople(runner string, jobs int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[runner] = jobs
}

// Hold makes the GPU jobs that start from now on last until Release.
func (c *Cluster) Hold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holding = true
}

// Release lets held jobs finish, and holds no more of them, whatever their Fate.
func (c *Cluster) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.gate)
	c.gate, c.holding, c.released = make(chan struct{}), false, true
}

// heldUntil returns what a matrix has to wait for, or nil.
func (x *execution) heldUntil() <-chan struct{} {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.holding || x.fate.Holds && !x.released {
		return x.gate
	}
	return nil
}

func (c *Cluster) fateOf(rows []bench.Row) (fate Fate) {
	for _, row := range rows {
		if c.Fate != nil && fate == (Fate{}) {
			fate = c.Fate(row)
		}
	}
	return fate
}

// preempt takes the nodes of the later half of the throughput jobs, once for each family.
func (x *sweeping) preempt(jobs []gpuJob) {
	if !x.fate.Preempted || len(jobs) == 0 || !x.firstPreemption(jobs[0].row.Family()) {
		return
	}
	throughput := len(slices.DeleteFunc(slices.Clone(jobs), isEval))
	for i := throughput / 2; i < len(jobs); i++ {
		if isThroughput(jobs[i]) {
			jobs[i].disruption = Preemption
		}
	}
	if x.SchedulerReruns > 0 {
		x.attempt.Afterwards(x.SchedulerReruns, func() { _ = x.attempt.RerunFailed() }) // refused only if nothing is left to rerun
	}
}

func (c *Cluster) firstPreemption(family string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := !c.preempted[family]
	c.preempted[family] = true
	return first
}

// lateEntryDelay leaves an agent time to validate the sweep first.
const lateEntryDelay = 3 * time.Second

// moveMain lands two entries now and one after the sweep. It does so once in a
// world's life, so that other sweeps find a moment to start.
func (x *sweeping) moveMain() error {
	x.mu.Lock()
	first := x.fate.MainMoves && !x.mainMoved
	x.mainMoved = x.mainMoved || first
	x.mu.Unlock()
	if !first {
		return nil
	}
	x.attempt.Afterwards(lateEntryDelay, func() {
		landed := x.landEntry("Measure again after a firmware update") == nil
		x.mu.Lock()
		defer x.mu.Unlock()
		x.settled = landed
	})
	return errors.Join(x.landEntry("Measure again after a driver update"), x.landEntry("Measure again on the repaired nodes"))
}

// LateEntryLanded reports whether the last entry of Fate.MainMoves is on the default branch.
func (c *Cluster) LateEntryLanded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settled
}

// LateEntryDue reports whether the default branch has moved for Fate.MainMoves, and is to move once more.
func (c *Cluster) LateEntryDue() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.mainMoved && !c.settled
}

// landEntry appends an entry for a key that this sweep leaves alone, if there is one.
func (x *sweeping) landEntry(description string) error {
	repo, err := x.tree.repo()
	if err != nil {
		return err
	}
	pins := repo.Pins()
	other := slices.IndexFunc(pins, func(pinned pin.Pin) bool {
		return !slices.ContainsFunc(x.entries, func(e entry) bool { return slices.Contains(e.Keys, pinned.Key) })
	})
	return x.attempt.Hub().Land(description, AppendEntry(pins[max(other, 0)].Key, description))
}

// AppendEntry returns an edit for hub.Land that adds an entry to the changelog.
func AppendEntry(key, description string) func(fs.FS) (map[string][]byte, error) {
	return func(files fs.FS) (map[string][]byte, error) {
		path := NewTree(files).changelogPath()
		text, err := fs.ReadFile(files, path)
		if !bytes.HasSuffix(text, []byte("\n\n")) {
			text = append(text, '\n')
		}
		text = fmt.Appendf(text, "- config-keys:\n    - %s\n  description:\n    - %q\n  pr-link: XXX\n", key, description+".")
		return map[string][]byte{path: text}, err
	}
}
