// Package ddl writes the statements that give a target the definitions of a source's tables.
package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlexpr"
)

// Migration is a job's tables on their way from one server to another.
type Migration struct {
	From, To catalog.Server
	// Naming and Literal are the target's.
	Naming  sqlconn.Naming
	Literal func(string) string
	// Schema is the target's, or "" for the login's own.
	Schema string
	Moves  []Move
	// Collations are those that the target has. They matter only if it is of the source's system.
	Collations []string
	// Labels gives those of a type in a PostgreSQL target, and whether there is such a type.
	Labels func(name string) (labels []string, exists bool)

	byName map[string]int
}

// Move is one table.
type Move struct {
	Source *catalog.Table
	// Name is the target table's, and Columns has the target's name for each of the source's that is copied.
	Name    string
	Columns map[string]string
	// Listed says that the job gives those names, and Computes that it can leave generated columns to the target.
	Listed, Computes bool
}

// KeepToColumnsOf spells the columns as the tables that exist do, and forgets those that they lack.
func (m *Migration) KeepToColumnsOf(target *catalog.Schema) {
	tables := byName(target)
	for _, move := range m.Moves {
		table := tables[move.Name]
		if table == nil {
			continue
		}
		for own, name := range move.Columns {
			if column := table.Column(name); column != nil {
				move.Columns[own] = column.Name
			} else {
				delete(move.Columns, own)
			}
		}
	}
}

func byName(schema *catalog.Schema) map[string]*catalog.Table {
	tables := map[string]*catalog.Table{}
	for _, table := range schema.Tables {
		tables[table.Name] = table
	}
	return tables
}

func (m *Migration) isSameSystem() bool {
	return m.From.System == m.To.System || m.From.System.LikePostgreSQL() && m.To.System.LikePostgreSQL()
}

func (m *Migration) into(systems ...catalog.System) bool {
	return slices.Contains(systems, m.To.System)
}

func (m *Migration) intoPostgreSQL() bool { return m.To.System.LikePostgreSQL() }

// intoMySQLBefore is for what MariaDB has had since 10.2.
func (m *Migration) intoMySQLBefore(version int) bool {
	if m.To.MariaDB {
		version = 100201
	}
	return m.into(catalog.MySQL) && m.To.Version < version
}

// qualified is SQL for a table or a type of the target.
func (m *Migration) qualified(name string) string { return m.Naming.Exact(m.Schema, name) }

// literal is for definitions, in which MySQL takes no other form.
func (m *Migration) literal(text string) string {
	if m.into(catalog.MySQL) {
		return "'" + strings.NewReplacer(`'`, `''`, `\`, `\\`, "\x00", `\0`).Replace(text) + "'"
	}
	return m.Literal(text)
}

// Setup has the statements that ready a session for the others. A server may refuse them.
func Setup(system catalog.System) []string {
	if system != catalog.MySQL {
		return nil
	}
	return []string{
		"SET SESSION sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')",
		// Otherwise a timestamp gets a default that the source's does not have.
		"SET SESSION explicit_defaults_for_timestamp = 1",
	}
}

// parent finds the table that a foreign key refers to, among those of the job.
func (m *Migration) parent(key catalog.ForeignKey) (Move, bool) {
	if m.byName == nil {
		m.byName = map[string]int{}
		for i, move := range m.Moves {
			m.byName[strings.ToLower(move.Source.Name)] = i
		}
		for i, move := range m.Moves {
			m.byName[move.Source.Name] = i
		}
	}
	at, found := m.byName[key.Parent]
	if !found && m.From.System == catalog.SQLite {
		at, found = m.byName[strings.ToLower(key.Parent)]
	}
	if !found || key.ParentSchema != "" {
		return Move{}, false
	}
	return m.Moves[at], true
}

func (m *Migration) translator(move Move) sqlexpr.Translator {
	return sqlexpr.Translator{
		From: m.From.System, To: m.To.System, Table: move.Source, Literal: m.literal,
		Column: func(c *catalog.Column) string {
			if move.Columns[c.Name] == "" {
				return ""
			}
			return m.Naming.Quote(move.Columns[c.Name])
		},
	}
}

// condition is that of a check or of a partial index.
func (m *Migration) condition(move Move, sql string) (string, error) {
	if m.isSameSystem() {
		return m.translator(move).Same(sql)
	}
	return m.translator(move).Condition(sql)
}

// targetNames gives the target's names for some of the source's columns.
func (move Move) targetNames(columns []string) (names []string, _ error) {
	for _, name := range columns {
		column := move.Source.Column(name)
		if column == nil || move.Columns[column.Name] == "" {
			return nil, errors.New("the target has no column for " + name)
		}
		names = append(names, move.Columns[column.Name])
	}
	return names, nil
}

func (m *Migration) listOf(names []string) string {
	return strings.Join(m.Naming.QuoteAll(names), ", ")
}

func bracketed(sql string) string {
	return "(" + sql + ")"
}

func baseType(declared string) string {
	base, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(declared), "(", " "), " ")
	return base
}
