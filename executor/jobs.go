package executor

import (
	"context"
	"slices"
	"sync"

	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/messages"
)

const cachedJobs = 16

// jobCache spares the tasks of a run from each loading its job and plan.
type jobCache struct {
	mu sync.Mutex
	// recent has the latest last.
	recent []*plannedJob
}

type plannedJob struct {
	planBlob messages.Blob
	// resumes has a resumed run read its secrets anew.
	resumes int
	job     *job.Job
	plan    *job.Plan
}

func (c *jobCache) load(ctx context.Context, bus *messages.Bus, loader job.Loader, run messages.Run) (*plannedJob, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, func(p *plannedJob) bool { return p.planBlob == run.Plan && p.resumes == run.Resumes }); i >= 0 {
		return c.recent[i], nil
	}
	submission, err := messages.GetBlob[job.Submission](ctx, bus, run.Submission)
	if err != nil {
		return nil, err
	}
	loaded := &plannedJob{planBlob: run.Plan, resumes: run.Resumes}
	if loaded.job, err = loader.Load(submission); err != nil {
		return nil, err
	}
	if loaded.plan, err = messages.GetBlob[*job.Plan](ctx, bus, run.Plan); err != nil {
		return nil, err
	}
	if len(c.recent) == cachedJobs {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, loaded)
	return loaded, nil
}
