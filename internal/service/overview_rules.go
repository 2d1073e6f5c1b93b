package service

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/internal/pending"
	"github.com/dray-sync/dray/messages"
)

const (
	// lostAlarm is how long a lost executor is a concern. After that, a group that misses it is one by itself.
	lostAlarm = time.Hour
	// steadyFollower is how long a follower must have run again for its last failure to be past.
	steadyFollower = time.Minute
	// Without a deadline, a followed stream may lag by followedLag, and one that no job reads by unreadLag.
	followedLag = 5 * time.Minute
	unreadLag   = 48 * time.Hour
)

// heldUp tells, by the words of any release, a wait that someone must end from a wait for the run's turn:
// a task that stands still, a server that is away, and a missing or older process.
var heldUp = lazy.Regexp(`^(task \d+ is |trying again in )|` +
	`^waiting for (.* until \d\d:\d\d:\d\d |a hook service |an executor .* as new as its planner)`)

func hasFailed(state messages.RunState) bool {
	return state == messages.RunFailed || state == messages.RunHookFailed
}

func (v *survey) lookAtJobs(ctx context.Context) error {
	return v.Jobs.Each(ctx, func(stored *messages.StoredJob) bool {
		v.figures.Jobs++
		if stored.Rules.LogSource != "" || stored.Rules.Follow {
			v.streamJobs[stored.Name] = stored
		}
		if !stored.Disabled {
			v.enabledJobs[stored.Group]++
			v.lookAtJob(stored)
		}
		return true
	})
}

func (v *survey) lookAtJob(stored *messages.StoredJob) {
	// A follower's run does not end while all is well, so its last outcome stays the failure.
	followsAgain := stored.Rules.Follow && len(stored.Active) > 0 &&
		v.now.Sub(stored.Active[0].Admitted) > steadyFollower
	if hasFailed(stored.Last.State) && !followsAgain {
		v.note(FailedJob, Trouble{Job: stored.Name, Stored: true, Run: stored.Last.Run, Time: stored.Last.Ended})
	}
	if late := stored.Deadlines.Late; late != nil {
		v.note(LateJob, Trouble{Job: stored.Name, Stored: true, Run: late.Run, Why: late.Why, Time: late.Due})
	}
	if stored.Trouble != "" {
		v.note(BadTrigger, Trouble{Job: stored.Name, Stored: true, Why: stored.Trouble})
	}
}

func (v *survey) lookAtRuns(ctx context.Context) error {
	return v.Runs.withRecent(ctx, func(recent []*RunEntry) {
		v.figures.New = v.figures.Jobs == 0 && len(v.Runs.byID) == 0
		v.lookAtRecent(recent)
		v.explainFailedJobs()
	})
}

func (v *survey) lookAtRecent(recent []*RunEntry) {
	type job struct{ name, group string }
	lastSuccess := map[job]time.Time{}
	var failed []*RunEntry
	for _, run := range recent {
		switch {
		case run.Cause.Kind == messages.ByLate: // It only calls the hooks of a job that is listed as late.
		case run.State == messages.RunSucceeded:
			v.figures.Succeeded++
			v.figures.Written += run.Written
			if its := (job{run.Job, run.Group}); run.Ended.After(lastSuccess[its]) {
				lastSuccess[its] = run.Ended
			}
		case hasFailed(run.State) && run.Cause.Revision == 0:
			failed = append(failed, run)
		case !run.State.Final() && (heldUp().MatchString(run.Waiting) || pending.StandsStill(run.Waiting)):
			v.note(HeldUpRun, Trouble{Job: run.Job, Run: run.ID, Why: run.Waiting, Time: run.Submitted})
		}
	}
	for _, run := range failed {
		if !lastSuccess[job{run.Job, run.Group}].After(run.Ended) {
			v.note(FailedRun, Trouble{Job: run.Job, Run: run.ID, Why: run.Error, Time: run.Ended})
		}
	}
}

// explainFailedJobs adds each run's error, and drops the jobs whose run has been resumed.
func (v *survey) explainFailedJobs() {
	var still []Trouble
	for _, t := range v.troubles[FailedJob] {
		run := v.Runs.byID[t.Run]
		switch {
		case run == nil:
			t.Run = "" // It is past its retention.
		case hasFailed(run.State):
			t.Why = run.Error
		case !run.State.Final():
			continue
		}
		still = append(still, t)
	}
	v.troubles[FailedJob] = still
}

func (v *survey) lookAtStreams(ctx context.Context) error {
	streams, err := Streams{Shelf: v.service.Bus.Shelf()}.List(ctx)
	if err != nil {
		return err
	}
	v.figures.Streams = len(streams)
	return v.Runs.withRecent(ctx, func([]*RunEntry) {
		for _, stream := range streams {
			v.lookAtStream(stream, v.Runs.byID[stream.Run])
		}
	})
}

func (v *survey) lookAtStream(s Stream, leader *RunEntry) {
	stored := v.streamJobs[s.Job]
	t := Trouble{Job: s.Job, Stored: stored != nil, LagSeconds: s.LagSeconds, Time: s.Measured}
	if leader != nil {
		t.Run = leader.ID
	}
	isLed := leader != nil && !leader.State.Final()
	isScheduled := stored != nil && !stored.Disabled
	// A job that catches up now and then lags by design, and only its deadline says how much is too much.
	var allowed time.Duration
	switch {
	case isScheduled && stored.Rules.Deadline > 0:
		allowed = stored.Rules.Deadline
	case isScheduled && stored.Rules.Follow, !isScheduled && isLed:
		allowed = followedLag
	}
	switch {
	case s.Trouble != "":
		t.Why = "it cannot be measured: " + s.Trouble
		v.note(StaleStream, t)
	case !isLed && !isScheduled && s.Lag() > unreadLag:
		t.Why = "no run or enabled job reads it, and the source keeps its log: run the job, or `dray changes drop` it"
		v.note(StaleStream, t)
	case s.Late || allowed > 0 && s.Lag() > allowed:
		v.note(LaggingStream, t)
	case s.Stale > 0 && !isLed:
		t.Why = "the next run must load " + messages.Plural(int64(s.Stale), "table")
		v.note(StaleStream, t)
	}
}

func (v *survey) lookAtFleet(ctx context.Context) error {
	fleet, err := v.service.fleet(ctx, v.enabledJobs)
	if err != nil {
		return err
	}
	for _, e := range fleet.Executors {
		if e.Answers() {
			v.figures.Executors++
			v.figures.Channels += e.Channels
			v.figures.Busy += e.Busy
		} else if e.State == StateLost && v.now.Sub(e.Seen) < lostAlarm {
			v.note(LostExecutor, Trouble{Executor: e.Executor, Group: strings.Join(e.Groups, ", "), Time: e.Seen})
		}
	}
	for _, g := range fleet.Groups {
		v.figures.OpenRuns += g.Backlog.Open
		if cmp.Or(g.Backlog.Open, g.EnabledJobs) == 0 {
			continue
		}
		t := Trouble{Group: g.Name, OpenRuns: g.Backlog.Open, EnabledJobs: g.EnabledJobs}
		if g.Planner == StateNone {
			v.note(NoPlanner, t)
		}
		if g.Ready == 0 {
			v.note(NoExecutor, t)
		}
	}
	return nil
}
