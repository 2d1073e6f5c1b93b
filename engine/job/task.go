package job

import (
	"slices"

	"github.com/dray-sync/dray/engine"
)

// Task sets up an attempt under a plan. The caller sets BeforeCommit and Limits.Ask.
func (j *Job) Task(plan *Plan, env *engine.Env, attempt engine.Attempt) *engine.Task {
	source := plan.Source
	source.Splits = nil
	attempt.Target = &plan.Target
	task := &engine.Task{
		Reader: namedReader{j.Reader, j}, Writer: namedWriter{j.Writer, j}, Env: env, Source: &source, Attempt: attempt,
		Limits: engine.Limits{
			MaxRowBytes: j.Settings.maxRowBytes,
			MaxDirty:    j.Settings.maxDirty,
			Share:       engine.Rate{Rows: j.Settings.rows.perTask(plan.Channels), Bytes: j.Settings.bytes.perTask(plan.Channels)},
			Ceiling:     engine.Rate{Rows: float64(j.Settings.rows.channel), Bytes: float64(j.Settings.bytes.channel)},
		},
	}
	task.Transformers = j.transformersUnder(plan)
	if j.logsChanges {
		task.Reader = namedReader{changeLogReader{j.Reader, j}, j}
	}
	if j.isApplyTask() {
		task.Stream = j.stream(env)
	}
	if plan.Diff != nil {
		j.readDifferences(task, plan)
	}
	if plan.Back != nil {
		j.digestInstead(task, plan.Back)
	}
	return task
}

func (j *Job) transformersUnder(plan *Plan) []engine.Transformer {
	if plan.Order == nil {
		return j.transformers
	}
	return append(slices.Clip(j.transformers), reorder(plan.Order))
}
