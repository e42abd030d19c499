# $1 and $name are filled in. zh.yaml has the same keys, but for those that end in -one.
# A class, metric, section, stage or verdict takes its name from the templates; list it here only to word it otherwise.
mark:
  comma: ", "
  pause: ", "
  colon: "$1: $2"
time:
  seconds: $1 s
  minutes: $1 min
  hours: $1 h
  days: $1 d
  ago: $1 ago
  in: in $1

state:
  queued: queued
  working: working
  parked: parked
  awaiting: awaiting
  ended: ended
stage:
  any: run
  probe: bisection probe
verdict:
  unknown: not compared
outcome:
  none: not started
  validated: validated
  regressed: regressed
  failed: failed
  closed-by-maintainer: closed
  superseded: superseded
  deferred: deferred
  handed-off: handed off
  withdrawn: withdrawn
  merged: merged
  checked: checked
  checks-failed: checks failed
about:
  validated: Validated by its full sweep
  regressed: It failed the gate
  failed: The new image did not pass
  closed-by-maintainer: A maintainer closed it
  superseded: Its candidate no longer applies
  deferred: Put off, for no fault of the image
  handed-off: A person has taken it over
  withdrawn: Its validation no longer holds
  merged: A maintainer merged it
  checked: No check objects, and nothing was measured
  checks-failed: Its checks did not pass
status:
  nothing: There was nothing to do
  next: About to start
  measured: Throughput $1 · $2
  working: Working on GitHub
  working-on: Working on the $1
reason:
  run-failed: A run failed
  incomplete: The results lack points or evals
  run-never-started: A run never started
  run-timed-out: A run did not end in time
  image-moved: The tag now names another image
  image-gone: The registry has deleted the new image
  main-changed: The family changed on the default branch
  foreign-commit: A person pushed to the branch
  hand-off-label: It has the hand-off label
  reopened: A person reopened it
  base-changed: A person changed the base branch
  second-agent: Another agent on the same account pushed to the branch; stop one of the two
  main-rewritten: A force-push removed a commit that the branch holds
  unlabelled: A person took the sweep label off
  conflict: It conflicts with the default branch
  stopped: A maintainer stopped it
  preempted: Its runs were preempted too often
  no-capacity: The cluster never had room
  infrastructure: The cluster kept failing
  error: The agent could not go on
  held: The pre-flight holds it
  checks-failed: A check failed
  checks-timed-out: Its checks did not end in time
  checks-forbidden: The token may not read checks and commit statuses
wait:
  run: Parked until the $stage ends
  preemption: Preempted; waiting for the scheduler to rerun the $stage
  review: Waiting for a review
  decision: Waiting for a decision
  dry-run: "Dry run: its next step would write to GitHub"
  turn: Asking for leave to start the $stage
  keys: $detail is no longer among the configured keys
  paused: $detail paused the fleet
  cluster: Waiting for our other run on $detail
  capacity: Waiting for room on $detail
  cluster-rest: $detail is resting after repeated failures
  budget: Waiting for GPU budget
  slot: Waiting for an active bump to finish
  reviewers: Too many pull requests await people
  rest: Resting after its last bump ($detail)
  canary: $detail tries this image first
  other-pull: "Another pull request moves this pin: $detail"
  bad-image: "This image is known to fail: $detail"
  rejected: "People turned this image down: $detail"
  too-large: It costs more than a day's GPU budget
  held: "Held before any run: $detail"
  unresolved: "Cannot start yet: $detail"
  checks: Waiting for the repository's own checks
  first-check: No check has appeared yet
