package sqlwrite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/internal/colnames"
	"github.com/dray-sync/dray/plugins/internal/ddl"
	"github.com/dray-sync/dray/plugins/internal/sqlcatalog"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

var _ engine.Builder = (*Writer)(nil)

// Builds makes a Writer an [engine.Builder].
func (w *Writer) Builds() bool { return w.CreateTable == "full" }

// hasOneSchema reports whether all of a job's tables go into one schema.
func (w *Writer) hasOneSchema() bool {
	schema := w.schemaPrefix()
	return len(w.tables) == 1 && strings.Count(schema, ".") < 2 &&
		!strings.Contains(schema+w.Connection[0].JdbcURL, engine.SampleTable)
}

func (w *Writer) checkFull() error {
	if w.Builds() && !w.hasOneSchema() {
		return engine.BadKey("createTable",
			`"full" needs one table for each of the source's, all in one schema of the `+
				`database that jdbcUrl names: set it to true`)
	}
	return nil
}

// listedName is SQL for the target of one of the job's tables.
func listedName(names catalog.Names, naming sqlconn.Naming, table string) string {
	if renamed := names.Renamed[table]; renamed != "" {
		return renamed
	}
	if names.KeepsCase {
		return strings.ReplaceAll(quoteLast(naming, names.Pattern), engine.SampleTable, table)
	}
	return quoteLast(naming, strings.ReplaceAll(names.Pattern, engine.SampleTable, table))
}

// keepsSpelling reports whether both sides tell names apart by their case, as the application then does too.
func keepsSpelling(from, to catalog.System) bool { return from.LikePostgreSQL() && to.LikePostgreSQL() }

// namingFor is the target's, but folds none of the source's own names where those keep their spelling.
func (w *Writer) namingFor(s Session, source *catalog.Schema) sqlconn.Naming {
	naming := s.Naming()
	if source != nil && w.isStar() && keepsSpelling(source.Server.System, s.System()) {
		naming.Fold = func(name string) string { return name }
	}
	return naming
}

// Name gives new names only to the tables that it is to create in full.
func (w *Writer) Name(
	ctx context.Context, env *engine.Env, listed []string, from catalog.System,
) (catalog.Names, error) {
	names := catalog.Names{Pattern: w.tables[0].name}
	if !w.Builds() {
		return names, nil
	}
	renamed := map[string]string{}
	err := w.eachConnection(ctx, env, nil, func(_ int, s Session) error {
		names.KeepsCase = keepsSpelling(from, s.System())
		keeps, err := keepsCase(ctx, s)
		count := map[string]int{}
		identity := func(table string) string {
			_, name := s.Naming().Qualified(listedName(names, s.Naming(), table))
			if keeps {
				return name
			}
			return strings.ToLower(name)
		}
		for _, table := range listed {
			count[identity(table)]++
		}
		for _, table := range listed {
			_, name := s.Naming().Qualified(listedName(names, s.Naming(), table))
			fitted := ddl.Fitted(s.System(), name)
			if count[identity(table)] > 1 && table != strings.ToLower(table) {
				fitted = ddl.Marked(s.System(), name, table)
			}
			if fitted != name {
				renamed[table] = w.schemaPrefix() + s.Naming().Quote(fitted)
			}
		}
		return err
	})
	names.Renamed = renamed
	return names, err
}

// schemaPrefix is the job's own text before the table's name.
func (w *Writer) schemaPrefix() string { return prefixOf(w.tables[0].name) }

// pairsByName reports whether a table that is created in full may differ from its source in the columns written.
func (w *Writer) pairsByName(env *engine.Env) bool {
	return w.Builds() && w.isStar() && env.Match != engine.MatchPosition
}

func fittedNames(s Session, names []string) []string {
	identity := func(name string) string { return name }
	if s.Naming().Fold == nil {
		identity = strings.ToLower
	}
	return ddl.Distinct(s.System(), names, identity)
}

// fitted gives the source with new names for the columns that the target cannot have as they are, and those names.
func (w *Writer) fitted(env *engine.Env, s Session, src *engine.Source) (*engine.Source, map[string]string) {
	if !w.pairsByName(env) {
		return src, nil
	}
	fitted, renamed := *src, map[string]string{}
	fitted.Schema = slices.Clone(src.Schema)
	for i, name := range fittedNames(s, src.Schema.Names()) {
		if name != src.Schema[i].Name {
			fitted.Schema[i].Name, renamed[src.Schema[i].Name] = name, name
		}
	}
	return &fitted, renamed
}

