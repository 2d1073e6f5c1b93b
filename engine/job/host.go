package job

import (
	"cmp"
	"io"
	"log/slog"
	"sync"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/internal/kept"
)

// Host is what the process that runs a job's plugins lends them.
type Host struct {
	Log    *slog.Logger
	Stdout io.Writer
	// Warn, if set, gets each distinct warning once, and one at a time.
	Warn func(text string)
	// Marks are the watermarks that an incremental job is planned from.
	Marks map[string]string
	// Backlogs are the dirty rows that it is to read again.
	Backlogs map[string]engine.Backlog
	// MayCreate allows creating or altering the target, if the job asks for that. Journal, if set, is
	// told of each step.
	MayCreate bool
	Journal   engine.Journal
	// Snapshots are the run's. Without any, planning takes its own for as long as it lasts.
	Snapshots Snapshots
	// LeadsStream lets the plan of a job that LogsChanges begin its stream, and read its log.
	LeadsStream bool

	kept *kept.Pool
}

// Env returns the plugins' surroundings under a plan, or before one if nil.
func (j *Job) Env(host Host, plan *Plan) (*engine.Env, error) {
	name := cmp.Or(j.zone, j.submission.Zone, "UTC")
	if plan != nil {
		if err := j.checkPlaces(plan); err != nil {
			return nil, err
		}
		name = plan.Zone
	}
	zone, err := engine.LoadZone(name)
	if err != nil {
		return nil, engine.Permanent(err)
	}
	env := &engine.Env{Log: host.Log, Formats: j.formats, Dir: j.submission.Dir, Folders: j.loader.Folders, Variables: j.submission.Variables, Stdout: host.Stdout, Marks: host.Marks}
	env.Formats.Zone, env.Verifying, env.Repairing = zone, j.Verifying(), j.submission.Repair
	env.Backlogs, env.Kept = host.Backlogs, host.kept
	env.Snapshots, env.Journal = host.Snapshots, host.Journal
	if part := j.submission.Part; part != nil {
		env.Table, env.Part, env.Place = part.Table, part.Entry, *cmp.Or(part.Place, &catalog.Place{})
	}
	var mu sync.Mutex
	seen := map[string]bool{}
	env.Warn = func(text string) {
		mu.Lock()
		defer mu.Unlock()
		if !seen[text] && host.Warn != nil {
			seen[text] = true
			host.Warn(j.redactor.text(text))
		}
	}
	return env, nil
}
