package clickhouse

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/inherit"
	"github.com/dray-sync/dray/plugins/internal/lacking"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

type writer struct {
	Login
	Connection    []writerConnection `json:"connection" opts:"required" help:"Where the tables are. One table takes all rows; several are paired in order with the reader's tables, queries or files."`
	Column        []string           `json:"column" opts:"required" example:"[\"*\"]" help:"The columns, in the reader's order, or a lone *."`
	PreSQL        []string           `json:"preSql" alters:"*" example:"[]" help:"Statements to run once for each table before any row is written. @table stands for its name."`
	PostSQL       []string           `json:"postSql" alters:"*" example:"[]" help:"The same, after all rows are in and within errorLimit."`
	WriteMode     string             `json:"writeMode" opts:"blank" enum:"insert,,fold" default:"insert" help:"ClickHouse only inserts. To replace rows by their key, use a ReplacingMergeTree."`
	Staging       bool               `json:"staging" default:"true" help:"Whether tasks write to tables of their own, so that a retry repeats no row. false inserts straight into the table, at least once."`
	CreateTable   bool               `json:"createTable" help:"Creates a missing table as a MergeTree, from the reader's columns and primary key."`
	NullAsZero    bool               `json:"nullAsZero" help:"Writes NULL as 0, empty text or an empty array where the type is not Nullable. Otherwise such a row is dirty."`
	EmptyAsNull   bool               `json:"emptyAsNull" default:"true" help:"Whether empty text is NULL in a numeric column."`
	BatchByteSize int                `json:"batchByteSize" default:"134217728" help:"About the most bytes in one INSERT. They are streamed, and not held in memory."`
	BatchSize     int                `json:"batchSize" help:"Ignored: the server gathers rows into parts by its own settings."`
	DryRun        bool               `json:"dryRun" help:"Must be false. dray check tries a job without writing."`
	lacking.Refresh

	// tables has the job's names for them.
	tables []namedTable
}

type writerConnection struct {
	JdbcURL string   `json:"jdbcUrl" opts:"required" example:"\"\"" help:"The server and the database."`
	Table   []string `json:"table" opts:"required,single,resolved" example:"[\"\"]" help:"Tables. t_[00-99] stands for a range of them."`
}

type namedTable struct {
	connection int
	written    string
}

func (t namedTable) key() string { return fmt.Sprintf("connection[%d].table", t.connection) }

var (
	_ engine.Committer  = (*writer)(nil)
	_ engine.Declarer   = (*writer)(nil)
	_ engine.ReadBacker = (*writer)(nil)
	_ engine.Maker      = (*writer)(nil)
)

func (w *writer) Validate() error {
	w.tables = nil
	for i, c := range w.Connection {
		if _, err := parseAddress(c.JdbcURL); err != nil {
			return &engine.KeyError{Key: fmt.Sprintf("connection[%d].jdbcUrl", i), Err: err}
		}
		names, err := sqlconn.ExpandTables(c.Table)
		if err != nil {
			return &engine.KeyError{Key: namedTable{connection: i}.key(), Err: err}
		}
		for _, name := range names {
			w.tables = append(w.tables, namedTable{i, name})
		}
	}
	switch {
	case len(w.Column) > 1 && slices.Contains(w.Column, "*"):
		return engine.BadKey("column", `"*" must be the only column`)
	case w.DryRun:
		return engine.BadKey("dryRun", "is not followed: remove it, and use `dray check`")
	case w.BatchByteSize < 1:
		return engine.BadKey("batchByteSize", "must be 1 or more")
	}
	_, err := w.sessionSettings()
	return err
}

func (w *writer) isStar() bool { return w.Column[0] == "*" }

func (w *writer) Effects() engine.Effects {
	effects := engine.Effects{Supersedes: len(w.PreSQL) > 0}
	if at := slices.IndexFunc(w.PreSQL, w.removesRows); at >= 0 {
		effects.Clears, effects.ClearedBy = engine.ClearsByStatement, fmt.Sprintf("preSql[%d]", at)
	}
	return effects
}