event:
  opened: Opened a draft and froze the baseline
  parked: Started the $stage
  resumed: The $stage ended
  sweep-retried: The default branch moved, so the sweep starts again
  ended: "Outcome: $outcome"
  waiting: $wait
  preempted: The $stage was preempted
  rerun: Reran the failed jobs of the $stage
  repaired: Committed a repair, $commit
  unrepaired: "Made no repair: $detail"
  probing: Trying $detail
  retargeted: Going on with $detail
  kept-current: Merged the default branch in
  sync-held: Not synced, as a push would void the sign-off of $actor
  restarted: "Validating again: $detail"
  sync-declined: Not synced, as a push would cancel the running sweep
  duplicate: Cancelled a duplicate run
  asked: "$actor asked: $verb"
  recovered: Took the pull request up again after a loss of state
  checking: Waiting for the checks of $commit
  opened-checks: Opened the pull request
  restarted-checks: "Checking again: $detail"

verb:
  stop: Stop
  retry: Retry
  accept: Accept
  sync: Sync
  adopt: Adopt
  bump: Bump now
  pause: Pause
  resume: Resume
  forget: Forget
effect:
  stop: Cancel its runs and close its pull request
  retry: Try this bump again
  accept: Accept the regression and go on to review
  sync: Merge the default branch in, which voids any sign-off
  adopt: Validate the branch as it is now, with the person's commits
  bump: Put it first in the queue, whatever holds it back
  pause: Start no new bump or run. Runs under way go on
  resume: Start bumps and runs again
  forget: Stop acting on this lesson
taken:
  stop: Asked to stop $1.
  retry: Asked to retry $1.
  accept: Accepted the regression of $1.
  sync: Asked to sync $1 with the default branch.
  adopt: Asked to validate $1 as it is now.
  bump: Put $1 first in the queue.
  pause: Paused. Runs under way go on, and no new one starts.
  resume: Resumed.
  forget: Forgot $1.
via:
  github: a GitHub comment
  web: this page
  api: the command line or API

edit:
  rename: rename $name to $new
  rename-valued: replace $name with $new $value
  remove: remove $name
  set: set $name
  set-valued: set $name to $value
  copy: set $new as well as $name
  lower: lower $name by $value
  raise: raise $name by $value
source:
  preflight: pre-flight
  memory: another family
  signature: known failure
  command: repair command
finding:
  valid: valid
  removed: removed
  renamed: renamed
  no-longer-read: no longer read
  unknown: unknown
hold:
  engine-patch: patches the engine
  retired-model: retired model
  broken-pin: incompatible Dynamo
  removed-flag: removed flag
  blocked: cannot be proved
class:
  infrastructure: infrastructure
  preemption: preemption
  out-of-memory: out of memory
  image-bug: image bug
  incompatible: incompatible driver or GPU
  model-access: model access
  accuracy: accuracy
  unknown: unknown cause
  regression: regression
lesson:
  bad-image: bad image
  good-image: good image
  repair: repair
  infrastructure: cluster fault
learnt:
  bad-image: Fails on $where ($cause)
  good-image: Works on $where
  repair: "Worked on $where: $edits"
  infrastructure: $runner failed ($cause)
pin:
  stale: behind
  blocked: blocked
  current: up to date
  gone: deleted
  custom: custom
  ignored: ignored
  error: error
warning:
  expiring: expires soon
  flavour-ended: flavour ended
  digest-moved: tag moved
  may-be-older: may be older
  unchecked: unchecked
channel:
  same: same line as now
  nightly: nightly
  release: release

metric:
  tput_per_gpu: Total throughput
  output_tput_per_gpu: Output throughput
  mean_ttft: Time to first token
  mean_tpot: Time per output token
  median_ttft: Median time to first token
  median_tpot: Median time per output token
  p90_ttft: P90 time to first token
axis:
  median_tpot: Median interactivity (tokens/s per user)
  mean_tpot: Interactivity (tokens/s per user)
  p90_intvty: P90 interactivity (tokens/s per user)
  p90_full_response_intvty: P90 full-response interactivity (tokens/s per user)
signal:
  better: better than noise
  worse: worse than noise
noise:
  history: from the baseline's history
  smoke-and-sweep: from the smoke run and sweep
  history-and-smoke: from history and the smoke run
  floor: the configured floor
  raised-floor: from a few repeats
