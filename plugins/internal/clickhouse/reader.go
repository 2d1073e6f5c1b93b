package clickhouse

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/lacking"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

type reader struct {
	Login
	Connection        []readerConnection `json:"connection" opts:"required" help:"Shards, all of which are read."`
	Column            []string           `json:"column" example:"[\"*\"]" help:"Columns or SQL expressions, or a lone *. Required with table."`
	Where             string             `json:"where" opts:"blank" example:"\"\"" help:"A condition on the tables' rows."`
	SplitPk           string             `json:"splitPk" opts:"blank" example:"\"\"" help:"The column or expression by which tables are split into tasks. auto takes the first of the sorting key."`
	SplitFactor       int                `json:"splitFactor" default:"5" help:"The most tasks for each channel."`
	Binary            []string           `json:"binary" opts:"single" help:"The String and FixedString columns that hold bytes. The others must hold UTF-8."`
	FetchSize         int                `json:"fetchSize" opts:"blank" help:"The most rows that the server sends in one block. By default, its max_block_size."`
	Incremental       *engine.Increments `json:"incremental" help:"Reads only the rows that are new since the job's last run."`
	PreSQL            []string           `json:"preSql" help:"Probes: a jdbcUrl is used only if each of these queries gives 0."`
	PostSQL           []string           `json:"postSql" help:"Must be empty. DataX's template has it, and its reader does not run it."`
	MandatoryEncoding string             `json:"mandatoryEncoding" opts:"blank" help:"Must be UTF-8. Select text in another encoding through convertCharset."`
	lacking.Log

	parts []part
}

type readerConnection struct {
	JdbcURL  []string `json:"jdbcUrl" opts:"required,single" example:"[\"\"]" help:"Alternatives: the first that answers is used."`
	Table    []string `json:"table" opts:"single,blank" example:"[\"\"]" help:"Tables. t_[00-99] stands for a range of them."`
	QuerySQL []string `json:"querySql" opts:"single,blank,usual" help:"Queries, one task each, in place of table."`
}

var _ engine.Incremental = (*reader)(nil)

// part is a table or a query.
type part struct {
	connection int
	// key is where the job names it.
	key, label   string
	table, query string
}

// readSpec is what a split holds.
type readSpec struct {
	Connection int    `json:"connection"`
	SQL        string `json:"sql"`
}

func (r *reader) Increments() *engine.Increments { return r.Incremental }

func (r *reader) Validate() error {
	r.parts, r.Where = nil, sqlconn.TrimStatement(r.Where)
	for i, c := range r.Connection {
		if err := r.addParts(i, c); err != nil {
			return err
		}
	}
	switch {
	case len(r.parts) == 0 || len(r.parts) > engine.MaxTasks:
		return engine.BadKey("connection", "must name from 1 to %d tables or queries", engine.MaxTasks)
	case len(r.Column) == 0 && slices.ContainsFunc(r.parts, func(p part) bool { return p.table != "" }):
		return engine.BadKey("column", `is required with table: list the columns, or write ["*"]`)
	case r.SplitFactor < 1:
		return engine.BadKey("splitFactor", "must be 1 or more")
	case r.FetchSize < 0:
		return engine.BadKey("fetchSize", "must be a number of rows")
	case len(r.PostSQL) > 0:
		return engine.BadKey("postSql", "is not run by a reader: remove it")
	case !slices.Contains([]string{"", "utf8", "utf-8"}, strings.ToLower(r.MandatoryEncoding)):
		return engine.BadKey("mandatoryEncoding", "is not followed: select convertCharset(column, 'GBK', 'UTF-8')")
	case r.Incremental != nil && r.Incremental.Key != "":
		return engine.BadKey("incremental.key", "is not followed, since dirty rows are not read again: remove it")
	}
	_, err := r.sessionSettings()
	return err
}

func (r *reader) addParts(index int, c readerConnection) error {
	key := fmt.Sprintf("connection[%d]", index)
	for _, jdbcURL := range c.JdbcURL {
		if _, err := parseAddress(jdbcURL); err != nil {
			return &engine.KeyError{Key: key + ".jdbcUrl", Err: err}
		}
	}
	if (len(c.Table) == 0) == (len(c.QuerySQL) == 0) {
		return engine.BadKey(key, "needs either table or querySql, and not both")
	}
	sources, err := sqlconn.Sources(index, len(r.Connection), c.Table, c.QuerySQL)
	for _, s := range sources {
		r.parts = append(r.parts, part{connection: index, key: s.Key, label: s.Label, table: s.Table, query: s.Query})
	}
	return err
}