var (
	removal   = lazy.Regexp(`(?i)\b(?:truncate|delete|drop)\b`)
	whereWord = lazy.Regexp(`(?i)\bwhere\b`)
)

func (w *writer) removesRows(statement string) bool {
	// A condition only reads the tables that it names.
	head := whereWord().Split(statement, 2)[0]
	isNamed := func(t namedTable) bool { return sqlconn.NamesTable(head, parseTableName(t.written, "").Name) }
	return removal().MatchString(head) && slices.ContainsFunc(w.tables, isNamed)
}

// open connects with the settings under which an INSERT that has succeeded has stored every row.
func (w *writer) open(ctx context.Context, env *engine.Env, connection int, pinned string) (*client, error) {
	c, err := w.connect(ctx, env, w.Connection[connection].JdbcURL, pinned)
	if err != nil {
		return nil, sqlconn.BlameLogin(connection, err, w.Connection[connection].JdbcURL)
	}
	if env.Verifying {
		return c, nil
	}
	if readOnly := c.settings["readonly"]; readOnly != "0" {
		return nil, engine.BadKey("username", "%s may only read, since its setting readonly is %s", c.user, readOnly)
	}
	c.set("async_insert", "0")
	c.set("insert_distributed_sync", "1")
	c.set("replace_running_query", "0")
	// The default is meant to catch a bad partition key in small inserts. Dray's are large, and span more.
	if c.settings["max_partitions_per_insert_block"] == "100" {
		c.set("max_partitions_per_insert_block", "0")
	}
	return c, nil
}

// undeduplicated keeps a replicated table from dropping a block because it once took one with the same rows.
func (c *client) undeduplicated(token string) *client {
	if c.knows("insert_deduplication_token") {
		return c.with("insert_deduplication_token", token)
	}
	return c.with("insert_deduplicate", "0")
}

// writePlan is the Spec of a target.
type writePlan struct {
	Tables []table `json:"tables"`
	// Types has the type of each column that is written.
	Types  []string `json:"types"`
	Direct bool     `json:"direct,omitempty"`
}

func planOf(target *engine.Target) (plan writePlan, _ error) {
	err := json.Unmarshal(target.Spec, &plan)
	return plan, engine.Permanent(err)
}

func (p writePlan) indexFor(split engine.Split) int { return min(split.Part, len(p.Tables)-1) }

func (p writePlan) columns(schema engine.Schema) []column {
	columns := make([]column, len(schema))
	for i, field := range schema {
		columns[i] = column{field.Name, parseType(p.Types[i])}
	}
	return columns
}

func listNames(columns []column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = quoteName(c.name)
	}
	return strings.Join(names, ", ")
}

func (w *writer) ReadBack(_ context.Context, _ *engine.Env, _ string, scope engine.Scope) (engine.ReadBack, error) {
	plan, err := planOf(scope.Target)
	var connections []engine.Object
	for _, t := range plan.Tables {
		from := t.sql()
		if strings.Contains(t.Engine, "Replacing") {
			from += " FINAL"
		}
		connections = append(connections, engine.Object{
			"jdbcUrl": engine.Inherited("connection[%d].jdbcUrl", t.Connection), "table": []string{from},
		})
	}
	columns, binary := []string{}, []string{}
	for _, field := range scope.Target.Schema {
		columns = append(columns, quoteName(field.Name))
		if field.Kind == engine.Bytes {
			binary = append(binary, field.Name)
		}
	}
	parameter := engine.Object{
		"connection": connections, "column": columns, "binary": binary, "where": scope.Where, "splitPk": "auto",
	}
	inherit.Keys(parameter, "username", "password", "session", "caFile")
	return engine.ReadBack{Reader: "clickhousereader", Parameter: parameter}, err
}
