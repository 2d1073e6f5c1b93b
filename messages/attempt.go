package messages

import (
	"fmt"
	"time"
)

const (
	keptAttempts     = 20
	maxAttemptsError = 500
)

// Attempt is where and how one try at a task ran.
type Attempt struct {
	Executor string    `json:"executor"`
	Started  time.Time `json:"started"`
	// Ended is zero while it runs. Fault is empty if it succeeded.
	Ended time.Time `json:"ended,omitzero"`
	Fault Fault     `json:"fault,omitempty"`
	Error string    `json:"error,omitempty"`
	Read  int64     `json:"read"`
}

func (t *Task) beginAttempt(executor string) {
	t.Attempts = append(t.Attempts[max(len(t.Attempts)-keptAttempts+1, 0):], Attempt{Executor: executor, Started: time.Now()})
}

// EndAttempt notes the task's outcome as that of its open attempt, if it has both.
func (t *Task) EndAttempt() {
	if len(t.Attempts) == 0 || t.State == TaskRunning {
		return
	}
	if last := &t.Attempts[len(t.Attempts)-1]; last.Ended.IsZero() {
		last.Ended, last.Fault, last.Error, last.Read = time.Now(), t.Fault, fmt.Sprintf("%.*s", maxAttemptsError, t.Error), t.Counts.Read
	}
}
