package sqlread

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/colnames"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// starQuery matches a query that leaves the order of its columns to a table.
var starQuery = regexp.MustCompile(`(?i)(\b(select|distinct|all)|[,.])\s*\*\s*(,|from\b)|^\s*table\s`)

// sourceSpec is a Source's Spec. It freezes the columns by name, so that a table which is altered
// meanwhile shifts no value.
// A plan of format 1 may have none.
type sourceSpec struct {
	// Tables has the SQL that names each part.
	Tables []string `json:"tables,omitempty"`
	// Columns are those of every part, but for the parts in Others.
	Columns []string         `json:"columns,omitempty"`
	Others  map[int][]string `json:"others,omitempty"`
}

func (s *sourceSpec) add(p part) {
	index := len(s.Tables)
	s.Tables = append(s.Tables, p.catalog.SQL)
	switch {
	case index == 0:
		s.Columns, s.Others = p.columns, map[int][]string{}
	case !slices.Equal(p.columns, s.Columns):
		s.Others[index] = p.columns
	}
}

// planned gives a task its part as the plan has it.
func (r *Reader) planned(s Session, src *engine.Source, index int) (part, error) {
	p := r.named(s, r.parts[index])
	if src.Spec == nil {
		return p, nil
	}
	var spec sourceSpec
	if err := json.Unmarshal(src.Spec, &spec); err != nil {
		return p, engine.Permanent(err)
	}
	p.catalog.SQL, p.columns = spec.Tables[index], spec.Columns
	if own, differs := spec.Others[index]; differs {
		p.columns = own
	}
	return p, nil
}

func (r *Reader) isStar(p part) bool {
	if p.query != "" {
		return starQuery.MatchString(p.query)
	}
	return r.Column[0] == "*"
}

// lookUp finds a part's table in the catalog, and names the columns to read.
func (r *Reader) lookUp(ctx context.Context, env *engine.Env, s Session, p part) (_ part, err error) {
	if p.table == "" {
		return p, nil
	}
	p.catalog, err = sqlconn.LookUp(ctx, s, p.table)
	if err != nil || p.catalog.Columns == nil {
		return p, err
	}
	naming, written := s.Naming(), r.Column
	if r.isStar(p) {
		written, p.described, err = r.starColumns(ctx, env, s, p)
	}
	for _, column := range written {
		p.columns = append(p.columns, p.catalog.Expression(naming, column))
	}
	return p, err
}

// starColumns gives the quoted names that * stands for, and their fields if it knows all of those.
func (r *Reader) starColumns(
	ctx context.Context, env *engine.Env, s Session, p part,
) ([]string, engine.Schema, error) {
	schema, err := r.describeQuery(ctx, s, p)
	if err != nil {
		return nil, nil, err
	}
	names := schema.Names()
	switch hidden := colnames.Unpaired(p.catalog.Names(), names); {
	case hidden == nil:
	case env.Match == engine.MatchName:
		names, schema = p.catalog.Names(), nil
	case !env.Verifying:
		env.Warnf(`%s has invisible columns, which * leaves out: %s; to copy them, list all columns, or set "columnMatch": "name" in the writer`,
			p.label, strings.Join(hidden, ", "))
	}
	return s.Naming().QuoteAll(names), schema, nil
}

// align puts the columns of a shard that is read by * into the order of the first shard's, by their names.
func (r *Reader) align(env *engine.Env, p part, schema, first engine.Schema) (part, engine.Schema, error) {
	if !r.isStar(p) || env.Match == engine.MatchPosition {
		return p, schema, nil
	}
	names := first.Names()
	order := colnames.Pair(names, schema.Names())
	here, there, misplaced := colnames.Misplaced(names, schema.Names())
	lacking := slices.Index(order, -1)
	const mend = `list the columns, or set "columnMatch": "position" in the writer`
	switch {
	case lacking >= 0 && env.Match == engine.MatchName && !slices.Equal(names, schema.Names()):
		return p, nil, engine.BadKey(p.key, "%s has a column %s, and %s has not: %s", r.parts[0].label, names[lacking],
			p.label, mend)
	case !misplaced:
		return p, schema, nil
	case lacking >= 0 || p.columns == nil:
		return p, nil, engine.BadKey(p.key, "%s is column %d of %s, but column %d of %s: %s",
			names[here], here+1, r.parts[0].label, there+1, p.label, mend)
	}
	columns, fields := make([]string, len(order)), make(engine.Schema, len(order))
	for i, at := range order {
		columns[i], fields[i] = p.columns[at], schema[at]
	}
	p.columns = columns
	return p, fields, nil
}

// unread names the columns of a part's table that the job does not read as they are.
func (p part) unread(naming sqlconn.Naming, schema engine.Schema) (names []string) {
	read := map[int]bool{}
	for _, expression := range p.columns {
		read[p.catalog.Find(naming, expression)] = true
	}
	// An expression that keeps a column's name stands for that column.
	results := colnames.NewIndex(schema.Names())
	for i, column := range p.catalog.Columns {
		if !read[i] && results.Find(column.Name) < 0 {
			names = append(names, column.Name)
		}
	}
	return names
}
