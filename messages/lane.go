package messages

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// A process of format 1 would misread today's jobs and plans, and takes whatever is queued for its group. So each
// group has two lanes of queues and indexes: the former one, which has the group's own name and which all processes
// serve, and the current one, which only today's know of. A stored record has its lane in place of its group, so
// that an older process that acts on it also routes it to the current lane.

// laneMark ends the name of a current lane. No group's name has a ~.
const laneMark = "~2"

// currentLane is what the processes that know of it say of themselves.
const currentLane = 2

func laneOf(group string, former bool) string {
	if former {
		return group
	}
	return group + laneMark
}

func groupOf(lane string) (group string, former bool) {
	group, current := strings.CutSuffix(lane, laneMark)
	return group, !current
}

func bothLanes(group string) []string { return []string{laneOf(group, false), laneOf(group, true)} }

// lane is where the run waits for a planner.
func (r Run) lane() string { return laneOf(r.Group, r.Former) }

// WorkLane is what to give as the group when the run's tasks and hook calls are queued.
func (r Run) WorkLane() string { return laneOf(r.Group, r.Former || r.FormerPlan) }

// Serves reports whether the executor takes the tasks of a run.
func (p ProbeReply) Serves(r Run) bool {
	return !p.Draining && (p.Lane >= currentLane || r.Former || r.FormerPlan)
}

// laned is a record that is stored with its lane.
type laned interface {
	toStored()
	fromStored()
}

func (r *Run) toStored() {
	if r.Group = r.lane(); !r.Former {
		r.Lane = currentLane
	}
}

func (r *Run) fromStored() {
	r.Group, r.Former = groupOf(r.Group)
	// A run that an older process has only fired had nothing to lose.
	r.Stripped = r.Stripped || !r.Former && r.Lane == 0 && r.Term > 0
	r.Lane = 0
}

func (j *StoredJob) toStored()   { j.Group = laneOf(j.Group, j.Former) }
func (j *StoredJob) fromStored() { j.Group, j.Former = groupOf(j.Group) }

// promote takes a run, whose lease the caller holds, out of the reach of older planners. The indexes change before
// the record does, so that a promotion which is cut short is taken up again.
func (b *Bus) promote(ctx context.Context, run *Run) error {
	if !run.Former || run.State.Final() {
		return nil
	}
	former := run.lane()
	run.Former, run.FormerPlan = false, run.Plan != (Blob{})
	if run.IsChild() {
		return nil
	}
	if err := b.noteOpen(ctx, *run); err != nil {
		return err
	}
	return b.leaveLane(ctx, former, run.ID)
}

// dropPromoted removes the runs that a repeated submission has put in a former lane again.
func (b *Bus) dropPromoted(ctx context.Context, group string) error {
	former := laneOf(group, true)
	ids, err := b.state.list(ctx, openPrefix(former))
	if err != nil || len(ids) == 0 {
		return err
	}
	queued, err := listSubjects(ctx, b.js, b.runs, runSubjects+former+".")
	if err != nil {
		return err
	}
	promoted, err := b.state.list(ctx, openPrefix(laneOf(group, false)))
	for _, id := range ids {
		// Thousands may wait their turn, so those are not read.
		if among(queued, id) && !among(promoted, id) {
			continue
		}
		run, err := b.Run(ctx, id)
		if err == nil && !run.Former {
			err = b.leaveLane(ctx, former, id)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return err
}

func (b *Bus) leaveLane(ctx context.Context, lane, id string) error {
	if err := b.state.purge(ctx, openPrefix(lane)+id); err != nil {
		return err
	}
	return purge(ctx, b.runs, runSubjects+lane+"."+id)
}

// OnlyFormerPlanners reports whether a group has had planners, and all of them of format 1.
func (b *Bus) OnlyFormerPlanners(ctx context.Context, group string) (bool, error) {
	if current, err := b.hasHadPlanners(ctx, laneOf(group, false)); current || err != nil {
		return false, err
	}
	return b.hasHadPlanners(ctx, laneOf(group, true))
}

func (b *Bus) hasHadPlanners(ctx context.Context, lane string) (bool, error) {
	err := persist(ctx, func(ctx context.Context) error {
		_, err := b.runs.Consumer(ctx, lane)
		return err
	})
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return false, nil
	}
	return err == nil, err
}
