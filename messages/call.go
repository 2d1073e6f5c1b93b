package messages

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Call is the record of one hook's call. It has the states of a [Task].
type Call struct {
	// Name is unique within the run.
	Name  string    `json:"name"`
	State TaskState `json:"state"`
	Term  int       `json:"term"`
	// Hook is the index among the job's hooks, and Summary what it is told.
	Hook    int     `json:"hook"`
	Label   string  `json:"label,omitempty"`
	Summary Summary `json:"summary"`
	// Elapsed is how long after its submission the run made the call.
	Elapsed time.Duration `json:"elapsed,omitempty"`
	// Place is the hook's among those that the job lists, from 1. It finds the hook where only some can be loaded.
	Place int `json:"place,omitempty"`
	// Resumes is the run's, when the attempts were last counted from zero.
	Resumes      int `json:"resumes,omitempty"`
	Failures     int `json:"failures,omitempty"`
	Abandonments int `json:"abandonments,omitempty"`
	// Done counts the steps that need not be made again.
	Done int `json:"done,omitempty"`
	// IsQuestion says that the hook is only asked whether the run may write. Objection is its reason why not.
	IsQuestion bool   `json:"isQuestion,omitempty"`
	Objection  string `json:"objection,omitempty"`

	// The rest is of the latest attempt. Outage is how long its fault is expected to last.
	Fault    Fault         `json:"fault,omitempty"`
	Error    string        `json:"error,omitempty"`
	Outage   time.Duration `json:"outage,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
}

func (c Call) term() int   { return c.Term }
func (Call) isSpent() bool { return false }

func callKey(run, name string) string { return "call." + run + "." + name }

// CreateCall stores a call, unless it exists.
func (b *Bus) CreateCall(ctx context.Context, run string, call Call) error {
	return create(ctx, b.state, callKey(run, call.Name), call)
}

// Call reads a call, and whether a hook service holds it.
func (b *Bus) Call(ctx context.Context, run, name string) (call Call, held bool, err error) {
	// A holder writes its outcome before it lets go, so the lease is read first.
	if held, err = b.leases.has(ctx, callKey(run, name)); err == nil {
		call, _, err = load[Call](ctx, b.state, callKey(run, name))
	}
	if err == nil && !held && call.State == TaskRunning {
		// Or else it was claimed between the two reads.
		held, err = b.leases.has(ctx, callKey(run, name))
	}
	return call, held, err
}

// Calls lists a run's calls, as they were last written, without the questions.
func (b *Bus) Calls(ctx context.Context, run string) (calls []Call, err error) {
	_, err = each(ctx, b.state.stream, b.state.prefix+callKey(run, "*"), 0, func(call Call, _ entry) error {
		calls = append(slices.DeleteFunc(calls, func(earlier Call) bool { return earlier.Name == call.Name }), call)
		return nil
	})
	return slices.DeleteFunc(calls, func(call Call) bool { return call.IsQuestion }), err
}

// ReviseCall changes a call that is still as it was seen, and fences out its holder.
func (b *Bus) ReviseCall(ctx context.Context, run string, seen Call, change func(*Call)) error {
	_, err := update(ctx, b.state, callKey(run, seen.Name), func(call *Call) error {
		if call.Term != seen.Term || call.State != seen.State {
			return ErrTaken
		}
		call.Term++
		change(call)
		return nil
	})
	if errors.Is(err, ErrTaken) {
		return nil
	}
	return err
}

// EnqueueCall offers a queued call to a group's hook services.
func (b *Bus) EnqueueCall(ctx context.Context, group, run, name string) error {
	return b.enqueue(ctx, callSubjects+group+"."+run+"."+name, Ticket{Run: run, Call: name})
}

// ClaimCall makes the caller the holder of a queued call, or returns [ErrTaken].
func (b *Bus) ClaimCall(ctx context.Context, ticket Ticket) (*Claim[Call], Call, error) {
	return claim(ctx, b, callKey(ticket.Run, ticket.Call), func(call *Call) error {
		if call.State != TaskQueued {
			return ErrTaken
		}
		call.State, call.Term = TaskRunning, call.Term+1
		return nil
	})
}
