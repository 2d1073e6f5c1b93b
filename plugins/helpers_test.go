package plugins_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/internal/testserver"
	"github.com/dray-sync/dray/plugins"
)

const null = enginetest.Null

var servers = testserver.NewPool()

func TestMain(m *testing.M) {
	defer servers.Close()
	m.Run()
}

// database is an empty database, with the URL that jobs are to use for it.
type database struct {
	*testserver.Database
	t      *testing.T
	system string
	url    string
}

func postgres(t *testing.T) database {
	db := servers.Postgres(t)
	return database{db, t, "postgresql", db.JDBCURL}
}

func mysql(t *testing.T, db *testserver.Database) database {
	return database{db, t, "mysql", db.JDBCURL}
}

func eachMySQL(t *testing.T, test func(t *testing.T, db database)) {
	servers.EachMySQL(t, func(t *testing.T, db *testserver.Database) { test(t, mysql(t, db)) })
}

// eachMySQLPath runs the same test through LOAD DATA and through INSERT.
func eachMySQLPath(t *testing.T, test func(t *testing.T, db database)) {
	t.Run("load", func(t *testing.T) { eachMySQL(t, test) })
	t.Run("insert", func(t *testing.T) {
		eachMySQL(t, func(t *testing.T, db database) { test(t, db.with("allowLoadLocalInfile=false")) })
	})
}

func eachDatabase(t *testing.T, test func(t *testing.T, db database)) {
	t.Run("postgres", func(t *testing.T) { test(t, postgres(t)) })
	eachMySQL(t, test)
}

// pick chooses between what is said to PostgreSQL and to MySQL.
func (db database) pick(postgres, mysql string) string {
	if db.system == "mysql" {
		return mysql
	}
	return postgres
}

func (db database) with(options string) database {
	if strings.Contains(db.url, "?") {
		db.url += "&" + options
	} else {
		db.url += "?" + options
	}
	return db
}

func (db database) as(user, password string) database {
	login := *db.Database
	login.User, login.Password = user, password
	db.Database = &login
	return db
}

// proxied puts a proxy, which can read the traffic, before the server.
func (db database) proxied() (database, *testserver.Proxy) {
	proxy := testserver.NewProxy(db.t, db.Addr())
	db.url = strings.Replace(db.url, db.Addr(), proxy.Addr, 1)
	return db.with(db.pick("sslmode=disable", "useSSL=false")), proxy
}

func (db database) plugin(side, connection string, more []string) string {
	return fmt.Sprintf(`{name: "%s%s", parameter: {username: %q, password: %q, column: ["*"], connection: [{%s}], %s}}`,
		db.system, side, db.User, db.Password, connection, strings.Join(more, ", "))
}

func (db database) reader(table string, more ...string) string {
	return db.plugin("reader", fmt.Sprintf(`jdbcUrl: [%q], table: [%q]`, db.url, table), more)
}

func (db database) querier(query string, more ...string) string {
	return db.plugin("reader", fmt.Sprintf(`jdbcUrl: [%q], querySql: [%q]`, db.url, query), more)
}

func (db database) writer(table string, more ...string) string {
	return db.plugin("writer", fmt.Sprintf(`jdbcUrl: %q, table: [%q]`, db.url, table), more)
}

func (db database) exec(statements ...string) {
	db.t.Helper()
	db.Exec(db.t, statements...)
}

func (db database) value(query string) string {
	db.t.Helper()
	return db.Rows(db.t, query)[0][0]
}

// want compares a result with rows whose values are joined by |.
func (db database) want(query string, rows ...string) {
	db.t.Helper()
	wantRows(db.t, db.Rows(db.t, query), rows...)
}

// numbers is a table expression whose column n runs from 1 to count.
func (db database) numbers(count int) string {
	const digit = "(SELECT 0 AS d UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 UNION ALL " +
		"SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9)"
	sum, from := "1", []string{}
	for power := 1; power < max(count, 2); power *= 10 {
		sum, from = fmt.Sprintf("%s + %d * p%[2]d.d", sum, power), append(from, fmt.Sprintf("%s p%d", digit, power))
	}
	return fmt.Sprintf("(SELECT %s AS n FROM %s WHERE %[1]s <= %[3]d) numbers", sum, strings.Join(from, ", "), count)
}

// await polls a query until it gives the value.
func (db database) await(query, want string) bool {
	for start := time.Now(); time.Since(start) < 20*time.Second; time.Sleep(5 * time.Millisecond) {
		if db.value(query) == want {
			return true
		}
	}
	return false
}

