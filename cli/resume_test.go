//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dray-sync/dray/internal/testserver"
)

// halfDone leaves a run whose first file is in table b, and whose second failed.
func halfDone(m *machine) (db *testserver.Database, id string) {
	db = servers.Postgres(m.T)
	db.Exec(m.T, "CREATE TABLE b (id int CONSTRAINT small CHECK (id < 3))", "CREATE SEQUENCE pre")
	m.write("1.csv", "1\n2\n")
	m.write("2.csv", "3\n4\n")
	m.write("job.json", fmt.Sprintf(`{setting: {speed: {channel: 1}, errorLimit: {record: 0}}, content: [{
		reader: {name: "txtfilereader", parameter: {path: ["1.csv", "2.csv"]}}, writer: %s}]}`,
		plugin("postgresqlwriter", db, "b", `preSql: ["delete from @table", "select nextval('pre')"]`)))
	o := m.start("run", "job.json", "--json").outcome(1)
	wantRows(m.T, db, "SELECT count(*) FROM b", []string{"2"})
	db.Exec(m.T, "ALTER TABLE b DROP CONSTRAINT small")
	return db, o.ID
}

func TestResumeRunsOnlyWhatIsLeft(t *testing.T) {
	aloneAndOnAFleet(t, func(m *machine) {
		db, id := halfDone(m)
		if o := m.start("resume", id, "--json").outcome(0); o.Read != 4 || o.Written != 4 || o.Dirty != 0 {
			m.Errorf("got %+v", o)
		}
		wantRows(m.T, db, "SELECT count(*), sum(id), nextval('pre') FROM b", []string{"4", "10", "2"})
		dirty := m.start("dirty", id)
		if dirty.wait(); dirty.stdout.Len() > 0 {
			m.Errorf("rows that have landed are listed as dirty: %s", &dirty.stdout)
		}
	})
}

func TestResumeRefuses(t *testing.T) {
	for want, meanwhile := range map[string]func(*machine){
		"changed":     func(m *machine) { m.write("1.csv", "1\n2\n5\n") },
		"a later run": func(m *machine) { m.start("run", "job.json", "--json").outcome(0) },
	} {
		aloneAndOnAFleet(t, func(m *machine) {
			db, id := halfDone(m)
			meanwhile(m)
			before := db.Rows(m.T, "SELECT count(*) FROM b")[0]
			wantText(m.T, m.start("resume", id, "--json").outcome(1).Error, "cannot be resumed", want)
			wantRows(m.T, db, "SELECT count(*) FROM b", before)
		})
	}
}

func TestAKilledRunIsResumed(t *testing.T) {
	t.Parallel()
	db := servers.Postgres(t)
	db.Exec(t, "CREATE TABLE a AS SELECT generate_series(1, 1000) AS id", "CREATE TABLE b (id int)")
	m := newMachine(t)
	m.writeJob("channel: 1, record: 1000", strings.Replace(plugin("postgresqlreader", db, "a", ""), `["a"]`, `["a", "a", "a"]`, 1),
		plugin("postgresqlwriter", db, "b", `preSql: ["delete from @table"]`))
	killed := m.start("run", "job.json", "--loglevel", "debug")
	id := strings.TrimPrefix(killed.await(`run=\S+`), "run=")
	killed.await("(?s)task started.*task started")
	_ = killed.cmd.Process.Kill()
	killed.wait()
	wantText(t, m.says(0, "runs"), id, "its process was killed")
	if o := m.start("resume", id, "--json").outcome(0); o.Written != 3000 || len(m.files("state/runs")) > 0 {
		t.Errorf("got %+v", o)
	}
	wantRows(t, db, "SELECT count(*), count(DISTINCT id) FROM b", []string{"3000", "1000"})
}

func TestRetention(t *testing.T) {
	t.Parallel()
	setUps := map[string]func(*machine){"alone": func(*machine) {}, "fleet": func(m *machine) { m.serve("--channels", "1") }}
	for name, setUp := range setUps {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.env = append(m.env, "DRAY_RETENTION=2s")
			setUp(m)
			db, id := halfDone(m)
			m.write("other.json", generated(1, -1))
			for strings.Contains(m.says(0, "runs"), id) {
				m.says(0, "run", "other.json", "-p", "-Dvalue=x") // Alone, it is a later run that cleans up.
			}
			wantRows(t, db, "SELECT (SELECT count(*) FROM dray_commits), count(*) FROM b", []string{"0", "2"})
			m.says(1, "resume", id)
			for os.Remove(m.dir+"/state/pruned") == nil && len(m.files("state/dirty")) > 0 {
				m.says(0, "run", "other.json", "-p", "-Dvalue=x")
			}
			m.says(1, "dirty", id)
		})
	}
}
