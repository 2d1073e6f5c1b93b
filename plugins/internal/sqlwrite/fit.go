package sqlwrite

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/internal/colnames"
	"github.com/dray-sync/dray/internal/explore"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// fitting pairs one source's table with its target.
type fitting struct {
	explore.TablePairing
	writer *Writer
	env    *engine.Env
	s      Session
	wish   explore.Wish
	// source and target have a field for each of Pairs. That of a column which is left out is the source's.
	source, target engine.Schema
}

// Fit tells how a source would fit a table, or the one that createTable would make. It changes nothing.
// The writer's column must be *. Of the Target, only Schema and Zone are set.
func (w *Writer) Fit(
	ctx context.Context, env *engine.Env, wish explore.Wish, src *engine.Source,
) (none explore.TablePairing, _ *engine.Target, _ error) {
	loan, err := w.borrow(ctx, env, 0, nil)
	if err != nil {
		return none, nil, err
	}
	defer loan.GiveBack()
	f := fitting{writer: w, env: env, s: loan.Session, wish: wish, source: src.Schema, target: slices.Clone(src.Schema)}
	f.Pairs = make([]explore.ColumnPair, len(src.Schema))
	zone, err := f.s.Zone(ctx)
	if err == nil {
		err = f.findTarget(ctx)
	}
	switch {
	case err != nil:
	case f.New:
		err = f.fitNew(ctx)
	default:
		err = f.fitExisting(ctx)
	}
	return f.TablePairing, &engine.Target{Schema: f.target, Zone: zone}, err
}

// findTarget folds a name that the user did not give, as the writer does with ${table}.
func (f *fitting) findTarget(ctx context.Context) error {
	naming := f.s.Naming()
	names := []string{f.wish.SourceTable, naming.Bare(f.wish.SourceTable)}
	if f.wish.Listed {
		names = names[1:]
	} else if strings.TrimSpace(f.wish.Table) != "" {
		// A space around a typed name is a slip, unless the table exists.
		names = []string{f.wish.Table, strings.TrimSpace(f.wish.Table)}
	}
	if f.wish.Schema != "" {
		f.SchemaSQL = naming.Quote(f.wish.Schema)
	}
	for _, name := range slices.Compact(names) {
		f.Target, f.SQL = name, naming.Exact(f.wish.Schema, name)
		f.Obstacle = sqlconn.WhyUnnameable(f.SQL)
		table, err := sqlconn.LookUp(ctx, f.s, f.SQL)
		if err != nil || table.Columns != nil {
			return err
		}
	}
	f.New = true
	return nil
}

// blocks keeps what the server would say again as the reason why no row can be written.
func (f *fitting) blocks(err error) error {
	if !engine.IsPermanent(err) {
		return err
	}
	if placed, ok := errors.AsType[*engine.KeyError](err); ok {
		err = placed.Err
	}
	f.Obstacle = cmp.Or(f.Obstacle, err.Error())
	return nil
}

func (f *fitting) fitExisting(ctx context.Context) error {
	alterer, ok := f.s.(Alterer)
	if !ok {
		return engine.Permanent(errors.New("the columns of this database cannot be looked up: use the editor"))
	}
	shape, err := alterer.Shape(ctx, f.SQL)
	if err != nil {
		return err
	}
	generated, err := f.generated(ctx)
	if err != nil {
		return err
	}
	for _, d := range shape.Columns {
		f.Columns = append(f.Columns, explore.TargetColumn{
			Name: d.Name, Type: d.Type, Key: d.Primary, NotNull: d.NotNull,
			Generated: slices.Contains(generated, d.Name), SQL: f.s.Naming().Quote(d.Name),
		})
	}
	places := f.pair()
	for at, d := range shape.Columns {
		if column := &f.Columns[at]; d.NotNull && !d.Filled && !column.Written && !column.Generated {
			column.Risk = &risk(explore.Unfilled, "it is NOT NULL and has no default, so a column must fill it")[0]
		}
	}
	isKey := func(c explore.TargetColumn) bool { return c.Key }
	isUnwrittenKey := func(c explore.TargetColumn) bool { return c.Key && !c.Written }
	f.Keyed = slices.ContainsFunc(f.Columns, isKey) && !slices.ContainsFunc(f.Columns, isUnwrittenKey)
	err = f.describe(ctx, places)
	for i, at := range places {
		if at >= 0 {
			f.judge(i, ParseExtent(shape.Columns[at].Type))
		}
	}
	return f.blocks(err)
}

