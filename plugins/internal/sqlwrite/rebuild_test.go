package sqlwrite_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/internal/testserver"
	"github.com/dray-sync/dray/plugins/postgresql"
)

const (
	indexedTable = `CREATE TABLE t (n int PRIMARY KEY WITH (fillfactor = 70), a int CONSTRAINT "A key" UNIQUE,
			b numeric(4, 1) CHECK (b < 22), s text, j jsonb, d int DEFAULT 7, g int GENERATED ALWAYS AS (n * 2) STORED);
		CREATE UNIQUE INDEX "by %s" ON t (lower(s)) WHERE b > 3; CREATE INDEX by_j ON t USING gin (j);
		CREATE INDEX noted ON t (b DESC); COMMENT ON INDEX noted IS 'stays';
		CREATE INDEX clustered ON t (s); ALTER TABLE t CLUSTER ON clustered;
		CREATE VIEW v AS SELECT n FROM t; GRANT SELECT ON t TO PUBLIC; INSERT INTO t (n) VALUES (-1)`
	definitionsSQL = `SELECT pg_get_indexdef(indexrelid) || indisclustered || indisvalid || indrelid::int ||
			coalesce(obj_description(indexrelid), '') FROM pg_index WHERE indrelid = 't'::regclass
		UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 't'::regclass
		UNION ALL SELECT relacl::text FROM pg_class WHERE relname = 't' ORDER BY 1`
	fileSQL = "SELECT pg_relation_filenode('t')"
)

func stageRows(t *testing.T, db *testserver.Database, lock bool, rows [][]string) *enginetest.Driver {
	m := &enginetest.Memory{Schema: make(engine.Schema, 5), Rows: rows}
	writer := fmt.Sprintf(`{name: "postgresqlwriter", parameter: {username: %q, password: %q, overwrite: {lock: %t},
		column: ["n", "a", "b", "s", "j"], connection: [{table: ["t"], jdbcUrl: %q}]}}`,
		db.User, db.Password, lock, db.JDBCURL)
	writers := engine.Plugins{Writers: []engine.Plugin[engine.Writer]{postgresql.Writer()}}
	d, err := enginetest.Start(t, m.With(writers), enginetest.Job(1, "", writer))
	must(t, err)
	must(t, d.Prepare(t.Context()))
	for task := range d.Plan.Tasks {
		_, err := d.Attempt(t.Context(), task)
		must(t, err)
	}
	return d
}

// overwrite gives the table's rows, and whether it was rebuilt. between runs once the rows are staged.
func overwrite(t *testing.T, db *testserver.Database, lock bool, rows [][]string, between ...string) (string, bool) {
	t.Helper()
	d := stageRows(t, db, lock, rows)
	db.Exec(t, between...)
	show := func(query string) string { return fmt.Sprint(db.Rows(t, query)) }
	definitions, file := show(definitionsSQL), show(fileSQL)
	must(t, d.Commit(t.Context()))
	if now := show(definitionsSQL); now != definitions {
		t.Errorf("the table had %s, and has %s", definitions, now)
	}
	return show("SELECT t::text FROM t JOIN v USING (n) ORDER BY n"), show(fileSQL) != file
}

func TestALockedOverwriteLeavesWhatAPlainOneDoes(t *testing.T) {
	db := servers.Postgres(t)
	db.Exec(t, indexedTable)
	for seed := range uint64(3) {
		rows := untidy(seed, 200)
		rows = append(rows, rows[:20]...)
		got, rebuilt := overwrite(t, db, true, rows)
		want, plainRebuilt := overwrite(t, db, false, rows)
		if got != want || !rebuilt || plainRebuilt || len(got) < 1000 {
			t.Errorf("seed %d: rebuilt %t and %t, with\n%s, want\n%s", seed, rebuilt, plainRebuilt, got, want)
		}
	}
}

