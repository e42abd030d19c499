package bump

import "slices"

// Step is what a bump's workflow does next. A long wait is a step that repeats.
// People see a State instead. Temporal stores the names.
type Step string

// The steps.
const (
	StepPreparing  Step = ""           // reading the repository, or the pull request of a lost workflow
	StepDryRun     Step = "rehearsed"  // stopped before the first write
	StepOpening    Step = "opening"    // pushing the edit and opening the pull request
	StepQueueing   Step = "queueing"   // waiting for the fleet's permit to start a run
	StepStarting   Step = "starting"   // dispatching a run, labelling for a sweep, or running failed jobs again
	StepParked     Step = "parked"     // waiting for the run to end, and then judging it
	StepPreempted  Step = "preempted"  // waiting for the scheduler's own rerun
	StepChecking   Step = "checking"   // waiting for the repository's own checks, where nothing is measured
	StepConcluding Step = "concluding" // cancelling runs and posting the outcome
	StepReviewing  Step = "reviewing"  // waiting for a merge, a close or a command
	StepFinished   Step = "finished"
)

// Transitions lists the steps that may follow each step. Every step may also repeat.
var Transitions = map[Step][]Step{
	StepPreparing:  {StepOpening, StepDryRun, StepReviewing, StepConcluding}, // reviewing: recovered
	StepDryRun:     {StepConcluding},
	StepOpening:    {StepQueueing, StepChecking, StepConcluding},
	StepQueueing:   {StepStarting, StepParked, StepConcluding}, // parked: on a run that exists already
	StepStarting:   {StepParked, StepQueueing, StepConcluding}, // queueing: another run is needed instead
	StepParked:     {StepQueueing, StepPreempted, StepConcluding},
	StepPreempted:  {StepQueueing, StepConcluding},
	StepChecking:   {StepConcluding},
	StepConcluding: {StepReviewing, StepFinished},
	StepReviewing:  {StepQueueing, StepChecking, StepConcluding}, // the first two: sent back to work
	StepFinished:   {},
}

// CanMoveTo reports whether Transitions allows a move.
func (s Step) CanMoveTo(next Step) bool { return s == next || slices.Contains(Transitions[s], next) }
