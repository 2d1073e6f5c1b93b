package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dray-sync/dray/engine"
)

// Plan is a job split into tasks, with all that was decided on the way.
type Plan struct {
	Source engine.Source `json:"source"`
	Target engine.Target `json:"target"`
	// Tasks counts the splits, which an executor's copy of the plan leaves out.
	Tasks int `json:"tasks"`
	// Channels is the most tasks in flight at once.
	Channels int `json:"channels"`
	// Zone converts between instants and wall clocks.
	Zone string `json:"zone"`
	// Order, if columns are paired by name and not in the same order, has the source's column for each of the target's.
	Order []int `json:"order,omitempty"`
	// Shaped is the source's schema after the transformers, in that order. It is not stored.
	Shaped engine.Schema `json:"-"`
	// Back is set if the run verifies. Its splits follow the source's own.
	Back *ReadBack `json:"back,omitempty"`
	// Diff is set if the run mirrors, and compares ranges of the key before it sends them.
	Diff *Diff `json:"diff,omitempty"`
	// Places has the Place of each named connection, as it was when the plan was made.
	Places map[string]string `json:"places,omitempty"`
}

// Plan connects to both sides, checks them against each other and splits the source. It changes nothing.
// Only for a host that MayCreate does it go on to create or alter the target, as PlanTarget does.
func (j *Job) Plan(ctx context.Context, host Host) (*Plan, error) {
	if j.isApplyTask() {
		return j.planApplying(), nil
	}
	if _, err := j.readBacker(); err != nil && j.Settings.Verify {
		return nil, err
	}
	host, release, err := j.withSnapshots(ctx, host)
	if err != nil {
		return nil, err
	}
	defer release()
	plan, err := j.planning(host, func(env *engine.Env) (*Plan, error) {
		source, err := j.planSource(ctx, env, host.LeadsStream)
		if err != nil {
			return nil, err
		}
		return j.planFrom(ctx, env, source, nil, false)
	})
	if err == nil && plan.Target.Pending() && host.MayCreate {
		return j.PlanTarget(ctx, host, plan)
	}
	return plan, err
}

// PlanTarget keeps a plan's source, and plans its target again. For a host that MayCreate, it first creates or
// alters the target, if that is pending.
func (j *Job) PlanTarget(ctx context.Context, host Host, plan *Plan) (*Plan, error) {
	if err := j.checkPlaces(plan); err != nil {
		return nil, err
	}
	return j.planning(host, func(env *engine.Env) (*Plan, error) {
		return j.planFrom(ctx, env, &plan.Source, plan.Order, host.MayCreate && !j.Verifying())
	})
}

// HaltTarget ends the alterations that earlier owners of the host's Journal are still at.
func (j *Job) HaltTarget(ctx context.Context, host Host) error {
	halter, ok := j.Writer.(engine.Halter)
	if !ok {
		return nil
	}
	_, err := j.planning(host, func(env *engine.Env) (*Plan, error) {
		return nil, j.WriterError(halter.Halt(ctx, env))
	})
	return err
}

// planning runs a step of planning, and lets neither a panic nor a secret out of it.
func (j *Job) planning(host Host, step func(*engine.Env) (*Plan, error)) (plan *Plan, err error) {
	env, err := j.Env(host, nil)
	if err != nil {
		return nil, err
	}
	env.Facts, env.Match = j.Verifying() || j.shapesTarget() ||
		j.effects().Clears == engine.ClearsUnsent, j.readerMatch()
	env.Defining = j.builds()
	err = engine.Guard(func() (err error) {
		plan, err = step(env)
		return err
	})
	if err != nil {
		return nil, j.redactor.error(err)
	}
	return plan, nil
}

