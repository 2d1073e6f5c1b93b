package clickhouse

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/testserver"
)

func TestSplitsCoverEachRowOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.query(`CREATE TABLE $.t ENGINE = MergeTree ORDER BY id AS SELECT number AS id,
			if(number % 7 = 0, NULL, toInt64(number * number) - 500) AS skewed, concat(unhex('ff00275c'), toString(number)) AS name,
			toDate(17000 + number) AS day, toDateTime(1500000000 + number * 3600, 'Europe/Berlin') AS at,
			toDecimal64(number, 2) AS amount, generateUUIDv4() AS uid FROM numbers(3000)`)
		for _, key := range []string{"auto", "skewed", "name", "day", "at", "amount", "uid"} {
			m := new(enginetest.Memory)
			result := succeed(t, m, db.reader("t", `column: ["id"], splitFactor: 2, where: "id < 1000 OR id >= 2000 -- note"`, fmt.Sprintf("splitPk: %q", key)), "")
			ids := slices.Concat(m.Written()...)
			if slices.Sort(ids); len(ids) != 2000 || len(slices.Compact(ids)) != 2000 || result.Plan.Tasks != 4 {
				t.Errorf("by %s: %d rows in %d tasks", key, len(ids), result.Plan.Tasks)
			}
		}
	})
}

func TestTextThatIsNotUTF8IsDirty(t *testing.T) {
	db, m := onServer(t), new(enginetest.Memory)
	const query = "SELECT number AS id, if(number = 5000, unhex('ff'), 'a') AS s FROM numbers(9000)"
	result := succeed(t, m, db.querier(query), "")
	if len(m.Written()) != 8999 || len(result.Dirty) != 1 || *result.Dirty[0].Values[0] != "5000" || result.Dirty[0].Column != "s" {
		t.Errorf("%d rows, dirty: %+v", len(m.Written()), result.Dirty)
	}
	// Side by side, these two would be one character.
	if result := succeed(t, nil, db.querier("SELECT unhex(arrayJoin(['c3', 'a9', '41'])) AS s"), ""); len(result.Dirty) != 2 {
		t.Errorf("dirty: %+v", result.Dirty)
	}
	if succeed(t, m, db.querier(query, `binary: "s"`), ""); m.Written()[5000][1] != "ff" {
		t.Errorf("got %q", m.Written()[5000])
	}
}

func TestAQueryThatFailsHalfwayFailsTheTask(t *testing.T) {
	db := onServer(t)
	result := try(t, nil, db.querier("SELECT number, throwIf(number = 400000) FROM numbers(500000)"), "")
	wantError(t, result.Err, "throwIf")
}

func TestAReplyThatIsCutFailsTheTask(t *testing.T) {
	db := onServer(t)
	proxy := testserver.NewProxy(t, db.addr)
	db.addr = proxy.Addr
	d, err := enginetest.Start(t, new(enginetest.Memory).With(own()), enginetest.Job(1, db.querier("SELECT number FROM numbers(500000)"), ""))
	must(t, err)
	proxy.FreezeAfter(1 << 20)
	go func() {
		<-proxy.Frozen()
		proxy.Cut()
	}()
	if _, err := d.Attempt(t.Context(), 0); err == nil || engine.IsPermanent(err) {
		t.Errorf("got %v, want an error that is retried", err)
	}
}

func planWith(t *testing.T, s job.Submission, m *enginetest.Memory, marks map[string]string) (*job.Job, *job.Plan, job.Host) {
	t.Helper()
	s.Job.Text, s.Zone = strings.Replace(s.Job.Text, `{"setting"`, `{"name": "n", "setting"`, 1), "UTC"
	j, err := job.Loader{Plugins: m.With(own())}.Load(s)
	must(t, err)
	host := job.Host{Log: slog.New(slog.DiscardHandler), Marks: marks}
	plan, err := j.Plan(t.Context(), host)
	must(t, err)
	return j, plan, host
}

