// Package sqlserver is the dialect of SQL Server, from 2012 on.
package sqlserver

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqldriver"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

// With pins, no row or text is cut short, text that is too long is an error, a row's error spares the transaction,
// and only Dray begins transactions.
const pins = "SET NOEXEC OFF; SET FMTONLY OFF; SET ROWCOUNT 0; SET TEXTSIZE -1; SET ANSI_PADDING ON; " +
	"SET ANSI_WARNINGS ON; SET ARITHABORT ON; SET NUMERIC_ROUNDABORT OFF; SET XACT_ABORT OFF; " +
	"SET IMPLICIT_TRANSACTIONS OFF"

// Session is one connection.
type Session struct {
	sqldriver.Conn
	// identityTable, if set, is the one for which IDENTITY_INSERT is on.
	identityTable string
}

// address is a JDBC URL and a login, in the driver's terms.
type address struct {
	dsn              string
	timeout, silence time.Duration
}

func parseAddress(env *engine.Env, login sqlconn.Login) (a address, err error) {
	u, err := login.Parse()
	if err == nil && u.Scheme != "sqlserver" {
		err = errors.New("it must start with jdbc:sqlserver://")
	}
	if err != nil {
		return a, err
	}
	if u.Options.Bool("integratedSecurity", false) {
		return a, errors.New("integratedSecurity is not supported: give a SQL Server login, or DOMAIN\\user, in username")
	}
	// As in the JDBC driver that DataX ships, only the login is encrypted unless the URL asks for more.
	encrypt := cmp.Or(u.Options.OneOf("encrypt", "true", "false", "strict", "disable"), "false")
	query := url.Values{
		"database": {u.Database}, "app name": {cmp.Or(u.Options.Take("applicationName"), "dray")}, "encrypt": {encrypt}, "packet size": {"16384"},
		"trustservercertificate": {strconv.FormatBool(u.Options.Bool("trustServerCertificate", false) || encrypt == "false")}, "disableretry": {"true"},
	}
	for _, name := range []string{"hostNameInCertificate", "applicationIntent", "failoverPartner", "multiSubnetFailover"} {
		if value := u.Options.Take(name); value != "" {
			query.Set(strings.ToLower(name), value)
		}
	}
	if version := oldestTLS(u.Options); version != "" {
		query.Set("tlsmin", version)
	}
	if file := u.Options.Take("serverCertificate"); file != "" {
		query.Set("certificate", env.Abs(file))
		err = env.Reach(file)
	}
	target := url.URL{
		Scheme: "sqlserver", User: url.UserPassword(u.User, u.Password),
		Host: strings.TrimSuffix(u.Hosts[0].Addr(0), ":0"), RawQuery: query.Encode(),
	}
	if instance := u.Options.Take("instanceName", "instance"); u.Hosts[0].Port == 0 {
		target.Path = instance
	}
	a = address{target.String(), u.Options.Duration("loginTimeout", time.Second), u.Options.Duration("socketTimeout", time.Millisecond)}
	u.Options.Take("selectMethod", "responseBuffering", "sendStringParametersAsUnicode", "useBulkCopyForBatchInsert") // These tune the Java driver.
	return a, cmp.Or(err, u.Options.Finish(env))
}

// oldestTLS takes the Go driver's tlsmin, or the JDBC driver's sslProtocol.
func oldestTLS(options *sqlconn.Options) string {
	protocol := options.OneOf("sslProtocol", "tls", "tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3")
	versions := map[string]string{"tlsv1": "1.0", "tlsv1.1": "1.1", "tlsv1.2": "1.2", "tlsv1.3": "1.3"}
	return cmp.Or(options.OneOf("tlsmin", "1.0", "1.1", "1.2", "1.3"), versions[protocol])
}

// Connect tries once.
func Connect(ctx context.Context, env *engine.Env, login sqlconn.Login) (*Session, error) {
	a, err := parseAddress(env, login)
	var connector *mssql.Connector
	if err == nil {
		connector, err = mssql.NewConnector(a.dsn)
	}
	if err != nil {
		return nil, login.Unusable(err)
	}
	s := &Session{Conn: sqldriver.Conn{Dialer: &sqlconn.Dialer{Silence: a.silence}, Judge: judge, Field: field, Mend: spellGUID, OwnTransactions: true}}
	connector.Dialer = s.Dialer
	s.Pins = pins
	if err := s.Open(ctx, connector, login.URL, a.timeout, pins); err != nil {
		return nil, err
	}
	return s, nil
}

func judge(err error) sqldriver.Fault {
	e, ok := errors.AsType[mssql.Error](err)
	if !ok {
		return sqldriver.Lost
	}
	// The last of a statement's errors may only say that it was terminated.
	has := func(numbers ...int32) bool {
		return slices.ContainsFunc(append([]mssql.Error{e}, e.All...), func(e mssql.Error) bool { return slices.Contains(numbers, e.Number) })
	}
	const resourceClass = 17
	switch {
	case has(18456) && !has(4060, 4063): // The others say that it is the database which cannot be opened.
		return sqldriver.BadLogin
	case has(1205, 1222):
		return sqldriver.Contended
	case has(220, 232, 242, 515, 547, 1946, 2601, 2627, 2628, 8115, 8152, 8672, 50000):
		return sqldriver.BadData
	case e.Class >= resourceClass, has(596, 922, 976, 983, 3906, 3960, 6005, 10928, 10929, 40197, 40501, 40613, 49918):
		return sqldriver.Passing
	}
	return sqldriver.Lasting
}

