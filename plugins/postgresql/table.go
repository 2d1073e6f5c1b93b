package postgresql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

const (
	// relationSQL gives the schema, the name, whether a rollback surely undoes a
	// write, whether COPY does as INSERT would, and whether a trigger may fill a NULL.
	relationSQL = `SELECT relnamespace::regnamespace, quote_ident(relname), relkind IN ('r', 'p', 'v'),
		relkind IN ('r', 'p') AND NOT relhasrules AND NOT relrowsecurity, relhastriggers OR relhassubclass OR relhasrules
		FROM pg_class WHERE oid = %s::regclass`
	// attributesSQL follows domains down to their base types. OFFSET keeps the server from reading all types.
	// It is completed by the kinds of identity and of generation, which older servers lack, and by the table.
	attributesSQL = `WITH RECURSIVE a(n, name, type, modifier, required, identity, generated, filled, own) AS (
			SELECT attnum, attname, atttypid, atttypmod, attnotnull, (%s)::text, (%s)::text, atthasdef, atttypid
			FROM pg_attribute p WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
			UNION ALL SELECT n, name, typbasetype, typtypmod, required OR typnotnull, identity, generated,
				filled OR typdefault IS NOT NULL, own
			FROM a, LATERAL (SELECT * FROM pg_type WHERE oid = type AND typtype = 'd' OFFSET 0) t)
		SELECT name, type, modifier, format_type(type, modifier), format_type(type, -1), required, identity = 'a', generated <> '', typtype = 'e',
			filled OR identity <> '', own
		FROM a, LATERAL (SELECT typtype FROM pg_type WHERE oid = type AND typtype <> 'd' OFFSET 0) t ORDER BY n`
)

// attribute is a column of a target table.
type attribute struct {
	dataType
	// declared is the type with its length, and bare the type without.
	name, declared, bare                  string
	required, identity, generated, isEnum bool
	hasDefault                            bool
	// ownOID is the type as the catalog gives it, which may be a domain.
	ownOID string
}

func isTrue(value *string) bool { return sqlconn.Text(value) == "t" }

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// sameName folds an unquoted name as the server does.
func sameName(wanted, have string) bool {
	if wanted = strings.TrimSpace(wanted); strings.HasPrefix(wanted, `"`) {
		return wanted == quoteName(have)
	}
	return strings.ToLower(wanted) == have || wanted == have
}

func (s *writeSession) attributes(ctx context.Context, table string) (all []attribute, names []string, _ error) {
	identity, generated := "to_json(p)->>'attidentity'", "to_json(p)->>'attgenerated'"
	if s.majorVersion() >= 12 {
		identity, generated = "attidentity", "attgenerated"
	}
	rows, err := s.Query(ctx, fmt.Sprintf(attributesSQL, identity, generated, s.Literal(table)))
	for _, row := range rows {
		oid, _ := strconv.ParseUint(sqlconn.Text(row[1]), 10, 32) // The catalog's numbers always parse.
		modifier, _ := strconv.ParseInt(sqlconn.Text(row[2]), 10, 32)
		a := attribute{
			dataType: dataType{uint32(oid), int32(modifier)},
			name:     sqlconn.Text(row[0]), declared: sqlconn.Text(row[3]), bare: sqlconn.Text(row[4]),
			required: isTrue(row[5]), identity: isTrue(row[6]), generated: isTrue(row[7]), isEnum: isTrue(row[8]), hasDefault: isTrue(row[9]),
		}
		a.ownOID = sqlconn.Text(row[10])
		all, names = append(all, a), append(names, a.name)
	}
	return all, names, err
}

func (s *writeSession) Table(ctx context.Context, name string, wanted, keys []string, source engine.Schema) (*sqlwrite.Table, error) {
	rows, err := s.Query(ctx, fmt.Sprintf(relationSQL, s.Literal(name)))
	if err != nil {
		return nil, err
	}
	keys, skips, err := s.keysUnderRule(ctx, name, wanted, keys)
	if err != nil {
		return nil, err
	}
	schema, mayCopy, mayFill := sqlconn.Text(rows[0][0]), isTrue(rows[0][3]), isTrue(rows[0][4])
	all, names, err := s.attributes(ctx, name)
	if err != nil {
		return nil, err
	}
	picked, err := sqlwrite.Pick(name, names, wanted, sameName)
	if err != nil {
		return nil, err
	}
	for i, a := range all {
		if a.required && !a.hasDefault && !mayFill && !slices.Contains(picked, i) {
			return nil, engine.BadKey("column", "lacks %s, which is NOT NULL and has no default: "+
				`add it on both sides, or give it a default, or set "evolve": true`, a.name)
		}
	}
	table := &sqlwrite.Table{Ledger: schema + "." + sqlconn.LedgerName, Transactional: isTrue(rows[0][2])}
	l := &loader{conn: s.conn, table: schema + "." + sqlconn.Text(rows[0][1])}
	for i, at := range picked {
		a := all[at]
		if a.generated {
			return nil, engine.BadKey("column", "%s is a generated column: list the others, on both sides", a.name)
		}
		column, e := a.target(sqlwrite.SourceKind(source, i))
		column.NotNull = a.required && !mayFill
		table.Columns, l.encoders = append(table.Columns, column), append(l.encoders, e)
		mayCopy = mayCopy && (!e.viaText || a.isEnum)
	}
	table.InsertHead, table.Edit = l.insertHead(), l.edit
	l.insertSQL = table.InsertHead + " " + l.sent()
	if skips {
		l.insertSQL, mayCopy, table.Upserts = l.insertSQL+ignoreConflicts, false, true
	}
	if keys != nil {
		l.upsert, err = l.planUpsert(ctx, name, keys, all)
		if err != nil {
			return nil, err
		}
		l.insertSQL += l.upsert.onConflict
		table.Upserts = l.upsert.repeatable
	}
	// A table that is taken in passing gets a run of its own if anything fails, and is checked there.
	if s.env.Kept == nil {
		if err := l.explain(ctx); err != nil {
			return nil, err
		}
	}
	switch {
	case mayCopy && keys == nil:
		table.Load, table.Path = l.copyIn, "COPY BINARY"
		l.form = newCopyForm(l.encoders, table.Columns)
	case table.Transactional:
		table.Load, table.Path = l.insert, "INSERT from binary arrays"
	default:
		table.Load, table.Path = l.insertEach, "one INSERT a row"
	}
	if l.form != nil {
		table.Encoding = l.form
	}
	load := table.Load
	table.Sorters = func(ctx context.Context) (sqlwrite.Sorters, error) { return l.sorters(ctx, load) }
	return table, nil
}