rule:
  throughput-loss: over the limit on throughput loss
  latency-loss: over the limit on latency
  request-errors: too many failed requests
  eval-loss: over the limit on accuracy loss
  eval-floor: under the lowest score allowed
cause:
  missing: no result
  missing-field: the result lacks $got
  bad-value: $got is no usable number
  benchmark-failed: the benchmark failed
  wrong-image: measured on $got
  wrong-recipe: measured with another recipe
  duplicate: measured too often
  foreign: not in the matrix
  no-baseline: no baseline
  ambiguous: several baselines look alike
  bad-baseline: the baseline's $got is unusable
  unknown-dataset: dataset unknown
  other-dataset: dataset $got, not $want
  other-statistic: statistic $got, not $want
  other-sample-count: sample counts differ
  wrong-commit: the run measured commit $got, not $want
  manifest-mismatch: the sweep's manifest disagrees in $got
  artifact-expired: the artifact $got has expired
  artifact-too-large: the artifact $got is too large
  artifact-corrupt: "the artifact $got is unreadable: $detail"

health:
  credential: GitHub rejects the agent's credential, so it sees no close and can cancel no run.
  state: The agent's state cannot be written, so no bump moves and no run is cancelled.
  repository: The repository's name now belongs to another repository.
  default-branch: The default branch is broken, so no bump can start or sync.
  fleet: The fleet's workflow does not answer.
  poll: The poll of GitHub is stale, so a close or an ended run may go unseen.
  discovery: Discovery keeps failing, so newer images go unseen.

remedy:
  credential: Put a valid token in github.token-file, which is read again. A new GITHUB_TOKEN or App key needs a restart.
  state: Make room on the state directory's disk and lift any limit on file size. With a cluster, check Temporal and its database.
  repository: Stop the agent, set repo to the first repository's present name, and start it again.
  default-branch: Correct the file on the default branch. The agent then goes on by itself.
  fleet: Check that Temporal and a worker are running, and look in the log for a failing workflow task.
  poll: Check the network, GitHub's status and the rate limit; nightbump doctor tries them.
  discovery: Run nightbump plan with the same settings to see the fault.

page:
  problem-since: This began $1.
  queue: Queue
  fleet: Fleet
  memory: Memory
  activity: Activity
  skip: Skip to the content
  light: Switch to light
  dark: Switch to dark
  other-language: 中文
  stale: The agent does not answer. This is what it last showed.
  dry-run: "Dry run: nothing is written to GitHub and no run starts."
  one-at-a-time: One bump runs at a time, as neither the scheduler's status nor a low queue priority protects people's jobs.
  paused: $1 paused the fleet $2. Runs under way go on, and no new one starts.
  discovered: Registries checked $1
  undiscovered: The first look at the registries has not ended yet.
  acting-as: Acting as $1
  change-name: Change name
  sign-out: Sign out
  refused: "Not done: $1"
  missing: There is no such page
  trouble: The agent could not answer
  trouble-about: It may be busy, or Temporal may be out of reach.
  back: Back to the queue
  checks-only: Nothing is measured here. Bumps get the pre-flight and the repository's own checks.
filter:
  label: Filters
  owner: Owner
  hardware: Hardware
  engine: Engine
  any: All
  apply: Apply
  clear: Clear filters
  none: Nothing matches these filters.
column:
  bump: Bump
  status: Status
  owners: Owners
  gpu-hours: GPU h
  age: Age
  actions: Actions
  key: Key and image
  behind: Behind
  lesson: Lesson
  learnt-by: Learnt by
  expires: Expires
  when: When
  who: Who
  what: What
  via: Through
  run: Run
  result: Result
  point: Point
  notes: Notes
  old: Old
  new: New
  change: Change
