package sqlwrite

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

var upsertMode = regexp.MustCompile(`(?is)^update\s*\((.+)\)$`)

// UpsertKeys reads a writeMode of insert, for which it gives nil, or of update (key1, key2).
func UpsertKeys(mode string) ([]string, error) {
	if m := upsertMode.FindStringSubmatch(strings.TrimSpace(mode)); m != nil {
		return strings.Split(m[1], ","), nil
	} else if !strings.EqualFold(strings.TrimSpace(mode), "insert") {
		return nil, engine.BadKey("writeMode", `%.40q is not valid: use "insert", or "update (id)" with the columns of a unique key`, mode)
	}
	return nil, nil
}

// named quotes a name that was made of a listed table's, which may be a reserved word.
func named(env *engine.Env, naming sqlconn.Naming, name string) string {
	if start := strings.LastIndexByte(name, '.') + 1; env.Table != "" && !strings.ContainsAny(name[start:], "`\"[]") {
		return name[:start] + naming.Quote(naming.Bare(name[start:]))
	}
	return name
}

// createMissing only notes a missing table, unless the plan may create it.
func (w *Writer) createMissing(ctx context.Context, env *engine.Env, s Session, t target, src *engine.Source, result *engine.Target) error {
	name := named(env, s.Naming(), t.name)
	exists := func() error { return s.Exec(ctx, "SELECT 1 FROM "+name+" WHERE 1 = 0") }
	if err := exists(); !engine.IsPermanent(err) {
		return err
	}
	statement, err := w.createSQL(env, s, name, src)
	if err != nil {
		return err
	}
	if !env.Create {
		result.Missing, result.Notes = true, append(result.Notes, "the table is missing, and is made by: "+statement)
		return nil
	}
	// Another run may be creating it too.
	if err := s.Exec(ctx, statement); err != nil && exists() != nil {
		return sqlconn.Blame("createTable", fmt.Errorf("%w, in: %s", err, statement))
	}
	env.Log.Info("table created", "table", name)
	return nil
}

func (w *Writer) createSQL(env *engine.Env, s Session, table string, src *engine.Source) (string, error) {
	naming, fields := s.Naming(), slices.Clone(src.Schema)
	if len(fields) == 0 || w.Column[0] != "*" && len(w.Column) != len(fields) {
		return "", engine.BadKey("column", "the reader gives %d columns, but the writer lists %d: createTable needs one name for each", len(fields), len(w.Column))
	}
	for i := range fields {
		switch name := fields[i].Name; {
		case w.Column[0] != "*":
			_, fields[i].Name = naming.Qualified(w.Column[i])
		case name == "":
			return "", engine.BadKey("column", "the reader's column %d has no name: list the names for createTable here", i)
		case name == strings.ToLower(name) || name == strings.ToUpper(name):
			fields[i].Name = naming.Bare(name) // So that it can be used without quotes.
		}
	}
	w.settleKey(env, naming, fields, src.Parts > len(w.tables))
	var lines []string
	for _, f := range fields {
		line := naming.Quote(f.Name) + " " + s.Syntax().Type(f)
		if f.NotNull || f.Key > 0 {
			line += " NOT NULL"
		}
		lines = append(lines, line)
	}
	var key []string
	for _, i := range fields.PrimaryKey() {
		key = append(key, naming.Quote(fields[i].Name))
	}
	if key != nil {
		lines = append(lines, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	return "CREATE TABLE " + table + " (" + strings.Join(lines, ", ") + ")" + s.Syntax().TableOptions, nil
}

// settleKey prefers the key that the job upserts on.
func (w *Writer) settleKey(env *engine.Env, naming sqlconn.Naming, fields engine.Schema, merged bool) {
	if w.dialect.Keys == nil && merged && fields.PrimaryKey() != nil {
		env.Warn("the new table has no primary key, since the reader's tables may share key values")
	}
	for i := range fields {
		if merged || w.dialect.Keys != nil {
			fields[i].Key = 1 + slices.IndexFunc(w.dialect.Keys, func(key string) bool { return naming.Same(key, fields[i].Name) })
		}
	}
}

// Sized is a type with a length if the field has one up to most, and otherwise the unbounded one.
// A key has to be bounded, at forKeys.
func Sized(f engine.Field, bounded, unbounded string, most, forKeys int) string {
	length := f.Length
	if f.Key > 0 && (length == 0 || length > most) {
		length = forKeys
	}
	if length == 0 || length > most {
		return unbounded
	}
	return fmt.Sprintf(bounded, length)
}

// Digits gives the precision and scale that hold a field's numbers. They are zero if it has no bound.
func Digits(f engine.Field) (precision, scale int) {
	switch f.Kind {
	case engine.Uint64:
		return 20, 0
	case engine.Integer:
		return 38, 0
	}
	if f.Precision == 0 {
		return 0, 0
	}
	return cmp.Or(max(f.Precision-min(f.Scale, 0), f.Scale), 1), max(f.Scale, 0)
}

// IsSmallInteger reports whether a field is known to fit 32 bits.
func IsSmallInteger(f engine.Field) bool {
	return f.Kind == engine.Int64 && slices.Contains([]string{"int", "integer", "smallint", "tinyint", "year", "int2", "int4"}, f.Native)
}
