package icewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/colnames"
	"github.com/dray-sync/dray/plugins/internal/hive"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetable"
)

// wanted is a column that the job would create, with the source's that fills it.
type wanted struct {
	hive.Column
	source engine.Field
}

// ownColumns leaves out the two columns that a change log adds.
func ownColumns(src *engine.Source) engine.Schema {
	if src.ChangeLog == nil {
		return src.Schema
	}
	return slices.DeleteFunc(slices.Clone(src.Schema), func(f engine.Field) bool {
		return f.Name == opColumn || f.Name == positionColumn
	})
}

// sourceOf gives the source's column for one of the target's, or the zero Field.
func sourceOf(env *engine.Env, source engine.Schema, place int, name string) engine.Field {
	if env.Match == engine.MatchName {
		place = colnames.NewIndex(source.Names()).Find(name)
	}
	if place < 0 || place >= len(source) {
		return engine.Field{}
	}
	return source[place]
}

// wanted lists the columns that the job writes. existing has the table's names, if there is a table.
func (w *writer) wanted(env *engine.Env, src *engine.Source, existing []string) ([]wanted, error) {
	source := ownColumns(src)
	var all []wanted
	for i, c := range w.Column {
		from := sourceOf(env, source, i, c.Name)
		t := typeFor(from)
		if c.Type != "" {
			t, _ = parseType(c.Type) // Validate has parsed it.
			from.Inferred = false
		}
		all = append(all, wanted{hive.Column{Name: c.Name, Type: t}, from})
	}
	for i := 0; w.Column == nil && i < len(source); i++ {
		name := source[i].Name
		if i < len(existing) && (name == "" || env.Match == engine.MatchPosition) {
			name = existing[i]
		}
		if name == "" {
			return nil, engine.BadKey("column", "must name the columns, since the reader's column %d has no name", i)
		}
		all = append(all, wanted{hive.Column{Name: name, Type: typeFor(source[i])}, source[i]})
	}
	seen := map[string]bool{}
	for _, c := range all {
		if seen[strings.ToLower(c.Name)] {
			return nil, engine.BadKey("column", "two columns are named %s: list them under other names", c.Name)
		}
		seen[strings.ToLower(c.Name)] = true
	}
	return all, nil
}

// definition is a table as it is, or as it will be.
type definition struct {
	schema      *iceberg.Schema
	spec        iceberg.PartitionSpec
	alterations []engine.Alteration
}

func (w *writer) newDefinition(env *engine.Env, src *engine.Source) (definition, error) {
	columns, err := w.wanted(env, src, nil)
	if err != nil {
		return definition{}, err
	}
	if len(columns) == 0 {
		return definition{}, engine.BadKey("createTable", "the source has no columns to make a table of: list them")
	}
	// Catalogs number the columns first and their members after.
	ids := &idSource{last: len(columns)}
	var fields []iceberg.NestedField
	var identifiers []int
	var described []string
	isKeyed := true
	for i, c := range columns {
		f := iceberg.NestedField{ID: i + 1, Name: c.Name, Type: icebergType(c.Type, ids)}
		isKey := c.source.Key > 0
		if w.key != nil {
			isKey = colnames.NewIndex(w.key).Find(c.Name) >= 0
		}
		if isKey {
			identifiers = append(identifiers, f.ID)
			isKeyed = isKeyed && canIdentify(f.Type)
		}
		f.Required = c.source.NotNull || isKey
		fields = append(fields, f)
		described = append(described, describe(f))
	}
	if !isKeyed {
		identifiers = nil
	}
	d := definition{schema: iceberg.NewSchemaWithIdentifiers(0, identifiers, fields...)}
	d.spec, err = specOf(w.partitions, d.schema)
	statement := fmt.Sprintf("CREATE TABLE %s (%s)", w.Table, strings.Join(described, ", "))
	if len(w.PartitionBy) > 0 {
		statement += " PARTITIONED BY (" + strings.Join(w.PartitionBy, ", ") + ")"
	}
	d.alterations = []engine.Alteration{{Table: w.Table, What: "create", Statement: statement}}
	return d, err
}

func describe(f iceberg.NestedField) string {
	if f.Required {
		return fmt.Sprintf("%s %s NOT NULL", f.Name, f.Type)
	}
	return fmt.Sprintf("%s %s", f.Name, f.Type)
}

// Make creates the table, or evolves it. Each is one step of the catalog.
func (w *writer) Make(ctx context.Context, env *engine.Env, src *engine.Source) error {
	catalog, err := w.Connect(ctx, env)
	if err != nil {
		return err
	}
	defer catalog.Close()
	return retryConflicts(ctx, func() error {
		table, d, err := w.define(ctx, env, catalog, src)
		if err != nil || len(d.alterations) == 0 {
			return err
		}
		if err := record(ctx, env, d.alterations, engine.Begun); err != nil {
			return err
		}
		if table == nil {
			properties := map[string]string{codecProperty: usualCodec}
			maps.Copy(properties, w.TableProperties)
			_, err = catalog.Create(ctx, d.schema, d.spec, w.Location, properties)
		} else {
			_, err = catalog.Commit(ctx, table, icetable.Change{Schema: d.schema})
		}
		switch {
		case err == nil:
			return record(ctx, env, d.alterations, engine.Made)
		case errors.Is(err, icetable.ErrExists), errors.Is(err, icetable.ErrConflict):
			return cmp.Or(record(ctx, env, d.alterations, engine.NotMade), icetable.ErrConflict)
		}
		return err
	})
}

func record(ctx context.Context, env *engine.Env, alterations []engine.Alteration, state engine.AlterState) error {
	for i := 0; env.Journal != nil && i < len(alterations); i++ {
		if err := env.Journal.Record(ctx, alterations[i], state); err != nil {
			return err
		}
	}
	return nil
}

// define gives the table, or nil if it is yet to be created, and what the job makes of it.
func (w *writer) define(
	ctx context.Context, env *engine.Env, catalog *icetable.Catalog, src *engine.Source,
) (*icetable.Table, definition, error) {
	table, err := catalog.Load(ctx)
	switch {
	case errors.Is(err, icetable.ErrNoTable) && w.CreateTable:
		d, err := w.newDefinition(env, src)
		return nil, d, err
	case errors.Is(err, icetable.ErrNoTable):
		return nil, definition{}, engine.BadKey("table", `%s does not exist: create it, or set "createTable": true`,
			w.Table)
	case err != nil:
		return nil, definition{}, err
	case table.FormatVersion > icetable.WrittenFormat:
		return nil, definition{}, engine.BadKey("table", "%s has format version %d, and Dray writes only 1 and 2: "+
			"write to a table of version 2", w.Table, table.FormatVersion)
	case !w.Evolve || env.Verifying:
		return table, definition{schema: table.Schema(), spec: table.Spec()}, nil
	}
	columns, err := w.wanted(env, src, namesOf(table.Schema().Fields()))
	return table, evolve(w.Table, table, columns), err
}

func namesOf(fields []iceberg.NestedField) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
