package messages

import (
	"encoding/json"
	"time"
)

// RunState is a step in a run's life.
type RunState string

// The states of a run. [Run.Next] says how it moves between them.
const (
	RunQueued     RunState = "queued"
	RunRunning    RunState = "running"
	RunCommitting RunState = "committing"
	RunHooks      RunState = "hooks"
	RunSucceeded  RunState = "succeeded"
	RunHookFailed RunState = "hook_failed"
	RunFailed     RunState = "failed"
	RunCancelled  RunState = "cancelled"
)

// Final reports whether a run in this state is over.
func (s RunState) Final() bool { return s.Committed() || s == RunFailed || s == RunCancelled }

// Committed reports whether a run in this state is over, with its data in place.
func (s RunState) Committed() bool { return s == RunSucceeded || s == RunHookFailed }

// Run is the record of a run. Only whoever holds its lease writes it.
type Run struct {
	Status
	Group string `json:"group"`
	Term  int    `json:"term"`

	Cause Cause `json:"cause,omitzero"`
	// Former says that a planner of format 1 may take the run, and FormerPlan that one has planned it.
	Former     bool `json:"-"`
	FormerPlan bool `json:"formerPlan,omitempty"`
	// Lane is set only in the stored record. If it has gone, the record is Stripped of all that format 1 lacks.
	Lane     int  `json:"lane,omitempty"`
	Stripped bool `json:"stripped,omitempty"`
	// Firing is set for a stored job's run, and Told once what follows its end is queued.
	Firing Blob `json:"firing,omitzero"`
	// InTurn says that the run is of an edited copy of a stored job, and waits until that job has no other run.
	InTurn bool `json:"inTurn,omitempty"`
	Told   bool `json:"told,omitempty"`

	Submission Blob `json:"submission"`
	// NoSecrets says that the submission is known to hold no password, and so need not be overwritten.
	NoSecrets bool `json:"noSecrets,omitempty"`
	// Plan leaves out the splits, so that executors need not load them all.
	Plan   Blob `json:"plan,omitzero"`
	Splits Blob `json:"splits,omitzero"`
	// Snapshots has the token of each database's snapshot. A child reads those of its root.
	Snapshots map[string]string `json:"snapshots,omitempty"`
	// Notes are the writer's intents and manifests.
	Notes map[string]Blob `json:"notes,omitempty"`

	// PartList has the tables of a run that has many, and Verifies says that it may have children that verify it.
	PartList Blob `json:"partList,omitzero"`
	Verifies bool `json:"verifies,omitempty"`
	// Batched says that the planner copies the small ones itself, and records those in the target's ledger alone.
	Batched bool `json:"batched,omitempty"`
	// CompleteParts has a bit for each part, the lowest first, which is set once that has succeeded.
	CompleteParts []byte `json:"completeParts,omitempty"`
	// Rounds is set if the run leads a stream.
	Rounds Rounds `json:"rounds,omitzero"`
	// Cut is where the source's log stood in the snapshot of a stream's load.
	Cut string `json:"cut,omitempty"`
	// Round is the parent's Resumes, when a child last began or went on.
	Round int `json:"round,omitempty"`
	// Committed is set once the rows are in place, if they are then to be indexed or verified.
	Committed bool `json:"committed,omitempty"`

	Prepared bool `json:"prepared,omitempty"`
	// Ending is the state that the run takes once its tasks are stopped and its hooks called.
	Ending RunState `json:"ending,omitempty"`
	// Folders lists those that a committed run wrote, if it has hooks.
	Folders Blob `json:"folders,omitzero"`
	// FileCounts has the rows and bytes in them, as far as the writer has counted.
	FileCounts Blob `json:"fileCounts,omitzero"`
	Resumes    int  `json:"resumes,omitempty"`
	// Resuming is the state that a reopened run was in, until a planner has made it ready to go on.
	Resuming RunState `json:"resuming,omitempty"`
	// Earlier is the status of a run that had failed or was cancelled, until it is clear that resuming is not refused.
	Earlier *Status `json:"earlier,omitempty"`
	// Footprint names what the run writes, to tell when a later one has written the same.
	Footprint string `json:"footprint,omitempty"`
	// Request is the hash of the idempotency key that it came with.
	Request string `json:"request,omitempty"`
	// Samples are for a chart of its speed.
	Samples []Sample `json:"samples,omitempty"`
	// Limited says that the job has a speed limit, which counts as waiting for the reader.
	Limited bool `json:"limited,omitempty"`
	// Restored says that the run comes from a backup, after which another fleet may have gone on with it.
	Restored bool `json:"restored,omitempty"`
	// Expired says that the run is being removed.
	Expired bool `json:"expired,omitempty"`
}

func (r Run) term() int   { return r.Term }
func (Run) isSpent() bool { return false }

// Status is the part of a run that its users see.
type Status struct {
	ID    string   `json:"id"`
	Job   string   `json:"job"`
	State RunState `json:"state"`
	// Waiting says what keeps the run from going on, if anything.
	Waiting   string    `json:"waiting,omitempty"`
	Submitted time.Time `json:"submitted"`
	Ended     time.Time `json:"ended,omitzero"`
	// Deadline is when a stored job's run must have succeeded, if it has one.
	Deadline time.Time `json:"deadline,omitzero"`
	// Pauses has one for each resume, but for those under a release that did not note them.
	Pauses []Pause `json:"pauses,omitempty"`
	// Delivery is the engine's word for how rows reach the target, once that is planned.
	Delivery string `json:"delivery,omitempty"`

	Tasks     int `json:"tasks"`
	TasksDone int `json:"tasksDone"`
	// Done counts the tasks that succeeded. Counts adds those in flight; once a
	// run has failed, its Written is what stayed in the target.
	Done   Counts `json:"done"`
	Counts Counts `json:"counts"`
	// Progress is an estimate from 0 to 1.
	Progress float64 `json:"progress"`
	Waits    Waits   `json:"waits"`

	// Parts counts the tables or content entries of a job that has many, and PartsDone those that succeeded.
	Parts     int `json:"parts,omitempty"`
	PartsDone int `json:"partsDone,omitempty"`
	// Comparison is what verifying found.
	Comparison json.RawMessage `json:"comparison,omitempty"`
	// Stream is set if the run leads one.
	Stream *StreamStatus `json:"stream,omitempty"`
	// Advanced says that an incremental run has moved its watermark.
	Advanced bool `json:"advanced,omitempty"`
	// Altered is set if the run has created or altered a table, which does not make it Touched.
	Altered *Altered `json:"altered,omitempty"`
	// Omitted is set if the run was to carry its source's definitions, and has left some behind.
	Omitted *Omitted `json:"omitted,omitempty"`
	// Touched says that the target may have been changed.
	Touched bool `json:"touched,omitempty"`
	// Kept has the labels of the first tasks, or tables, whose rows stayed after a failure,
	// out of TasksKept.
	Kept      []string `json:"kept,omitempty"`
	TasksKept int      `json:"tasksKept,omitempty"`
	// Unsettled, if set, is why it is not known which rows stayed.
	Unsettled string   `json:"unsettled,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	Error     string   `json:"error,omitempty"`
	// Remains is set once a run that did not succeed is settled.
	Remains *Remains `json:"remains,omitempty"`
	// Refusal is why the last try at resuming left the run as it was.
	Refusal string `json:"refusal,omitempty"`
}

// Waits sums the time that each side of the tasks spent waiting for the other.
type Waits struct {
	ForReader time.Duration `json:"forReader"`
	ForWriter time.Duration `json:"forWriter"`
}
