package executor

import (
	"context"
	"errors"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

// taskFence is an [engine.Fence] that keeps its notes in the task's record.
type taskFence struct {
	claim *messages.Claim[messages.Task]
}

func fenced(err error) error {
	if errors.Is(err, messages.ErrLost) {
		return engine.ErrFenced
	}
	return err
}

func (f taskFence) Check(ctx context.Context) error {
	_, err := f.claim.Read(ctx)
	return fenced(err)
}

func (f taskFence) Remember(ctx context.Context, key string, note []byte) error {
	return fenced(f.claim.Update(ctx, func(task *messages.Task) {
		if task.Notes == nil {
			task.Notes = map[string][]byte{}
		}
		if task.Notes[key] = note; len(note) == 0 {
			delete(task.Notes, key)
		}
	}))
}

func (f taskFence) Recall(ctx context.Context, key string) ([]byte, error) {
	task, err := f.claim.Read(ctx)
	return task.Notes[key], fenced(err)
}
