package sqlwrite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/colnames"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Alterer is a [Session] that can add and widen columns.
type Alterer interface {
	// Shape looks a table up. It changes nothing.
	Shape(ctx context.Context, table string) (*Shape, error)
	// AlterSetup follows the start of each alteration's transaction. It keeps a wait for the table's lock short,
	// since readers queue behind one.
	AlterSetup(table string) []string
}

// Shape is a table's columns, and the SQL that alters them.
type Shape struct {
	Columns []Definition
	// Obstacle, if set, is why nothing can be altered.
	Obstacle string
	// Add gives the statement that adds a column, by its quoted name.
	Add func(name, declared string) string
	// Type is the nearest that a column can come to a wider extent, or "".
	Type func(column int, wide Extent) string
	// Alter gives the statement that changes a column's type, unless that is "", and that lets it be NULL if relax.
	// Its error is why there is none.
	Alter func(column int, declared string, relax bool) (string, error)
}

// Definition is a column of a [Shape].
type Definition struct {
	Name string
	// Type is as [ParseExtent] reads it.
	Type string
	// Primary and Unique say that the column is part of such a key.
	NotNull, Primary, Unique bool
	// Filled says that the server gives it a value if a row has none.
	Filled bool
	// Pinned, if set, is why its type cannot change.
	Pinned string
}

// Evolves makes a Writer an [engine.Evolver].
func (w *Writer) Evolves() bool { return w.Evolve }

// evolves is false for a source without rows that has no columns either.
func (w *Writer) evolves(env *engine.Env, src *engine.Source) bool {
	return w.Evolve && !env.Verifying && len(src.Schema) > 0
}

// drift is how one table differs from the source.
type drift struct {
	*Shape
	writer *Writer
	env    *engine.Env
	target target
	// fields are the source's, under the target's names and with the types that it will have.
	// places has the table's column for each, or -1.
	fields engine.Schema
	places []int

	alterations []engine.Alteration
	// altered has the places of the columns that change, and lacksRequired says that the source lacks one of them.
	altered       []int
	lacksRequired bool
}

// planEvolving adds to a plan what is to be altered in a table. If there is any, the plan's schema is a stand-in.
func (w *Writer) planEvolving(
	ctx context.Context, env *engine.Env, s Session, t target, src *engine.Source, result *engine.Target,
) error {
	d, err := w.findDrift(ctx, env, s, t, src)
	if err != nil || d.alterations == nil {
		return err
	}
	for _, a := range d.alterations {
		result.Notes = append(result.Notes, "the table is altered by: "+a.Statement)
	}
	result.Alterations = append(result.Alterations, d.alterations...)
	if len(env.Marks) > 0 && slices.Contains(d.places, -1) {
		env.Warnf("the rows that %s has from earlier increments get NULL in its new columns: "+
			"`dray verify --repair` fills them in", t.name)
	}
	result.Schema = d.fields
	return d.checkKept(ctx, s, src)
}

// checkKept tries the columns that the table has already, so that a job which cannot run alters nothing.
func (d *drift) checkKept(ctx context.Context, s Session, src *engine.Source) error {
	var names []string
	var source engine.Schema
	for i, at := range d.places {
		// The table may compute a generated column by itself.
		if at >= 0 && !src.Schema[i].Generated {
			names, source = append(names, s.Naming().Quote(d.Columns[at].Name)), append(source, src.Schema[i])
		}
	}
	// The dialects refuse to leave out a column that is still NOT NULL.
	if d.lacksRequired || names == nil {
		return nil
	}
	table, err := s.Table(ctx, d.target.sql(d.env, s.Naming()), names, d.writer.dialect.Keys, source)
	if err != nil {
		return err
	}
	kept := table.Columns
	for i, at := range d.places {
		if at < 0 || src.Schema[i].Generated {
			continue
		}
		if !slices.Contains(d.altered, at) {
			d.fields[i] = kept[0].Field
		}
		kept = kept[1:]
	}
	return nil
}