func field(t sqldriver.ColumnType) engine.Field {
	name, _, _ := strings.Cut(t.Type, "(")
	f := engine.Field{Name: t.Name, Native: name}
	switch name {
	case "tinyint", "smallint", "int", "bigint":
		f.Kind = engine.Int64
	case "decimal", "numeric":
		f.Kind, f.Precision, f.Scale = engine.Decimal, t.Precision, t.Scale
	case "money", "smallmoney":
		f.Kind, f.Precision, f.Scale = engine.Decimal, 19, 4
	case "binary", "varbinary", "image", "timestamp", "geometry", "geography", "hierarchyid":
		f.Kind = engine.Bytes
	case "datetime", "datetime2", "smalldatetime":
		f.Kind = engine.Timestamp
	case "uniqueidentifier":
		f.Native = "uuid"
	default:
		f.Kind = map[string]engine.Kind{
			"bit": engine.Bool, "real": engine.Float32, "float": engine.Float64, "date": engine.Date, "time": engine.Time, "datetimeoffset": engine.Instant,
		}[name]
	}
	return f
}

func spellGUID(f engine.Field, value driver.Value) driver.Value {
	var id mssql.UniqueIdentifier
	if f.Native == "uuid" && id.Scan(value) == nil {
		return id.String()
	}
	return value
}

// Literal is Unicode. A backslash before a line break would join the lines.
func (s *Session) Literal(text string) string {
	return "N" + strings.NewReplacer("\\\n", "\\' + N'\n", "\\\r", "\\' + N'\r").Replace(s.Conn.Literal(text))
}

// Decoding is the driver's.
func (*Session) Decoding() sqlread.Decoding { return sqlread.AsDeclared }

// column is one of a result, as the server describes it.
type column struct {
	engine.Field
	collation          string
	bytes, digits      int
	identity, computed bool
}

func (s *Session) columns(ctx context.Context, query string) (all []column, _ error) {
	rows, err := s.Query(ctx, `SELECT name, COALESCE(system_type_name, user_type_name), precision, scale, max_length, collation_name,
		CAST(is_nullable AS int), CAST(is_identity_column AS int), CAST(is_computed_column AS int), error_message
		FROM sys.dm_exec_describe_first_result_set(`+s.Literal(query)+", NULL, 0) ORDER BY column_ordinal")
	for _, row := range rows {
		number := func(i int) int { return sqlconn.Int(row[i]) }
		if row[9] != nil {
			return nil, engine.Permanent(errors.New(*row[9]))
		}
		c := column{collation: sqlconn.Text(row[5]), bytes: number(4), digits: number(3), identity: number(7) == 1, computed: number(8) == 1}
		c.Field = field(sqldriver.ColumnType{Name: sqlconn.Text(row[0]), Type: sqlconn.Text(row[1]), Precision: number(2), Scale: number(3)})
		c.NotNull = number(6) == 0
		all = append(all, c)
	}
	return all, err
}

// Describe needs no subquery, in which ORDER BY, WITH and unnamed columns are not allowed.
func (s *Session) Describe(ctx context.Context, query string) (schema engine.Schema, _ error) {
	columns, err := s.columns(ctx, query)
	for _, c := range columns {
		schema = append(schema, c.Field)
	}
	return schema, err
}

// SplitKey casts a bound to the column's type: a datetime counts 300ths of a second, which no other type equals.
func (s *Session) SplitKey(expression string, f engine.Field) (sqlread.Key, bool) {
	key := sqlread.PlainKey(expression, "RAND(CHECKSUM(NEWID()))", s.Literal)
	switch f.Kind {
	case engine.Int64, engine.Decimal:
		key.Literal = sqldriver.AsWritten
	case engine.Date, engine.Timestamp, engine.Instant:
		key.Literal = func(text string) string {
			return "CAST(CAST(" + s.Literal(text) + " AS datetimeoffset) AS " + f.Native + ")"
		}
	default:
		return textKey(key, f.Native)
	}
	return key, true
}

// textKey sorts the sample as Unicode, since the bounds are compared so. Under an SQL collation a varchar sorts
// otherwise, and bounds that are out of order make ranges that overlap.
func textKey(key sqlread.Key, native string) (_ sqlread.Key, ok bool) {
	switch native {
	case "char", "varchar":
		key.Sampled = "CAST(" + key.Compared + " AS nvarchar(4000))"
	case "uuid":
		// A GUID's text does not sort as it does.
		key.Compared = "CONVERT(nchar(36), " + key.Compared + ")"
		key.Sampled = key.Compared
	case "nchar", "nvarchar":
	default:
		return key, false
	}
	return key, true
}
