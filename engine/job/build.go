package job

import (
	"context"
	"errors"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/catalog"
)

func (j *Job) builds() bool { return j.builder != nil && j.builder.Builds() }

func (d *decoder) building(j *Job) {
	j.builder, _ = j.Writer.(engine.Builder)
	if _, defines := j.Reader.(engine.Definer); j.builds() && !defines {
		d.refuse(j.writerNode.problem("createTable", `"full" needs a reader of MySQL, PostgreSQL or SQLite, since %s `+
			"has no indexes or constraints to carry: set it to true", j.ReaderName))
	}
	if part := j.submission.Part; part != nil && part.Place != nil && part.Place.InOrder {
		j.Settings.Channels = 1
	}
}

// asTransformed gives a source's definition without the columns whose type the transformers change.
func (j *Job) asTransformed(source *engine.Source, shaped engine.Schema) *catalog.Schema {
	if source.Definition == nil || j.transformers == nil {
		return source.Definition
	}
	schema, own := *source.Definition, *source.Definition.Tables[0]
	own.Read = slices.Clone(own.Read)
	for i, name := range own.Read {
		at := slices.IndexFunc(source.Schema, func(f engine.Field) bool { return f.Name == name })
		if at >= 0 && (at >= len(shaped) || shaped[at] != source.Schema[at]) {
			own.Read[i] = ""
		}
	}
	schema.Tables, schema.Transformed = append([]*catalog.Table{&own}, schema.Tables[1:]...), true
	return &schema
}

// Finishes reports whether anything follows the load of these parts, or of a job that has none.
func (j *Job) Finishes(parts []Part) bool {
	if j.Verifying() || j.submission.Part != nil {
		return false
	}
	isUnchecked := func(p Part) bool { return p.Place != nil && p.Place.Unchecked }
	return j.builds() || slices.ContainsFunc(j.entries, (*Job).builds) || slices.ContainsFunc(parts, isUnchecked)
}

// Finish builds what the loaded tables still lack, and checks the foreign keys that were not enforced.
func (j *Job) Finish(ctx context.Context, host Host, parts []Part) (catalog.Outcome, error) {
	return j.eachEntry(host, parts, func(e *entryEnd) (outcome catalog.Outcome, err error) {
		var source *catalog.Schema
		if e.builds() {
			if source, err = e.define(ctx); err != nil {
				return outcome, err
			}
			outcome, err = e.builder.Build(ctx, e.env, source, j.Settings.Channels)
		}
		if err == nil && e.unchecked != nil {
			err = e.builder.CheckLinks(ctx, e.env, e.unchecked)
		}
		return outcome, e.WriterError(err)
	})
}

// Draft tells what Finish would do after these alterations. It changes nothing.
func (j *Job) Draft(
	ctx context.Context, host Host, parts []Part, alterations []engine.Alteration,
) (catalog.Outcome, error) {
	return j.eachEntry(host, parts, func(e *entryEnd) (outcome catalog.Outcome, _ error) {
		if !e.builds() {
			return outcome, nil
		}
		source, err := e.define(ctx)
		if err != nil {
			return outcome, err
		}
		outcome, err = e.builder.Draft(ctx, e.env, source, alterations)
		return outcome, e.WriterError(err)
	})
}

// entryEnd is a content entry whose tables are loaded.
type entryEnd struct {
	*Job
	env               *engine.Env
	tables, unchecked []string
}

func (e *entryEnd) define(ctx context.Context) (*catalog.Schema, error) {
	source, err := e.Reader.(engine.Definer).Define(ctx, e.env, e.tables)
	if err != nil {
		return nil, e.readerError(err)
	}
	source.Transformed = e.transformers != nil
	return source, nil
}

// eachEntry adds up what comes of the entries. One that fails stops no other.
func (j *Job) eachEntry(
	host Host, parts []Part, finish func(*entryEnd) (catalog.Outcome, error),
) (sum catalog.Outcome, failure error) {
	for content, entry := range j.everyEntry() {
		env, err := j.Env(host, nil)
		if err != nil {
			return sum, err
		}
		entry.redactor, env.Match = j.redactor, entry.match
		e := &entryEnd{Job: entry, env: env}
		for _, part := range parts {
			if part.Content != content || part.Place == nil {
				continue
			}
			e.tables, env.Place.Names = append(e.tables, part.Table), part.Place.Names
			if part.Place.Unchecked {
				e.unchecked = append(e.unchecked, part.Table)
			}
		}
		failure = errors.Join(failure, engine.Guard(func() error {
			outcome, err := finish(e)
			sum.Statements = append(sum.Statements, outcome.Statements...)
			sum.Omitted, sum.Renamed = append(sum.Omitted, outcome.Omitted...), append(sum.Renamed, outcome.Renamed...)
			return err
		}))
	}
	return sum, failure
}
