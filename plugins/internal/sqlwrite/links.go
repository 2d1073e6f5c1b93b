package sqlwrite

import (
	"context"
	"fmt"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/plugins/internal/ddl"
	"github.com/dray-sync/dray/plugins/internal/sqlcatalog"
)

// suspendSQL makes a session enforce no foreign keys. It is "" where Dray knows no way.
func suspendSQL(system catalog.System) string {
	return map[catalog.System]string{
		catalog.MySQL: "SET SESSION foreign_key_checks = 0", catalog.SQLite: "PRAGMA foreign_keys = OFF",
		catalog.PostgreSQL: "SET session_replication_role = replica",
		catalog.OpenGauss:  "SET session_replication_role = replica",
	}[system]
}

// links are the foreign keys that the targets of some listed tables have.
type links struct {
	reader *sqlcatalog.Reader
	// targets has the name of each listed table's, and listed is the reverse, with those names in lower case too.
	targets, listed map[string]string
	// keys are by listed table.
	keys map[string][]catalog.ForeignKey
}

// readLinks takes no listed tables for the writer's own.
func (w *Writer) readLinks(ctx context.Context, env *engine.Env, s Session, listed []string) (*links, error) {
	own, err := w.ownTable(ctx, env, s)
	if err != nil {
		return nil, err
	}
	schema, name := s.Naming().Qualified(own)
	l := &links{targets: map[string]string{}, listed: map[string]string{}, keys: map[string][]catalog.ForeignKey{}}
	if listed == nil {
		l.targets[name], listed = name, []string{name}
	}
	for _, table := range listed {
		if l.targets[table] == "" {
			_, l.targets[table] = s.Naming().Qualified(listedName(env.Place.Names, s.Naming(), table))
		}
		l.listed[strings.ToLower(l.targets[table])] = table
	}
	for table, target := range l.targets {
		l.listed[target] = table
	}
	if l.reader, err = sqlcatalog.Open(ctx, s, schema); err != nil {
		return nil, err
	}
	linked, err := l.reader.Linked(ctx)
	if err != nil {
		return nil, err
	}
	var wanted []string
	for _, target := range linked {
		if l.listedAs(target) != "" {
			wanted = append(wanted, target)
		}
	}
	tables, err := l.reader.Tables(ctx, wanted)
	for _, table := range tables {
		l.keys[l.listedAs(table.Name)] = table.ForeignKeys
	}
	return l, err
}

// listedAs gives the listed table that goes into one of the target's, or "".
func (l *links) listedAs(target string) string {
	if table, found := l.listed[target]; found || l.reader.Server.System.LikePostgreSQL() {
		return table
	}
	return l.listed[strings.ToLower(target)]
}

// parentOf is "" if the job does not write the parent.
func (l *links) parentOf(key catalog.ForeignKey) string {
	if key.ParentSchema != "" {
		return ""
	}
	return l.listedAs(key.Parent)
}

// CheckLinks is for tables whose foreign keys were not enforced.
func (w *Writer) CheckLinks(ctx context.Context, env *engine.Env, listed []string) error {
	var failures []string
	err := w.eachConnection(ctx, env, w.Session, func(_ int, s Session) error {
		l, err := w.readLinks(ctx, env, s, listed)
		if err != nil {
			return err
		}
		for table, keys := range l.keys {
			for _, key := range keys {
				orphans, err := l.orphans(ctx, s, table, key)
				if err != nil {
					return fmt.Errorf("check the foreign key %s of %s: %w", key.Name, l.targets[table], err)
				}
				if orphans != nil {
					failures = append(failures, fmt.Sprintf("%s: %s has no row for (%s) = %s",
						l.targets[table], key.Parent, strings.Join(key.Columns, ", "), samples(orphans)))
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return mendThen(failures, "the rows are in place, but some break a foreign key")
}

func (l *links) orphans(ctx context.Context, s Session, table string, key catalog.ForeignKey) ([][]*string, error) {
	if key.Lax {
		return nil, nil
	}
	parent := l.reader.SQL(key.Parent)
	if key.ParentSchema != "" {
		parent = s.Naming().Exact(key.ParentSchema, key.Parent)
	}
	if key.ParentColumns == nil { // SQLite then means the primary key.
		found, err := l.reader.Tables(ctx, []string{key.Parent})
		if err != nil || found == nil || len(found[0].Key) != len(key.Columns) {
			return nil, err
		}
		key.ParentColumns = found[0].Key
	}
	return s.Query(ctx, ddl.OrphansSQL(s.Naming(), l.reader.SQL(l.targets[table]), parent, key))
}