// increment reads what is past the marks, and moves them. It gives the first column.
func increment(t *testing.T, reader string, marks map[string]string) string {
	t.Helper()
	m := new(enginetest.Memory)
	j, plan, host := planWith(t, job.Submission{Job: job.File{Name: "j", Text: enginetest.Job(1, reader, "")}}, m, marks)
	env, err := j.Env(host, plan)
	must(t, err)
	_, err = j.Task(plan, env, engine.Attempt{Split: plan.Source.Splits[0]}).Run(t.Context())
	must(t, err)
	for name, mark := range plan.Source.Marks {
		marks[name] = mark.To
	}
	var ids []string
	for _, row := range m.Written() {
		ids = append(ids, row[0])
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

func TestIncrementsReadWhatIsNew(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.query("CREATE TABLE $.t (id UInt8, at Nullable(DateTime('Asia/Shanghai')), name String, amount Nullable(Decimal(9, 2))) ENGINE = Log")
		readers := []string{
			db.reader("t", `incremental: "id"`), db.reader("t", `incremental: "at"`), db.querier("SELECT * FROM t", `incremental: "name"`),
			db.reader("t", `incremental: {column: "at", overlap: "1d"}`), db.reader("t", `incremental: {column: "amount", overlap: "1"}`),
		}
		marks := []map[string]string{{}, {}, {}, {}, {}}
		for _, step := range []struct{ rows, want, withOverlap string }{
			{"(1, NULL, 'a', NULL)", "1", "1"},
			{"(2, '2024-01-01 08:00:00', 'b\\'', 1.25)", "2", "2"},
			{"(3, '2024-01-01 08:00:01', 'c', 1.26)", "3", "2 3"},
			{"", "", "2 3"},
		} {
			if step.rows != "" {
				db.query("INSERT INTO $.t VALUES " + step.rows)
			}
			for i, reader := range readers {
				want := step.want
				if strings.Contains(reader, "overlap") {
					want = step.withOverlap
				}
				if got := increment(t, reader, marks[i]); got != want {
					t.Errorf("reader %d read %q, want %q", i, got, want)
				}
			}
		}
		if got := slices.Collect(maps.Values(marks[1])); !slices.Equal(got, []string{"2024-01-01 00:00:01+00:00"}) {
			t.Errorf("the watermark is %q", got)
		}
	})
}

func TestLogins(t *testing.T) {
	db := onServer(t)
	secure, readOnly, moved := db, db, db
	secure.addr, secure.options = db.server.TLSAddr, "ssl=true&socket_timeout=1"
	readOnly.user = "reader"
	away := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer away.Close()
	moved.addr = away.Listener.Addr().String() + "," + db.addr
	silent := db
	behindProxy(&silent).Freeze()
	silent.options = "connection_timeout=50"
	wantError(t, try(t, nil, silent.querier("SELECT 1"), "").Err, "no answer within 50ms")
	const query = "SELECT value FROM system.settings WHERE name = 'max_query_size'"
	tuned := db
	tuned.options = "max_query_size=7777"
	for reader, want := range map[string]string{
		secure.querier(query, fmt.Sprintf("caFile: %q", db.server.CAFile)):              "262144",
		readOnly.querier(query, "fetchSize: 10"):                                        "262144",
		moved.querier(query):                                                            "262144",
		tuned.querier(query):                                                            "7777",
		db.querier(query, `session: ["set max_threads = 1, max_query_size = '8888';"]`): "8888",
	} {
		m := new(enginetest.Memory)
		if result := succeed(t, m, reader, ""); m.Written()[0][0] != want || result.Warnings != nil {
			t.Errorf("got %q, want %s; warnings: %q", m.Written(), want, result.Warnings)
		}
	}
	wantError(t, try(t, nil, secure.querier(query), "").Err, "caFile")
	wantError(t, try(t, numbered(1), "", readOnly.writer("t")).Err, "may only read")
	err := try(t, nil, strings.Replace(db.querier(query), db.server.Password, "hunter2", 1), "").Err
	if wantError(t, err, "Wrong password"); !engine.IsPermanent(err) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreRefusedByKey(t *testing.T) {
	db := onServer(t)
	db.query("CREATE TABLE $.t (id Int64, f Float64, m Int64 MATERIALIZED id) ENGINE = Log", "CREATE TABLE $.u (id String) ENGINE = Log")
	for reader, want := range map[string]string{
		db.reader("nope"):                                           "connection[0].table",
		db.reader("t,u"):                                            "other columns",
		db.reader("t", `splitPk: "f"`):                              "splitPk",
		db.reader("t", `binary: "id"`):                              "binary",
		db.reader("t", `session: ["USE x"]`):                        "SET name = value",
		db.reader("t", `session: ["SET query = 1"]`):                "no setting",
		db.reader("t", `preSql: [" ;", "SELECT 1"]`):                "preSql[1] does not give 0",
		db.reader("t", `mandatoryEncoding: "GBK"`):                  "mandatoryEncoding",
		strings.Replace(db.reader("t"), "clickhouse:", "mysql:", 1): "jdbc:clickhouse://",
	} {
		wantError(t, try(t, nil, reader, "").Err, want)
	}
	for writer, want := range map[string]string{
		db.writer("nope"):                     "createTable",
		db.writer("t", `column: ["m"]`):       "can be written",
		db.writer("t", `writeMode: "update"`): "writeMode",
		db.writer("t", `dryRun: true`):        "dray check",
		db.writer("t,u"):                      "one for each",
	} {
		wantError(t, try(t, numbered(1), "", writer).Err, want)
	}
}