// busy counts the other sessions that are in a statement or a transaction.
func (db database) busy() string {
	return db.pick(
		`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'dray'`,
		`SELECT count(*) FROM information_schema.PROCESSLIST p WHERE DB = DATABASE() AND ID <> CONNECTION_ID()
			AND (COMMAND <> 'Sleep' OR ID IN (SELECT trx_mysql_thread_id FROM information_schema.INNODB_TRX))`)
}

func wantRows(t *testing.T, got [][]string, want ...string) {
	t.Helper()
	var joined []string
	for _, row := range got {
		joined = append(joined, strings.Join(row, "|"))
	}
	if !reflect.DeepEqual(joined, want) {
		t.Errorf("got rows\n%.300q\nwant\n%.300q", joined, want)
	}
}

// text is a source of text columns, from rows whose values are joined by |.
func text(rows ...string) *enginetest.Memory {
	m := &enginetest.Memory{}
	for _, row := range rows {
		m.Rows = append(m.Rows, strings.Split(row, "|"))
	}
	m.Schema = make(engine.Schema, len(m.Rows[0]))
	return m
}

// counting is a source of the numbers from 1, each beside a little text.
func counting(rows, splits int) *enginetest.Memory {
	m := &enginetest.Memory{Schema: engine.Schema{{Kind: engine.Int64}, {Kind: engine.Text}}, Splits: splits}
	for i := range rows {
		m.Rows = append(m.Rows, []string{fmt.Sprint(i + 1), "v"})
	}
	return m
}

func try(t *testing.T, m *enginetest.Memory, channels int, reader, writer string) enginetest.Result {
	t.Helper()
	return enginetest.Run(t, m.With(plugins.Builtin()), enginetest.Job(channels, reader, writer))
}

func succeed(t *testing.T, r enginetest.Result) enginetest.Result {
	t.Helper()
	if r.Err != nil {
		t.Fatalf("%v\ndirty: %s", r.Err, describeDirty(r))
	}
	return r
}

func write(t *testing.T, m *enginetest.Memory, writer string) enginetest.Result {
	t.Helper()
	return succeed(t, try(t, m, 2, "", writer))
}

func read(t *testing.T, channels int, reader string) ([][]string, enginetest.Result) {
	t.Helper()
	m := &enginetest.Memory{}
	r := succeed(t, try(t, m, channels, reader, ""))
	return m.Written(), r
}

func move(t *testing.T, reader, writer string) enginetest.Result {
	t.Helper()
	return succeed(t, try(t, &enginetest.Memory{}, 2, reader, writer))
}

func start(t *testing.T, m *enginetest.Memory, reader, writer string) *enginetest.Driver {
	t.Helper()
	d, err := enginetest.Start(t, m.With(plugins.Builtin()), enginetest.Job(2, reader, writer))
	must(t, err)
	return d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func wantRefused(t *testing.T, reader, writer string, parts ...string) {
	t.Helper()
	r := try(t, counting(1, 1), 2, reader, writer)
	if wantError(t, r.Err, parts...); r.Plan != nil {
		t.Errorf("the job was planned, and failed only later: %v", r.Err)
	}
}

func wantWarning(t *testing.T, r enginetest.Result, part string) {
	t.Helper()
	if !slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, part) }) {
		t.Errorf("no warning has %q: %q", part, r.Warnings)
	}
}

func describeDirty(r enginetest.Result) (text string) {
	for _, row := range r.Dirty[:min(len(r.Dirty), 30)] {
		if len(row.Values) > 0 && row.Values[0] != nil {
			text += fmt.Sprintf("\n%.20s", *row.Values[0])
		}
		text += fmt.Sprintf(" %s: %s;", row.Column, row.Reason)
	}
	return text
}

// wantDirty takes each dirty row as its first value, and then a colon and its column if that is known.
func wantDirty(t *testing.T, r enginetest.Result, want ...string) {
	t.Helper()
	left := slices.Clone(want)
	for _, row := range r.Dirty {
		left = slices.DeleteFunc(left, func(w string) bool {
			return row.Reason != "" && (w == *row.Values[0] || w == *row.Values[0]+":"+row.Column)
		})
	}
	if len(left) > 0 || r.Counts.Dirty != int64(len(want)) {
		t.Errorf("want dirty rows %q; %q are missing from:%s", want, left, describeDirty(r))
	}
}
