// Package sqlread is a database reader, less its dialect.
package sqlread

import (
	"context"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Session is what a dialect does for a reader.
type Session interface {
	sqlconn.Catalog
	// Describe returns a query's columns without reading its rows.
	Describe(ctx context.Context, query string) (engine.Schema, error)
	// Stream runs a query, calls rows.Begin, and adds the result to rows.
	Stream(ctx context.Context, query string, rows *Rows) error
	// Estimate is the optimizer's guess at a query's rows, or 0.
	Estimate(ctx context.Context, query string) (int64, error)
	// TablesSQL is a query for what has rows in a schema, where "" is the login's own. It gives the name, and unless
	// that is a table's, what it is, such as "view". A third column may name the table that it is a partition of.
	TablesSQL(schema string) string
	// SplitKey says how to cut ranges of an expression that gives this field.
	SplitKey(expression string, field engine.Field) (Key, bool)
}

// Dialect is a kind of database.
type Dialect struct {
	// Connect tries once.
	Connect func(ctx context.Context, env *engine.Env, login sqlconn.Login) (Session, error)
	// Bulk, if set, names a faster way than a streamed SELECT to read these queries, and its Source.Encoding.
	// Each is "" if there is none.
	Bulk func(schema engine.Schema, queries []string) (path, encoding string)
	// OpenLog is set if the database has a log of changes that Dray can read.
	OpenLog func(ctx context.Context, env *engine.Env, request LogRequest) (engine.Log, error)
	// Hint, if set, gives what follows SELECT where a table's rows are read.
	Hint func(table string) string
}

// Key is how a dialect cuts ranges of a splitPk.
type Key struct {
	// Compared is what conditions hold against the bounds; Null matches the rows that no range has.
	Compared, Null string
	// Sampled gives bounds that sort as Compared does, and Random a number from 0 to 1.
	Sampled, Random string
	// Order, if set, is the ORDER BY of a sample that would not sort so by itself.
	Order string
	// Literal turns a sampled bound into SQL.
	Literal func(bound string) string
}

// PlainKey samples and compares an expression as it is.
func PlainKey(expression, random string, literal func(string) string) Key {
	return Key{Compared: expression, Sampled: expression, Null: expression + " IS NULL", Random: random, Literal: literal}
}

// EpochSession is a [Session] whose instants, as text, are ambiguous when summer time ends.
type EpochSession interface {
	// Epoch gives an instant's seconds since 1970, and FromEpoch the reverse.
	Epoch(expression string) string
	FromEpoch(seconds int64) string
}

// Decoding is who turns stored text into UTF-8.
type Decoding int

// The decodings.
const (
	AsStored   Decoding = iota // no one: with Rows.Raw, Stream gives the stored bytes
	AsMandated                 // the session, from the job's mandatoryEncoding
	AsDeclared                 // the server or the driver, from the character set that the database declares
)

// DecodingSession is a [Session] that may not give text as it is stored.
type DecodingSession interface {
	Decoding() Decoding
}
