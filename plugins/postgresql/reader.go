package postgresql

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
)

var (
	// copyable matches a query that can stand between COPY's brackets.
	copyable     = regexp.MustCompile(`(?is)^\s*(select|with|table|values|\()[^;]*$`)
	estimateText = regexp.MustCompile(`rows=(\d+)`)
)

// Reader returns postgresqlreader.
func Reader() engine.Plugin[engine.Reader] {
	return engine.Plugin[engine.Reader]{
		Name: "postgresqlreader", Summary: "Reads tables or queries from PostgreSQL.",
		New: func() engine.Reader { return &reader{} }, Systems: []string{"postgresql", "opengauss"},
	}
}

type reader struct{ sqlread.Reader }

func (r *reader) Validate() error {
	return r.Init(sqlread.Dialect{
		Connect: connectReader,
		OpenLog: openLog,
		Bulk:    bulkPath,
	})
}

func bulkPath(schema engine.Schema, queries []string) (path, encoding string) {
	switch {
	case !allBinary(schema):
		return "a streamed SELECT, since some types travel as text", ""
	case slices.ContainsFunc(queries, func(query string) bool { return !copyable.MatchString(query) }):
		return "a streamed SELECT, since COPY may not take a query that has a semicolon or starts with a comment", ""
	}
	return "COPY BINARY", formName(schema)
}

func allBinary(schema engine.Schema) bool {
	return !slices.ContainsFunc(schema, func(f engine.Field) bool { return f.Native == otherType })
}

func typeOf(f pgconn.FieldDescription) dataType { return dataType{f.DataTypeOID, f.TypeModifier} }

func schemaOf(fields []pgconn.FieldDescription) engine.Schema {
	schema := make(engine.Schema, len(fields))
	for i, f := range fields {
		schema[i] = typeOf(f).field(f.Name)
	}
	return schema
}

// Stream describes the query inside its transaction, whose locks keep the types as they are.
func (c *conn) Stream(ctx context.Context, query string, rows *sqlread.Rows) error {
	err := c.beginReading(ctx)
	if err == nil && rows.Raw && c.pg.ParameterStatus("server_encoding") == "SQL_ASCII" {
		err = c.Exec(ctx, "SET LOCAL client_encoding = 'SQL_ASCII'")
	}
	if err != nil {
		return err
	}
	statement, moneyScale, err := c.prepare(ctx, query)
	if err != nil {
		return err
	}
	schema := schemaOf(statement.Fields)
	if err := rows.Begin(schema); err != nil {
		return err
	}
	text := rows.AppendText
	if !rows.Raw && c.pg.ParameterStatus("client_encoding") == "UTF8" {
		text = nil
	}
	d := &rowDecoder{rows: rows}
	if text == nil {
		d.form = c.passingForm(rows.Encoding(), schema)
	}
	for _, f := range statement.Fields {
		d.decoders = append(d.decoders, decoderOf(typeOf(f), text, moneyScale))
	}
	if allBinary(schema) && copyable.MatchString(query) {
		err = c.copyOut(ctx, query, d)
	} else {
		err = c.selectOut(ctx, schema, d)
	}
	if err == nil {
		err = c.checkUnaltered(ctx)
	}
	if err != nil {
		return err
	}
	return c.Exec(ctx, "COMMIT")
}

// prepare makes the query the unnamed statement.
func (c *conn) prepare(ctx context.Context, query string) (_ *pgconn.StatementDescription, moneyScale int, _ error) {
	statement, err := c.pg.Prepare(ctx, "", query, nil)
	if err != nil || !slices.ContainsFunc(statement.Fields, hasMoney) {
		return statement, 0, c.classify(ctx, err)
	}
	moneyScale, err = c.moneyScale(ctx)
	if err != nil {
		return nil, 0, err
	}
	// Asking for the scale has replaced the statement.
	statement, err = c.pg.Prepare(ctx, "", query, nil)
	return statement, moneyScale, c.classify(ctx, err)
}

// copyWriter keeps its own error apart from the connection's.
type copyWriter struct {
	*rowDecoder
	err error
}

func (w *copyWriter) Write(message []byte) (n int, _ error) {
	n, w.err = w.rowDecoder.Write(message)
	return n, w.err
}

func (c *conn) copyOut(ctx context.Context, query string, d *rowDecoder) error {
	w := &copyWriter{rowDecoder: d}
	_, err := c.pg.CopyTo(ctx, w, "COPY ("+query+"\n) TO STDOUT (FORMAT binary)")
	if w.err != nil {
		return w.err
	}
	return c.classify(ctx, err)
}

// selectOut runs the unnamed statement, with each column in the form that its decoder takes.
func (c *conn) selectOut(ctx context.Context, schema engine.Schema, d *rowDecoder) error {
	formats := make([]int16, len(schema))
	for i, f := range schema {
		if f.Native != otherType {
			formats[i] = pgtype.BinaryFormatCode
		}
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	result := c.pg.ExecPrepared(running, "", nil, nil, formats)
	var err error
	for err == nil && result.NextRow() {
		err = d.row(result.Values())
	}
	if err != nil {
		stop()
		_, _ = result.Close() // It fails for being stopped.
		return err
	}
	_, err = result.Close()
	return c.classify(ctx, err)
}

func (d *rowDecoder) row(values [][]byte) error {
	if len(values) != len(d.decoders) {
		return errMalformed
	}
	for i, v := range values {
		if v == nil {
			d.rows.Columns[i].AppendNull()
		} else if err := d.value(i, v); err != nil {
			return err
		}
	}
	return d.rows.End()
}

func (c *conn) Estimate(ctx context.Context, query string) (int64, error) {
	plan, err := c.Query(ctx, "EXPLAIN "+query)
	if err != nil && !engine.IsPermanent(err) {
		return 0, err
	}
	for _, line := range plan {
		if m := estimateText.FindStringSubmatch(sqlconn.Text(line[0])); m != nil {
			rows, _ := strconv.ParseInt(m[1], 10, 48) // Too large a guess is capped.
			return rows, nil
		}
	}
	return 0, nil
}

// SplitKey relies on a literal taking the type of what it is compared with.
func (c *conn) SplitKey(expression string, field engine.Field) (sqlread.Key, bool) {
	key := sqlread.PlainKey(expression, "random()", c.Literal)
	return key, !slices.Contains([]string{otherType, "json", "jsonb", "bit", "money"}, field.Native)
}