// open uses the first URL that answers and passes the probes.
func (r *reader) open(ctx context.Context, env *engine.Env, connection int) (c *client, err error) {
	for _, jdbcURL := range r.Connection[connection].JdbcURL {
		if c, err = r.connect(ctx, env, jdbcURL, ""); err == nil {
			err = r.probe(ctx, c)
		}
		if err == nil {
			break
		}
	}
	if err != nil {
		return nil, sqlconn.BlameLogin(connection, err, r.Connection[connection].JdbcURL...)
	}
	if r.FetchSize > 0 && c.settings["readonly"] != "1" {
		c.set("max_block_size", strconv.Itoa(r.FetchSize))
	}
	for name, value := range c.settings {
		if strings.Contains(name, "overflow_mode") && value == "break" {
			env.Warnf("the setting %s is break, so the server may leave rows out without an error", name)
		}
	}
	return c, nil
}

func (r *reader) probe(ctx context.Context, c *client) error {
	for i, query := range r.PreSQL {
		if query = sqlconn.TrimStatement(query); query == "" {
			continue
		}
		values, err := c.list(ctx, query)
		if err != nil {
			return sqlconn.Blame(fmt.Sprintf("preSql[%d]", i), err)
		}
		if !slices.Equal(values, []string{"0"}) {
			return fmt.Errorf("preSql[%d] does not give 0 on %s", i, c.endpoint)
		}
	}
	return nil
}

func (r *reader) Plan(ctx context.Context, env *engine.Env, channels int) (*engine.Source, error) {
	src := &engine.Source{Parts: len(r.parts), Star: r.parts[0].table != "" && slices.Equal(r.Column, []string{"*"})}
	pieces := 1
	if channels > 1 {
		pieces = max(1, min(channels*min(r.SplitFactor, maxPieces)/len(r.parts), maxPieces))
	}
	if r.parts[0].query != "" && r.Where+r.SplitPk != "" {
		env.Warn("where and splitPk do not apply to querySql, and are ignored")
	}
	var c *client
	var err error
	for i, p := range r.parts {
		if i == 0 || p.connection != r.parts[i-1].connection {
			if c, err = r.open(ctx, env, p.connection); err != nil {
				return nil, err
			}
		}
		s := &selection{reader: r, part: p, client: c, env: env}
		if err := s.plan(ctx, src, i, pieces); err != nil {
			return nil, sqlconn.Blame(p.key, err)
		}
	}
	return src, r.settle(ctx, src)
}

func (r *reader) Read(
	ctx context.Context, env *engine.Env, src *engine.Source, split engine.Split, out *engine.Output,
) error {
	var spec readSpec
	if err := json.Unmarshal(split.Spec, &spec); err != nil {
		return engine.Permanent(err)
	}
	c, err := r.open(ctx, env, spec.Connection)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	columns := make([]engine.Column, len(src.Schema))
	return c.query(ctx, spec.SQL, func(b *block) error {
		if !slices.EqualFunc(b.columns, src.Schema, gives) {
			return engine.Permanent(fmt.Errorf("the columns of %s have changed since the plan: run again", split.Label))
		}
		const batchRows, batchBytes = 4096, 256 << 10
		step := max(1, min(batchRows, b.rows*batchBytes/b.size))
		for from := 0; from < b.rows; from += step {
			if err := putRows(out, src.Schema, columns, b, from, min(from+step, b.rows)); err != nil {
				return err
			}
		}
		return nil
	})
}

func gives(c column, field engine.Field) bool {
	return c.kind() == field.Kind || c.isString() && field.Kind == engine.Bytes
}

// putRows hands on some rows of a block, by way of columns.
func putRows(out *engine.Output, schema engine.Schema, columns []engine.Column, b *block, from, to int) error {
	dirty := map[int]engine.DirtyRow{}
	for i := range columns {
		c, t, v := &columns[i], b.columns[i].dataType, &b.vectors[i]
		c.Reset(schema[i].Kind)
		if decodeRun(c, t, v, from, to) {
			continue
		}
		for row := from; row < to; row++ {
			if err := decode(c, t, v, row); err != nil {
				dirty[row-from] = engine.DirtyRow{Column: schema.Label(i), Reason: err.Error()}
			}
		}
	}
	if len(dirty) == 0 {
		return out.Put(columns)
	}
	for row := range to - from {
		var err error
		if bad, isDirty := dirty[row]; isDirty {
			bad.Values = engine.BatchOf(columns).Values(row)
			err = out.Reject(bad)
		} else {
			for i := range columns {
				out.Columns[i].AppendFrom(&columns[i], row)
			}
			err = out.EndRow()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
