package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dray-sync/dray/internal/testserver"
)

func (m *machine) writeNamed(reader, writer string) {
	m.write("job.json", fmt.Sprintf(`{name: "orders", setting: {speed: {channel: 2}, errorLimit: {record: 0}}, content: [{reader: %s, writer: %s}]}`, reader, writer))
}

func (m *machine) wantRead(rows int) outcome {
	m.Helper()
	o := m.start("run", "job.json", "--json").outcome(0)
	if o.Read != rows {
		m.Fatalf("read %d rows, want %d\n%s", o.Read, rows, m.says(0, "jobs", "watermark", "orders"))
	}
	return o
}

func TestTheWatermarkComesFromTheSource(t *testing.T) {
	for _, c := range [][2]string{{"mysql", "datetime"}, {"mysql", "timestamp(3) NULL"}, {"postgresql", "timestamptz"}} {
		t.Run(c[1], func(t *testing.T) {
			t.Parallel()
			m, db := newMachine(t), servers.Postgres(t)
			upsert := `writeMode: "update (id)"`
			if c[0] == "mysql" {
				db, upsert = servers.MySQL(t, testserver.MariaDB), `writeMode: "replace"`
			}
			add := func(id, secondsAgo int) {
				db.Exec(t, fmt.Sprintf("INSERT INTO a VALUES (%d, now() - INTERVAL '%d' SECOND)", id, secondsAgo))
			}
			db.Exec(t, "CREATE TABLE a (id int PRIMARY KEY, updated "+c[1]+")", "CREATE TABLE b (id int PRIMARY KEY, updated "+c[1]+")", "INSERT INTO a VALUES (0, NULL)")
			m.writeNamed(plugin(c[0]+"reader", db, "a", `incremental: {column: "updated"}, splitPk: "id"`), plugin(c[0]+"writer", db, "b", ""))
			add(1, 60)
			add(2, 60)
			if o := m.wantRead(3); o.Tasks < 2 {
				t.Errorf("%d tasks", o.Tasks)
			}
			add(3, 60)
			m.wantRead(1)
			m.wantRead(0)

			// This one commits late, with an older time.
			add(4, 200)
			m.writeNamed(plugin(c[0]+"reader", db, "a", `incremental: {column: "updated", overlap: "10m"}`), plugin(c[0]+"writer", db, "b", upsert))
			m.wantRead(4)
			wantRows(t, db, "SELECT count(*) FROM b", []string{"5"})
			add(5, -30*86400)
			wantText(t, m.says(1, "run", "job.json"), "is in the future")
		})
	}
}

func TestAFailedIncrementLandsNoRowTwice(t *testing.T) {
	t.Parallel()
	m, db := newMachine(t), servers.Postgres(t)
	db.Exec(t, "CREATE TABLE a AS SELECT generate_series(1, 100) AS id", "CREATE TABLE b (id int)")
	m.writeNamed(plugin("postgresqlreader", db, "a", `incremental: "id"`), plugin("postgresqlwriter", db, "b", `postSql: ["SELECT * FROM gate"]`))
	failed := m.start("run", "job.json", "--json").outcome(1)
	db.Exec(t, "CREATE TABLE gate ()", "INSERT INTO a VALUES (101)")
	wantText(t, m.says(1, "run", "job.json"), "could land twice", "dray resume "+failed.ID)
	m.says(0, "resume", failed.ID)
	wantText(t, m.says(0, "check", "job.json"), "from id 100 up to 101")
	m.wantRead(1)
	wantRows(t, db, "SELECT count(*), count(DISTINCT id) FROM b", []string{"101", "101"})

	m.says(0, "jobs", "watermark", "orders", "--set", "0 OR true")
	wantText(t, m.says(1, "run", "job.json"), "is not a number")
	m.says(0, "jobs", "watermark", "orders", "--set", "90")
	m.wantRead(11)
	m.says(0, "jobs", "watermark", "orders", "--reset")
	m.wantRead(101)
}

func TestStreamingRepeatsUntilNothingIsNew(t *testing.T) {
	t.Parallel()
	m, db := newMachine(t), servers.Postgres(t)
	db.Exec(t, "CREATE TABLE a AS SELECT 1 AS id", "CREATE TABLE b (id int)")
	reader := strings.Replace(plugin("postgresqlreader", db, "SELECT id FROM a", `incremental: {column: "id", streamingProcess: true}`), "table:", "querySql:", 1)
	// Each pass leaves a new row behind, but for every third.
	m.writeNamed(reader, plugin("postgresqlwriter", db, "b", `postSql: ["INSERT INTO a SELECT max(id) + 1 FROM a HAVING max(id) % 3 > 0"]`))
	m.wantRead(3)

	db.Exec(t, "INSERT INTO a VALUES (4)")
	m.serve("--channels", "2")
	m.says(0, "jobs", "put", "job.json")
	m.store("next", `triggers: [{after: "orders"}]`, "x")
	m.says(0, "jobs", "watermark", "orders", "--set", "3")
	m.says(0, "jobs", "trigger", "orders")
	m.wantLines("next", 1, "x")
	wantRows(t, db, "SELECT count(*), sum(id) FROM b", []string{"6", "21"})
	wantText(t, m.says(0, "jobs", "show", "orders"), "watermark  0  6")
}