func (w *Writer) findDrift(
	ctx context.Context, env *engine.Env, s Session, t target, src *engine.Source,
) (*drift, error) {
	alterer, ok := s.(Alterer)
	if !ok {
		return nil, engine.BadKey("evolve",
			"this server lacks the catalogs that it needs: remove it, and alter tables by hand")
	}
	name := t.sql(env, s.Naming())
	if err := probe(ctx, s, name); err != nil {
		return nil, sqlconn.Blame(t.key(), err)
	}
	shape, err := alterer.Shape(ctx, name)
	if err != nil {
		return nil, sqlconn.Blame("evolve", err)
	}
	d := &drift{Shape: shape, writer: w, env: env, target: t, fields: slices.Clone(src.Schema)}
	if err := d.pair(s.Naming()); err != nil {
		return nil, err
	}
	if err := d.relaxDropped(s.Naming()); err != nil {
		return nil, err
	}
	for i, at := range d.places {
		if at < 0 {
			continue
		}
		if err := d.widen(s.Naming(), &d.fields[i], at); err != nil {
			return nil, err
		}
	}
	if err := d.addNew(ctx, s, src.Parts > 1); err != nil {
		return nil, err
	}
	if d.alterations != nil && d.Obstacle != "" {
		return nil, engine.BadKey("evolve", "cannot %s in %s, since %s", d.alterations[0].What, t.name, d.Obstacle)
	}
	return d, nil
}

// pair names the fields as the target does, or would, and finds their columns.
func (d *drift) pair(naming sqlconn.Naming) error {
	w, names := d.writer, d.fields.Names()
	switch {
	case w.isStar() && d.env.Match == engine.MatchPosition:
		return engine.BadKey("evolve", `pairs columns by name, so it cannot go with "columnMatch": "position": `+
			"remove one, or list the writer's columns")
	case w.isStar() && slices.Contains(names, ""):
		return engine.BadKey("evolve", "pairs columns by name, and the reader's column %d has none: "+
			"name it, read a header with skipHeader, or list the writer's columns", slices.Index(names, ""))
	case !w.isStar() && len(w.Column) != len(names):
		return engine.BadKey("column", "the reader gives %d columns, but the writer lists %d: "+
			`list them all, or write ["*"], so that evolve can follow the source`, len(names), len(w.Column))
	}
	if err := w.nameColumns(naming, d.fields); err != nil {
		return err
	}
	own := make([]string, len(d.Columns))
	for i, column := range d.Columns {
		own[i] = column.Name
	}
	if w.isStar() {
		d.places = colnames.Pair(names, own)
		return nil
	}
	// Under "columnMatch": "name", the fields are not in the writer's order yet.
	order := colnames.Pair(names, d.fields.Names())
	byName := d.env.Match == engine.MatchName && !slices.Contains(order, -1)
	listed := d.fields.Names()
	for i := range d.fields {
		at := i
		if byName {
			at = order[i]
		}
		d.fields[i].Name = listed[at]
		d.places = append(d.places, slices.IndexFunc(own, func(name string) bool {
			return naming.Same(w.Column[at], name)
		}))
	}
	return nil
}

func (d *drift) isUpsertKey(naming sqlconn.Naming, column Definition) bool {
	return slices.ContainsFunc(d.writer.dialect.Keys, func(key string) bool { return naming.Same(key, column.Name) })
}

// relaxDropped lets the columns that the source lacks be NULL. One that the server fills is taken for the table's own.
func (d *drift) relaxDropped(naming sqlconn.Naming) error {
	for at, column := range d.Columns {
		isKey := column.Primary || column.Unique && column.NotNull
		switch {
		case slices.Contains(d.places, at):
		case isKey && !column.Filled || d.isUpsertKey(naming, column):
			return engine.BadKey("evolve",
				"the source has no column for %s, which is part of a key of %s, so rows could no "+
					"longer be told apart: read it again, if need be under an alias, or change the key by "+
					"hand", column.Name, d.target.name)
		case column.NotNull && !column.Filled:
			statement, err := d.Alter(at, "", true)
			if err != nil {
				return engine.BadKey("evolve",
					"the source has no column for %s, whose NOT NULL cannot be removed, since %v: "+
						"remove it by hand", column.Name, err)
			}
			d.lacksRequired = true
			d.add("allow NULL in "+column.Name+", which the source lacks", statement)
		}
	}
	return nil
}