// generated names the columns that the server computes, where Dray can read a table's definition.
func (f *fitting) generated(ctx context.Context) ([]string, error) {
	if system := f.s.System(); system == catalog.Oracle || system == catalog.SQLServer {
		return nil, nil
	}
	names, err := readGenerated(ctx, f.s, f.wish.Schema, f.Target)
	return names, unlessPermanent(err)
}

// pair gives the place in Columns for each of the source's, or -1. The user's choices come before the names.
func (f *fitting) pair() []int {
	var names []string
	for _, column := range f.Columns {
		names = append(names, column.Name)
	}
	places := colnames.Pair(f.source.Names(), names)
	for i, field := range f.source {
		if name, chosen := f.wish.Pairs[field.Name]; chosen {
			places[i] = f.takeChosen(i, name, slices.Index(names, name))
		}
	}
	for i, field := range f.source {
		if _, chosen := f.wish.Pairs[field.Name]; !chosen {
			places[i] = f.takeByName(i, places[i])
		}
	}
	return places
}

func (f *fitting) takeChosen(i int, name string, at int) int {
	switch {
	case name == "":
		f.Pairs[i].Risks = risk(explore.LeftOut, "it is not copied")
	case at < 0:
		f.Pairs[i].Risks = risk(explore.Refused, "%s has no column %s", f.Target, name)
	case f.Columns[at].Generated:
		f.Pairs[i].Risks = risk(explore.Refused, "the target computes %s by itself", name)
	case f.Columns[at].Written:
		f.Pairs[i].Risks = risk(explore.Refused, "another column fills %s already", name)
	default:
		return f.take(i, at)
	}
	return -1
}

func (f *fitting) takeByName(i, at int) int {
	why := "the target has no column of this name"
	switch {
	case at < 0:
	case f.Columns[at].Generated:
		why = "the target computes the column of this name"
	case f.Columns[at].Written:
		why = "another column fills the one of this name"
	default:
		return f.take(i, at)
	}
	if f.wish.Listed {
		f.Pairs[i].Risks = risk(explore.Refused, "%s: to leave it out, give this table a job of its own", why)
	} else {
		f.Pairs[i].Risks = risk(explore.LeftOut, "it is not copied, since %s", why)
	}
	return -1
}

func (f *fitting) take(i, at int) int {
	f.Columns[at].Written = true
	f.Pairs[i].Target = &f.Columns[at]
	return at
}

// describe asks the dialect for the kinds that it wants, as a plan does.
func (f *fitting) describe(ctx context.Context, places []int) error {
	var paired []int
	var columns []string
	var fields engine.Schema
	for i, at := range places {
		if at >= 0 {
			paired, columns, fields = append(paired, i), append(columns, f.Columns[at].SQL), append(fields, f.source[i])
		}
	}
	if paired == nil {
		return nil
	}
	// The dialect would refuse to go on without the required columns, which have their risk already.
	for _, column := range f.Columns {
		if column.Risk != nil {
			columns, fields = append(columns, column.SQL), append(fields, engine.Field{})
		}
	}
	table, err := f.s.Table(ctx, f.SQL, columns, nil, fields)
	if err != nil {
		return err
	}
	for at, i := range paired {
		f.target[i] = table.Columns[at].Field
		if _, isWhole := f.s.(Sizer); isWhole {
			f.Pairs[i].Target.Type = f.target[i].Native
		}
	}
	if !table.Transactional {
		f.NoMirror = f.Target + " has no transactions, so it cannot change in one step"
		return nil
	}
	mayCreate, err := f.s.MayUseLedger(ctx, table)
	if !mayCreate {
		f.NoMirror = "this login may not create tables beside " + f.Target + ", which it needs to change it in one step"
	}
	return err
}

func (f *fitting) judge(i int, have Extent) {
	pair, from, to := &f.Pairs[i], f.source[i], f.target[i]
	if from.Kind != to.Kind {
		pair.Cast = from.Kind.String() + " → " + to.Kind.String()
	}
	pair.Risks = crossing{
		from: from, to: to, needed: extentOf(from), have: have, column: *pair.Target, into: f.s.System(), isNew: f.New,
	}.risks()
}
