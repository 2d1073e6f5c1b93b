package sqlwrite

import (
	"context"
	"regexp"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// shortestName is the fewest bytes that any database cuts a name to.
const shortestName = 63

// placeholder matches @table, with whatever would make it part of a longer name.
var placeholder = regexp.MustCompile("[\\w.`\"\\[]?@table[\\w$`\"\\]]?")

// written is the name as the job has it. One that was made of a listed table's is quoted, since it may have a hyphen.
func (t target) written(env *engine.Env, naming sqlconn.Naming) string {
	switch {
	case env.Table == "":
		return t.name
	case env.Place.Pattern != "":
		return listedName(env.Place.Names, naming, env.Table)
	}
	return quoteLast(naming, t.name)
}

func quoteLast(naming sqlconn.Naming, name string) string {
	start := strings.LastIndexByte(name, '.') + 1
	if strings.ContainsAny(name[start:], "`\"[]") {
		return name
	}
	return name[:start] + naming.Quote(naming.Bare(name[start:]))
}

// sql names the table, even if its name is a keyword.
func (t target) sql(env *engine.Env, naming sqlconn.Naming) string {
	if t.found != "" {
		return t.found
	}
	return naming.Safe(t.written(env, naming))
}

// expand fills in @table. Within a literal or a longer name, it stays as the job has it.
func (t target) expand(statement string, env *engine.Env, naming sqlconn.Naming) string {
	pieces := strings.Split(statement, "'")
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = placeholder.ReplaceAllStringFunc(pieces[i], func(match string) string {
			if match == "@table" {
				return t.sql(env, naming)
			}
			return match
		})
	}
	return strings.ReplaceAll(strings.Join(pieces, "'"), "@table", t.written(env, naming))
}

// lookUp finds a table that the catalog has only in the very spelling of the job, such as Orders in PostgreSQL.
func (t target) lookUp(ctx context.Context, env *engine.Env, s Session) (target, error) {
	naming := s.Naming()
	written := t.written(env, naming)
	if env.Table != "" || naming.Bare(written) == written && naming.Safe(written) != written {
		return t, nil
	}
	table, err := sqlconn.LookUp(ctx, s, written)
	if table.Columns != nil && table.SQL != t.sql(env, naming) {
		t.found = table.SQL
	}
	return t, err
}

// caseKeeper is a [Session] that folds no names, and may still tell tables apart by case.
type caseKeeper interface {
	// KeepsCaseSQL is a query that gives a row if it does.
	KeepsCaseSQL() string
}

func keepsCase(ctx context.Context, s Session) (bool, error) {
	keeper, ok := s.(caseKeeper)
	if !ok {
		return s.Naming().Fold != nil, nil
	}
	rows, err := s.Query(ctx, keeper.KeepsCaseSQL())
	return len(rows) > 0, unlessPermanent(err)
}

// CheckNames makes a Writer an [engine.Namer].
func (w *Writer) CheckNames(ctx context.Context, env *engine.Env, tables []string) error {
	for _, t := range w.tables {
		own := w.Connection[t.connection].JdbcURL
		if !strings.Contains(t.name, engine.SampleTable) || strings.Contains(own, engine.SampleTable) || w.Builds() {
			continue
		}
		// No database takes more names for one than this does, so most jobs need not connect.
		loosest := func(name string) string { return strings.ToLower(cut(lastPart(name), shortestName)) }
		if _, _, collide := t.collision(tables, loosest); !collide {
			continue
		}
		if err := w.askOfNames(ctx, env, t, tables); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) askOfNames(ctx context.Context, env *engine.Env, t target, tables []string) error {
	s, err := w.open(ctx, env, t.connection, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	naming := s.Naming()
	keeps, err := keepsCase(ctx, s)
	if err != nil {
		return err
	}
	one, other, collide := t.collision(tables, func(name string) string {
		parts := naming.Split(quoteLast(naming, name))
		for i := range parts {
			parts[i] = cut(parts[i], naming.Longest)
		}
		if keeps {
			return strings.Join(parts, ".")
		}
		return strings.ToLower(strings.Join(parts, "."))
	})
	if !collide {
		return nil
	}
	mend := "exclude them, and give each a job of its own"
	if naming.Fold != nil && strings.EqualFold(one, other) {
		mend = `write the name as \"${table}\", in quotes, to keep its case, or ` + mend
	}
	return engine.BadKey(t.key(), "the source's tables %s and %s would be one table in the target: %s", one, other,
		mend)
}

// collision finds two listed tables whose targets have one identity.
func (t target) collision(tables []string, identity func(name string) string) (one, other string, found bool) {
	seen := map[string]string{}
	for _, table := range tables {
		name := identity(strings.ReplaceAll(t.name, engine.SampleTable, table))
		if earlier, taken := seen[name]; taken {
			return earlier, table, true
		}
		seen[name] = table
	}
	return "", "", false
}

// prefixOf is a table's name up to and with its last dot.
func prefixOf(name string) string { return name[:strings.LastIndexByte(name, '.')+1] }

func lastPart(name string) string {
	_, last := sqlconn.Naming{}.Qualified(name)
	return last
}

// cut shortens a name to at most this many bytes, unless that is 0.
func cut(name string, most int) string {
	if most == 0 || len(name) <= most {
		return name
	}
	return strings.ToValidUTF8(name[:most], "")
}