queue:
  ready: $1 ready for review
  decision: $1 need a decision
  decision-one: 1 needs a decision
  calm: Nothing needs you
  empty: No bump is open or queued. The fleet page says why each pin stays as it is.
  budget: GPU hours, last 24 h
  budget-of: of $1
  spent: $1 spent
  reserved: $1 reserved
  mergeable: mergeable
  conflicts: conflicts
  behind: $1 days behind
  behind-one: 1 day behind
  expired: pin deleted
  more-moves: and $1 more keys
  more-moves-one: and 1 more key
  repairs: $1 repairs
  repairs-one: 1 repair
  estimate: Estimate for one smoke run and one sweep
  until: at most $1 more
  review: Review
  held: held
  too-large: too large
bump:
  on-github: Open on GitHub
  asked-by: Asked for by
  started: Started
  gpu-hours: GPU hours
  estimated: $1 estimated
  timeline: Timeline
  edit: The edit
  stack: Software stack
  unmoved: Swept too, on the same image
  repairs: Repairs
  preflight: Pre-flight
  preflight-counts: $1 of $2 flags and variables are valid in the new engine.
  preflight-unknown: "Neither engine's source shows these, so something else may read them: $1"
  preflight-empty: No flag or variable was checked.
  preflight-unchecked: "Not checked: $1"
  overridden: Holds that were overridden
  diff: Diff
  diff-cut: The diff is cut short here. GitHub has all of it.
  diff-failed: "The diff could not be read: $1"
  runs: Runs
  attempt: attempt $1
  passed: passed
  not-passed: did not pass
  culprit: Bisection
  culprit-found: $1 runs narrowed down $2 images, measuring $3.
  first-bad: First bad
  last-good: Last good
  none-good: No image newer than the pin is good.
  commits: Upstream commits between them
  failing-run: The failing run
results:
  sweep: Results of the full sweep
  smoke: Results so far
  complete: all verified
  incomplete: incomplete
  gate-passed: gate passed
  gate-failed: gate failed
  mean-of: geometric mean of $1 points
  mean-of-one: 1 point
  median-of: median of $1 points
  median-of-one: 1 point
  threshold: marked from $1%
  stands-for: stands for the median of $1 points
  within-noise: within noise
  curves: Throughput against interactivity
  curves-about: Up and to the right is better. Points are labelled by concurrency.
  old-image: old image
  new-image: new image
  y: $1 (tokens/s per GPU)
  deltas: Each point against its noise
  deltas-about: A change inside the grey band is what noise alone could give.
  noise: Noise $1% a run, $2
  was: was $1
  band: "Band: $1 to $2"
  higher: higher is better
  lower: lower is better
  table: The same figures as a table
  unmoved: image unchanged
  dropped: "A merge would take these published points off the curve: $1"
fleet:
  title: $1 pins
  title-one: 1 pin
  behind: $1 behind, by a median of $2 days.
  deleted: $1 deleted from their registry.
  deleted-one: 1 deleted from its registry.
  current: None is behind.
  by-hand: Bump keys of your choice
  by-hand-about: All the keys go into one pull request. Give an image, a channel or neither.
  keys: Keys or globs
  image: Image
  channel: Channel
  configured: as configured
memory:
  about: What one bump has learnt for the others. Each lesson expires by itself.
  empty: The fleet remembers nothing at present.
  forget-all: Forget all
activity:
  about: Who asked for what, latest first.
  empty: Nobody has asked for anything yet.
confirm:
  stop: Stop $1?
  stop-about: Its runs are cancelled, and its pull request, if it has one, is closed. Retry starts it again.
  forget: Forget all lessons?
  forget-about: Images that are known to fail will be tried again, on GPUs.
  who: Who is asking?
  name: Your name
  name-about: It is recorded with each action, and may appear on GitHub. This browser remembers it.
  bad-name: Give a name of 1 to 64 printable characters.
  save: Save
  cancel: Cancel
sign-in:
  title: Sign in
  token: Token
  token-about: The content of the file that web.token-file names.
  wrong: That is not the token.
  slow-down: Too many wrong tokens. Wait a few seconds.
