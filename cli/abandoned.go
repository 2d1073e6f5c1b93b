package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner"
)

// settlePatience bounds the wait for an earlier run's target, which the new run will report on anyway.
const settlePatience = 30 * time.Second

// markOf names a file in an embedded run's folder, by which a rerun of the same job finds it.
func markOf(s job.Submission) string {
	text, _ := json.Marshal(s) // Plain structs always encode.
	return fmt.Sprintf("job-%x", sha256.Sum256(text))
}

// settleAbandoned cancels the embedded runs of this job that were killed before
// they began to commit, which removes what they staged.
func (a *app) settleAbandoned(ctx context.Context, mark string, warn func(string)) {
	runs, _ := a.settings.dataPath("runs") // Without it, there are none.
	entries, _ := os.ReadDir(runs)
	for _, entry := range entries {
		dir := filepath.Join(runs, entry.Name())
		if _, err := os.Stat(filepath.Join(dir, mark)); err != nil {
			continue
		}
		status, err := a.cancelIn(ctx, dir)
		switch {
		case err != nil: // Most likely it is still running, and holds its lock.
		case status.State == messages.RunCancelled && status.Unsettled == "":
			warn(fmt.Sprintf("run %s of this job was killed, and is now cleaned up; %s of it stayed", status.ID, plural(status.Counts.Written, "row")))
			_ = os.RemoveAll(dir)
		case status.State == messages.RunCommitting:
			warn(fmt.Sprintf("run %s of this job was killed while it committed, so the target may hold some or all of its rows", status.ID))
			_ = os.Remove(filepath.Join(dir, mark))
		default:
			_ = os.Remove(filepath.Join(dir, mark))
		}
	}
}

func (a *app) cancelIn(ctx context.Context, dir string) (messages.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, settlePatience)
	defer cancel()
	bus, stopServer, err := a.startServer(ctx, dir, "")
	if err != nil {
		return messages.Status{}, err
	}
	defer stopServer()
	run, err := bus.Run(ctx, filepath.Base(dir))
	if err != nil || run.State != messages.RunRunning && run.State != messages.RunQueued {
		return run.Status, err
	}
	if err := bus.RequestCancel(ctx, run.ID); err != nil {
		return run.Status, err
	}
	stopRoles, err := a.startRoles(ctx, roles{
		bus: bus, groups: []string{run.Group}, planner: true, lock: a.lockOnThisMachine, log: a.logger(slog.LevelWarn), stdout: io.Discard,
	})
	if err != nil {
		return run.Status, err
	}
	defer stopRoles()
	return planner.Client{Bus: bus}.Follow(ctx, run.ID, func(messages.Status) {})
}
