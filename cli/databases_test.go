//go:build unix

package cli_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/dray-sync/dray/internal/testserver"
)

// plugin is a reader's or writer's entry for one table.
func plugin(name string, db *testserver.Database, table, more string) string {
	url := fmt.Sprintf("%q", db.JDBCURL)
	if strings.HasSuffix(name, "reader") {
		url = "[" + url + "]"
	}
	return fmt.Sprintf(`{name: %q, parameter: {username: %q, password: %q, column: ["*"],
		connection: [{jdbcUrl: %s, table: [%q]}], %s}}`, name, db.User, db.Password, url, table, more)
}

func (m *machine) writeJob(speed, reader, writer string) {
	m.write("job.json", fmt.Sprintf(`{job: {setting: {speed: {%s}}, content: [{reader: %s, writer: %s}]}}`, speed, reader, writer))
}

func wantRows(t *testing.T, db *testserver.Database, query string, want ...[]string) {
	t.Helper()
	if got := db.Rows(t, query); !reflect.DeepEqual(got, want) {
		t.Errorf("%s gives %q, want %q", query, got, want)
	}
}

func TestTheExampleFromMySQLToPostgreSQL(t *testing.T) {
	source, target := servers.MySQL(t, testserver.MariaDB), servers.Postgres(t)
	source.Exec(t, "CREATE TABLE orders (id INT PRIMARY KEY, customer TEXT, amount DECIMAL(17,2), ordered DATETIME(6))",
		`INSERT INTO orders VALUES (1, 'old', 1, '2023-12-31'), (2, '青山😀', 99999999999999.99, '2024-03-01 10:20:30.123456')`)
	target.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY, customer text, amount numeric, ordered timestamp)",
		"INSERT INTO orders (id, customer) VALUES (2, 'stale')")
	example, _ := filepath.Abs("../examples/mysql-to-postgresql.json")
	m := newMachine(t)
	variables := fmt.Sprintf("-Dsource=%s -DsourceUser=%s -DsourcePassword=%s -Dtarget=%s -DtargetUser=%s -DtargetPassword=%s -Dsince='2024-01-01 00:00'",
		source.JDBCURL, source.User, source.Password, target.JDBCURL, target.User, target.Password)

	check := m.start("check", example, "-p", variables)
	if code, stderr := check.wait(); code != 0 || !strings.Contains(check.stdout.String(), "INSERT from binary arrays") || strings.Contains(check.stdout.String(), target.Password) {
		t.Errorf("check gave %d:\n%s%s", code, &check.stdout, stderr)
	}
	wantRows(t, target, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", []string{"1"})

	m.start("run", example, "--json", "-p", variables).outcome(0)
	wantRows(t, target, "SELECT * FROM orders", []string{"2", "青山😀", "99999999999999.99", "2024-03-01 10:20:30.123456"})
	wantRows(t, target, "SELECT count(*) FROM dray_commits", []string{"0"})
}

func TestABadJobRunsNoPreSQL(t *testing.T) {
	db := servers.Postgres(t)
	db.Exec(t, "CREATE TABLE a (id int)", "CREATE TABLE b (id int)", "INSERT INTO b VALUES (1)")
	wrongLogin := *db
	wrongLogin.Password = "hunter2"
	for reader, want := range map[string]string{
		plugin("postgresqlreader", &wrongLogin, "a", ""):           "password",
		plugin("postgresqlreader", db, "missing", ""):              "job.json:2: ",
		plugin("postgresqlreader", db, "a", `splitPk: "missing"`):  "splitPk",
		plugin("postgresqlreader", db, "a", `column: ["id", "1"]`): "2 columns",
	} {
		m := newMachine(t)
		m.writeJob("channel: 2", reader, plugin("postgresqlwriter", db, "b", `preSql: ["TRUNCATE @table"]`))
		run := m.start("run", "job.json", "--json")
		o := run.outcome(1)
		if _, stderr := run.wait(); !strings.Contains(o.Error, want) || strings.Contains(stderr, "hunter2") || strings.Contains(stderr, "trying again") {
			t.Errorf("want %q, got:\n%s", want, stderr)
		}
	}
	wantRows(t, db, "SELECT * FROM b", []string{"1"})
}

// The executor's zone is far from the database's, and must not matter.
func TestTimesKeepTheirMeaningOnAFleet(t *testing.T) {
	target := servers.Postgres(t)
	servers.EachMySQL(t, func(t *testing.T, source *testserver.Database) {
		source.Exec(t, "CREATE TABLE t (a TIMESTAMP NULL, b DATETIME, c TIMESTAMP NULL, d TIMESTAMP NULL)",
			"INSERT INTO t VALUES ('2022-07-10 09:00:00', '2022-07-10 09:00:00', '2022-07-10 09:00:00', '2022-01-10 09:00:00')")
		target.Exec(t, "DROP TABLE IF EXISTS t", "CREATE TABLE t (a timestamp, b timestamp, c text, d timestamptz)")
		m := newMachine(t)
		m.env = append(m.env, "TZ=America/New_York")
		m.serve()
		m.start("executor")
		m.writeJob("channel: 1", plugin("mysqlreader", source, "t", ""), plugin("postgresqlwriter", target, "t", ""))
		m.start("run", "job.json", "--json").outcome(0)
		wantRows(t, target, "SELECT a, b, c, d AT TIME ZONE 'UTC' FROM t",
			[]string{"2022-07-10 09:00:00", "2022-07-10 09:00:00", "2022-07-10 09:00:00", "2022-01-10 01:00:00"})
	})
}

func TestAFrozenExecutorAddsNoSecondCopy(t *testing.T) {
	db := servers.Postgres(t)
	db.Exec(t, "CREATE TABLE a AS SELECT generate_series(1, 2000) AS id", "CREATE TABLE b (id int)")
	m := newMachine(t)
	m.serve()
	frozen := m.start("executor", "--loglevel", "debug")
	m.writeJob("channel: 1, record: 1000", plugin("postgresqlreader", db, "a", ""), plugin("postgresqlwriter", db, "b", ""))
	run := m.start("run", "job.json", "--json")
	frozen.await("task started")
	// Freeze it inside its transaction.
	for db.Rows(t, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL")[0][0] == "0" {
		continue
	}
	_ = frozen.cmd.Process.Signal(syscall.SIGSTOP)
	m.start("executor")
	o := run.outcome(0)
	_ = frozen.cmd.Process.Signal(syscall.SIGCONT)
	frozen.await("outcome was not recorded")
	if o.Read != 2000 || o.Written != 2000 {
		t.Errorf("got %+v", o)
	}
	wantRows(t, db, "SELECT count(*), count(DISTINCT id) FROM b", []string{"2000", "2000"})
}