// planFrom plans the target. If it is to create it, order is that of the plan which found it pending.
func (j *Job) planFrom(
	ctx context.Context, env *engine.Env, source *engine.Source, order []int, create bool,
) (_ *Plan, err error) {
	shaped := *source
	shaped.Schema, _, err = engine.Transformed(env, j.transformers, source.Schema)
	if err != nil {
		return nil, err
	}
	shaped.Definition = j.asTransformed(source, shaped.Schema)
	if j.Changes() != nil && !j.Verifying() {
		if _, err := engine.KeptKey(source.Schema, shaped.Schema); err != nil {
			return nil, err
		}
	}
	maker, isMaker := j.Writer.(engine.Maker)
	if create && isMaker {
		ordered := shaped
		if order != nil {
			ordered.Schema = pick(shaped.Schema, order)
		}
		env.Match = j.match
		if err := maker.Make(ctx, env, &ordered); err != nil {
			return nil, j.WriterError(err)
		}
	}
	env.Create = create && !isMaker
	paired, err := j.pairAndCheck(ctx, env, shaped)
	if err != nil {
		return nil, err
	}
	if plain := j.asWritten(source, paired); plain != nil {
		env.Match = j.readerMatch()
		return j.planFrom(ctx, env, plain, nil, false)
	}
	target := paired.target
	target.Identity = j.redactor.text(target.Identity)
	if j.passesRowsOn(source, target, paired.order) {
		target.Notes = append(target.Notes, "rows are passed on as they are read, since the types on both sides agree")
	}
	target.Notes = append(target.Notes, deliveryNotes(target.Delivery)...)
	plan := &Plan{
		Source: *source, Target: *target, Tasks: len(source.Splits), Shaped: paired.source.Schema, Order: paired.order,
		Channels: max(1, min(j.Settings.Channels, len(source.Splits), cmp.Or(target.Channels, MaxChannels))),
		Zone:     j.ZoneBetween(&paired.source, target),
		Places:   j.places,
	}
	if j.Verifying() {
		return plan, j.addReadBack(ctx, env, plan, paired.lacking)
	}
	if target.MirroredBy != nil && !target.Pending() && !j.AppliesChanges() {
		return plan, j.addDiff(ctx, env, plan)
	}
	return plan, nil
}

func (j *Job) planSource(ctx context.Context, env *engine.Env, leadsStream bool) (source *engine.Source, err error) {
	seesRows := j.Settings.rows.perTask(1) != 0 || j.transformers != nil || j.Verifying() || j.match == engine.MatchName
	if j.logsChanges {
		source, err = j.planChangeLog(ctx, env, leadsStream)
	} else if copier, ok := j.Reader.(engine.Copier); ok && !seesRows {
		source, err = copier.PlanFor(ctx, env, j.Settings.Channels, j.Writer)
	} else {
		source, err = j.Reader.Plan(ctx, env, j.Settings.Channels)
	}
	if err != nil {
		return nil, j.readerError(err)
	}
	if len(source.Splits) > engine.MaxTasks {
		return nil, engine.Permanent(j.readerNode.problem("", "the source makes %d tasks, past the limit of %d: divide the job",
			len(source.Splits), engine.MaxTasks))
	}
	for i := range source.Splits {
		source.Splits[i].Label = j.redactor.text(source.Splits[i].Label)
	}
	return source, nil
}

func (j *Job) pairAndCheck(ctx context.Context, env *engine.Env, source engine.Source) (pairing, error) {
	paired, err := j.pair(ctx, env, source)
	if err != nil {
		return paired, err
	}
	if err := j.checkColumns(paired.source.Schema, paired.target.Schema); err != nil {
		return paired, engine.Permanent(err)
	}
	if err := j.checkIncrement(paired.target); err != nil {
		return paired, engine.Permanent(err)
	}
	for _, hook := range j.Hooks {
		if !hook.whole {
			continue
		}
		if err := hook.action.Fits(paired.target); err != nil {
			return paired, j.explain(err, hook.Label, hook.node)
		}
	}
	return paired, nil
}

// sessionZone prefers the side that holds the instants: it is that database
// whose users see them as wall clocks.
func sessionZone(source *engine.Source, target *engine.Target) string {
	for i, field := range source.Schema {
		if field.Kind == engine.Instant && target.Schema[i].Kind != engine.Instant {
			return cmp.Or(source.Zone, target.Zone)
		}
	}
	return cmp.Or(target.Zone, source.Zone)
}

func (j *Job) checkColumns(from, to engine.Schema) error {
	if len(from) > 0 && len(from) != len(to) {
		mend := "list the same number, in the same order"
		if evolver, ok := j.Writer.(engine.Evolver); ok && !evolver.Evolves() {
			mend += `; if the source has gained or lost a column, set "evolve": true`
		}
		if j.logsChanges && j.merger == nil {
			mend += ", and then dray_op (string) and dray_position (bigint) for the change log"
		}
		return j.writerNode.problem("column", "the reader gives %d columns, but the writer takes %d: %s",
			len(from), len(to), mend)
	}
	var problems []error
	for i, field := range from {
		if !engine.CanCast(field.Kind, to[i].Kind) && len(problems) < maxProblems {
			problems = append(problems, j.writerNode.problem(fmt.Sprintf("column[%d]", i),
				"the source's column %s (%s) cannot become the target's %s (%s): check the order of the columns, or cast it in the reader",
				from.Label(i), cmp.Or(field.Native, field.Kind.String()), to.Label(i), cmp.Or(to[i].Native, to[i].Kind.String())))
		}
	}
	return errors.Join(problems...)
}
