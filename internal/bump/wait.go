package bump

import (
	"time"
)

// WaitReason is why a bump does not go on.
type WaitReason string

// What a bump with a pull request waits for. The last five also keep one in the queue.
const (
	WaitRun        WaitReason = "run"
	WaitPreemption WaitReason = "preemption" // for the scheduler's own rerun
	WaitReview     WaitReason = "review"
	WaitDecision   WaitReason = "decision"
	WaitDryRun     WaitReason = "dry-run"     // its next step would be a write
	WaitTurn       WaitReason = "turn"        // the fleet has not answered yet
	WaitChecks     WaitReason = "checks"      // the repository's own
	WaitFirstCheck WaitReason = "first-check" // none is listed yet, and none may ever be
	WaitKeys       WaitReason = "keys"        // Detail is a key that is no longer configured

	WaitPaused      WaitReason = "paused"       // Detail is who paused
	WaitCluster     WaitReason = "cluster"      // Detail is the cluster, which has our runs already
	WaitCapacity    WaitReason = "capacity"     // Detail is the cluster, which people need or which has too few free nodes
	WaitClusterRest WaitReason = "cluster-rest" // Detail is the cluster, after repeated infrastructure failures
	WaitBudget      WaitReason = "budget"
)

// What else keeps a bump in the queue.
const (
	WaitSlot       WaitReason = "slot"       // the limit of active bumps
	WaitReviewers  WaitReason = "reviewers"  // the limit of pull requests awaiting people
	WaitRest       WaitReason = "rest"       // Detail is the family's last outcome
	WaitCanary     WaitReason = "canary"     // Detail is the family that tries the image first
	WaitOtherPull  WaitReason = "other-pull" // Detail is the URL of anyone's pull request that moves the pin
	WaitBadImage   WaitReason = "bad-image"  // Detail is the image
	WaitRejected   WaitReason = "rejected"   // people closed or rolled back the image in Detail
	WaitTooLarge   WaitReason = "too-large"  // for a day's budget; needs a person
	WaitHeld       WaitReason = "held"       // by the pre-flight, for what Detail says; needs a person
	WaitUnresolved WaitReason = "unresolved" // Detail is the error
)

// Wait is what a bump waits for.
type Wait struct {
	Reason WaitReason
	Detail string    `json:",omitempty"`
	Since  time.Time `json:",omitzero"`
	Until  time.Time `json:",omitzero"` // when it ends at the latest, if that is known
}