// widen changes a column to hold its field. Where it cannot, it warns, since the rows that do not fit are dirty.
func (d *drift) widen(naming sqlconn.Naming, field *engine.Field, at int) error {
	column, from, source := d.Columns[at], extentOf(*field), shownType(*field)
	have := ParseExtent(column.Type)
	field.Name, field.Native = column.Name, column.Type
	report := func(reason string) {
		d.env.Warnf("column %s of %s stays %.100s, although the source's is %.100s, since %s. Values that do not fit "+
			"are dirty or rounded",
			column.Name, d.target.name, column.Type, source, reason)
	}
	declared := ""
	switch {
	case have.isAlien(from) && (have.Family == UUIDs || from.Family == UUIDs) && have.Labels == nil:
		return engine.BadKey("evolve",
			"column %s of %s is %s, and the source's is %s, which is no wider type but another: "+
				"convert or rename the column by hand", column.Name, d.target.name, column.Type, source)
	case have.isAlien(from):
		report("that is no wider type but another: convert the column by hand, or cast it in the reader")
	case !have.Holds(from):
		var reason string
		declared, reason = d.widerType(at, have, from)
		if reason != "" {
			report(reason)
		}
	}
	relax := field.Nullable && column.NotNull && !column.Primary && !d.isUpsertKey(naming, column)
	if declared == "" && !relax {
		return nil
	}
	statement, err := d.Alter(at, declared, relax)
	if err != nil {
		d.env.Warnf("column %s of %s cannot follow the source, since %v: alter it by hand. Values that do not fit "+
			"are dirty or rounded",
			column.Name, d.target.name, err)
		return nil
	}
	var what []string
	if declared != "" {
		what, field.Native = append(what,
			fmt.Sprintf("widen %s from %.100s to %.100s", column.Name, column.Type, declared)), declared
	}
	if relax {
		what = append(what, "allow NULL in "+column.Name)
	}
	d.altered = append(d.altered, at)
	d.add(strings.Join(what, ", and "), statement)
	return nil
}

// widerType gives a column's new type, or the reason why it has none. It gives neither if the column is the
// widest of its sort.
func (d *drift) widerType(at int, have, from Extent) (declared, reason string) {
	wide, ok := have.join(from)
	if ok {
		declared = d.Type(at, wide)
	}
	got := ParseExtent(declared)
	switch {
	case got.Family == Others || !got.Holds(have):
		return "", "no type here holds the values of both: convert the column by hand, or cast it in the reader"
	case have.Holds(got):
		return "", ""
	case d.Columns[at].Pinned != "":
		return "", d.Columns[at].Pinned
	}
	return declared, ""
}

// addNew adds the columns that the table lacks. They may be NULL, as they are in the rows that it has.
func (d *drift) addNew(ctx context.Context, s Session, merged bool) error {
	draft := Draft{Merged: merged}
	var added []int
	for i, at := range d.places {
		if at < 0 {
			field := d.fields[i]
			field.Key = 0
			added, draft.Fields, draft.Types = append(added, i), append(draft.Fields, field), append(draft.Types,
				s.Syntax().Type(field))
		}
	}
	if added == nil {
		return nil
	}
	if err := draft.design(ctx, s); err != nil {
		return err
	}
	for n, i := range added {
		field := &d.fields[i]
		field.Native = draft.Types[n]
		d.add("add "+field.Name+" "+field.Native, d.Add(s.Naming().Quote(field.Name), field.Native))
	}
	return nil
}

func (d *drift) add(what, statement string) {
	d.alterations = append(d.alterations, engine.Alteration{Table: d.target.name, What: what, Statement: statement})
}

func shownType(f engine.Field) string { return cmp.Or(f.Declared, f.Native, f.Kind.String()) }