// migration pairs the source's tables with the target's. own is SQL for the table of a job that lists none.
func (w *Writer) migration(
	ctx context.Context, env *engine.Env, s Session, own string, source *catalog.Schema,
) (*ddl.Migration, *sqlcatalog.Reader, error) {
	schema, _ := s.Naming().Qualified(own)
	target, err := sqlcatalog.Open(ctx, s, schema)
	if err != nil {
		return nil, nil, err
	}
	m := &ddl.Migration{From: source.Server, To: target.Server, Naming: s.Naming(), Literal: s.Literal, Schema: schema}
	hasCollations := false
	for _, table := range source.Tables {
		name := own
		if env.Place.Pattern != "" {
			name = listedName(env.Place.Names, s.Naming(), table.Name)
		}
		move := ddl.Move{Source: table, Columns: w.columnNames(env, s, source, table.Read), Listed: !w.isStar()}
		_, move.Name = s.Naming().Qualified(name)
		move.Computes = w.pairsByName(env) && !source.Transformed
		m.Moves = append(m.Moves, move)
		hasCollations = hasCollations ||
			slices.ContainsFunc(table.Columns, func(c *catalog.Column) bool { return c.Collation != "" })
	}
	if hasCollations && source.Server.System == target.Server.System {
		m.Collations, err = target.Collations(ctx)
	}
	return m, target, err
}

// columnNames gives the names that createTable has for the columns that are read.
func (w *Writer) columnNames(env *engine.Env, s Session, source *catalog.Schema, read []string) map[string]string {
	names := slices.Clone(read)
	for i := range names {
		if names[i] == "" {
			names[i] = fmt.Sprint("dray_expression_", i)
		}
	}
	if w.pairsByName(env) {
		names = fittedNames(s, names)
	}
	fields := make(engine.Schema, len(names))
	for i, name := range names {
		fields[i].Name = name
	}
	_ = w.nameColumns(w.namingFor(s, source), fields) // The table's own plan says what is wrong with them.
	columns := map[string]string{}
	for i, name := range read {
		if name != "" && columns[name] == "" {
			columns[name] = fields[i].Name
		}
	}
	return columns
}

// fullCreation makes a drafted table with all that its columns have in the source.
func (w *Writer) fullCreation(
	ctx context.Context, env *engine.Env, s Session, table string, src *engine.Source, draft *Draft,
) (ddl.Creation, error) {
	m, target, err := w.migration(ctx, env, s, table, src.Definition)
	if err != nil {
		return ddl.Creation{}, err
	}
	move, sources := m.Moves[0], map[string]*catalog.Column{}
	for own, name := range move.Columns {
		sources[name] = move.Source.Column(own)
	}
	for i, f := range draft.Fields {
		if source := sources[f.Name]; source != nil {
			draft.Types[i] = m.Retype(move, source, f, draft.Types[i])
		}
	}
	draft.Full = true
	if err := draft.design(ctx, s); err != nil {
		return ddl.Creation{}, err
	}
	columns := make([]ddl.Column, len(draft.Fields))
	for i, f := range draft.Fields {
		columns[i] = ddl.Column{Name: f.Name, Type: draft.Types[i], NotNull: f.NotNull || f.Key > 0,
			Source: sources[f.Name]}
	}
	m.Labels = func(name string) (labels []string, exists bool) {
		if err == nil {
			labels, exists, err = target.Labels(ctx, name)
		}
		return labels, exists
	}
	creation := m.Create(move, columns, pickAt(draft.Fields.Names(), draft.Fields.PrimaryKey()), draft.Options)
	return creation, err
}

func setUpDDL(ctx context.Context, s Session) error {
	for _, statement := range ddl.Setup(s.System()) {
		if err := s.Exec(ctx, statement); err != nil && !engine.IsPermanent(err) {
			return err
		}
	}
	return nil
}

// generatedColumns names those of a table, if they may matter: the source has such too, or lacks some of the table's.
func (w *Writer) generatedColumns(
	ctx context.Context, s Session, table sqlconn.Table, source engine.Schema,
) ([]string, error) {
	hasGenerated := slices.ContainsFunc(source, func(f engine.Field) bool { return f.Generated })
	if !w.Builds() || !hasGenerated && colnames.Unpaired(table.Names(), source.Names()) == nil {
		return nil, nil
	}
	schema, name := s.Naming().Qualified(table.SQL)
	return readGenerated(ctx, s, schema, name)
}

// readGenerated names the columns of a table that the server computes.
func readGenerated(ctx context.Context, s Session, schema, name string) (names []string, _ error) {
	target, err := sqlcatalog.Open(ctx, s, schema)
	if err != nil {
		return nil, err
	}
	found, err := target.Tables(ctx, []string{name})
	for _, t := range found {
		for _, column := range t.Columns {
			if column.Generated != "" {
				names = append(names, column.Name)
			}
		}
	}
	return names, err
}