func TestALockedOverwriteDeclines(t *testing.T) {
	db := servers.Postgres(t)
	for _, change := range []string{
		"CREATE TRIGGER same BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
		"CREATE TABLE child () INHERITS (t)", "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
		"ALTER TABLE t ALTER a TYPE bigint", "CREATE PUBLICATION p FOR TABLE t",
	} {
		db.Exec(t, "DROP TABLE IF EXISTS t CASCADE", indexedTable)
		got, rebuilt := overwrite(t, db, true, [][]string{{"1", "2", "3", "x", "4"}}, change)
		if rebuilt || got != "[[(1,2,3.0,x,4,7,2)]]" {
			t.Errorf("after %s: rebuilt %t, with %s", change, rebuilt, got)
		}
	}
}

func TestALockedOverwriteShowsNoTransactionAnEmptyTable(t *testing.T) {
	db := servers.Postgres(t)
	db.Exec(t, indexedTable)
	for _, c := range []struct {
		first, key string
		rebuilt    bool
	}{{"SELECT 1", "1", true}, {"SELECT FROM t", "2", false}} {
		tx, err := db.DB.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
		must(t, err)
		_, err = tx.Exec(c.first)
		must(t, err)
		_, rebuilt := overwrite(t, db, true, [][]string{{c.key, "2", "3", "x", "4"}})
		var seen string
		must(t, tx.QueryRow("SELECT n FROM t").Scan(&seen))
		must(t, tx.Rollback())
		if rebuilt != c.rebuilt || seen != "1" {
			t.Errorf("after %s: rebuilt %t, and the transaction sees row %s", c.first, rebuilt, seen)
		}
	}
}

func TestAnUnloggedStageThatHasLostItsRowsIsNoticed(t *testing.T) {
	db := servers.Postgres(t)
	db.Exec(t, indexedTable)
	d := stageRows(t, db, true, untidy(1, 20))
	unlogged := db.Rows(t, "SELECT relname FROM pg_class WHERE relkind = 'r' AND relpersistence = 'u'")
	db.Exec(t, "TRUNCATE "+unlogged[0][0])
	err := d.Commit(t.Context())
	left := fmt.Sprint(db.Rows(t, "SELECT n FROM t"))
	if err == nil || !strings.Contains(err.Error(), "resume the run") || left != "[[-1]]" {
		t.Errorf("got %v, and the rows %s", err, left)
	}
}

// declines overwrites t as a login, and checks that it says why it takes no lock, and that the table keeps its file.
func declines(t *testing.T, db, login *testserver.Database, why string) {
	t.Helper()
	file := db.Rows(t, fileSQL)[0][0]
	d := stageRows(t, login, true, [][]string{{"-1", "2", "3", "x", "4"}})
	must(t, d.Commit(t.Context()))
	if warnings := fmt.Sprint(d.Result().Warnings); !strings.Contains(warnings, "the slower way: "+why) {
		t.Errorf("the warnings are %s", warnings)
	}
	got := fmt.Sprint(db.Rows(t, "SELECT t::text FROM t"))
	if rebuilt := db.Rows(t, fileSQL)[0][0] != file; rebuilt || got != "[[(-1,2,3.0,x,4,7,-2)]]" {
		t.Errorf("rebuilt %t, with %s", rebuilt, got)
	}
}

func TestALockedOverwriteDeclinesForALoginThatDoesNotOwnTheTable(t *testing.T) {
	db := servers.Postgres(t)
	guest := *db
	guest.User, guest.Password = "guest_of_"+db.Name, "secret"
	db.Exec(t, indexedTable, "INSERT INTO t (n) VALUES (-2)", "CREATE ROLE "+guest.User+" LOGIN PASSWORD 'secret'",
		"GRANT ALL ON t TO "+guest.User, "GRANT CREATE ON SCHEMA public TO "+guest.User)
	defer db.Exec(t, "DROP OWNED BY "+guest.User, "DROP ROLE "+guest.User)
	declines(t, db, &guest, "the login does not own it")
}

func TestALockedOverwriteDeclinesForATableThatIsReferredTo(t *testing.T) {
	db := servers.Postgres(t)
	db.Exec(t, indexedTable, "INSERT INTO t (n) VALUES (-2)",
		"CREATE TABLE child (n int REFERENCES t ON DELETE CASCADE)", "INSERT INTO child VALUES (-1)")
	declines(t, db, db, "a foreign key refers to it")
	if got := fmt.Sprint(db.Rows(t, "TABLE child")); got != "[[-1]]" {
		t.Errorf("the child has %s", got)
	}
}
