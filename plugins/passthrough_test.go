package plugins_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/plugins"
)

// decodesAll reads on the plain path, since a query with a semicolon is not put into a COPY.
const decodesAll = `SELECT * FROM a WHERE ';' <> ''`

// passingColumns has a source's type, SQL for its values from a number r between 0 and 1, and the types of targets.
// The values that do not fit the narrower targets are rare, so most rows pass.
func passingColumns() [][]string {
	return [][]string{
		{"boolean", "r < 0.5", "boolean"},
		{"smallint", "r * 60000 - 30000", "smallint", "smallint CHECK (%s < 29950)"},
		{"bigint", "(r - 0.5) * 1e19", "bigint", "bigint NOT NULL"},
		{"real", "CASE WHEN r < 0.01 THEN 'NaN' ELSE r END", "real"},
		{"float8", "CASE WHEN r < 0.01 THEN '-Infinity' ELSE 1 / r END", "float8"},
		{"numeric", "CASE WHEN r < 0.0002 THEN 'NaN' ELSE round(((r - 0.5) * 10 ^ (r * 9 - 2))::numeric, " +
			"(r * 2.501)::int) END", "numeric", "numeric(12,2)", "numeric(8,2)"},
		{"text", "repeat('é', (r * 8.503)::int) || CASE WHEN r < 0.001 THEN ' ' ELSE '' END",
			"text", "varchar(8)", "char(9)"},
		{"text", "repeat('x', CASE WHEN r < 0.0005 THEN 3000 ELSE 1 END)", "text"},
		{"jsonb", "jsonb_build_object('r', r)", "jsonb"},
		{"json", "json_build_array(r)", "json"},
		{"uuid", "md5(r::text)::uuid", "uuid"},
		{"bytea", "float8send(r)", "bytea"},
		{"date", "CASE WHEN r < 0.01 THEN 'infinity' ELSE date '0001-01-01' + (r * 2e6 - 1e5)::int END", "date"},
		{"time", "time '00:00' + (r * 86399)::int * interval '1s'", "time", "time(0)"},
		{"timestamptz", "to_timestamp((r * 2e9)::int + CASE WHEN r < 0.001 THEN 0.25 ELSE 0 END)",
			"timestamptz", "timestamptz(1)"},
	}
}

func saysRowsPass(r enginetest.Result) bool {
	return slices.ContainsFunc(r.Plan.Target.Notes, func(note string) bool {
		return strings.HasPrefix(note, "rows are passed on")
	})
}

func TestRowsThatArePassedOnFareAsDecodedOnes(t *testing.T) {
	db := postgres(t)
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		values, targets := []string{"CASE WHEN n % 3001 = 0 THEN 7 ELSE n END AS id"}, []string{"id int"}
		if seed%2 == 1 {
			targets[0] += " PRIMARY KEY"
		}
		for i, column := range passingColumns() {
			name := fmt.Sprint("c", i)
			values = append(values, fmt.Sprintf(
				"(SELECT (%s)::%s FROM (SELECT random() + 0 * n AS r) x WHERE r NOT BETWEEN 0.5 AND 0.5005) AS %s",
				column[1], column[0], name))
			target := column[2+random.IntN(len(column)-2)]
			if seed < 2 {
				target = column[2]
			}
			targets = append(targets, name+" "+strings.ReplaceAll(target, "%s", name))
		}
		db.exec("DROP TABLE IF EXISTS a, t", "CREATE TABLE t ("+strings.Join(targets, ", ")+")",
			fmt.Sprintf("SELECT setseed(0.%d); CREATE TABLE a AS SELECT %s FROM generate_series(1, 7000) n",
				seed, strings.Join(values, ", ")))
		writer := db.writer("t")
		if seed >= 4 {
			writer = db.writer("t", "overwrite: true")
		}
		passed, passedAccount := copyAndAccount(t, db, db.reader("a"), writer)
		plain, plainAccount := copyAndAccount(t, db, db.querier(decodesAll), writer)
		if !saysRowsPass(passed) || saysRowsPass(plain) || plain.Counts.Written < 6000 {
			t.Fatalf("seed %d: %+v, notes %q", seed, plain.Counts, passed.Plan.Target.Notes)
		}
		for _, line := range passedAccount {
			if !slices.Contains(plainAccount, line) {
				t.Errorf("seed %d: only where rows are passed on: %.600s", seed, line)
			}
		}
		if len(passedAccount) != len(plainAccount) {
			t.Errorf("seed %d: %d lines, and %d on the plain path", seed, len(passedAccount), len(plainAccount))
		}
	}
}

// copyAndAccount copies into t, with a small limit on a row's size, and lists all that came of it.
func copyAndAccount(t *testing.T, db database, reader, writer string) (enginetest.Result, []string) {
	t.Helper()
	db.exec("TRUNCATE t")
	job := `{"core": {"transport": {"channel": {"byteCapacity": 2048}}}, ` + enginetest.Job(1, reader, writer)[1:]
	r := succeed(t, enginetest.Run(t, plugins.Builtin(), job))
	account := append([]string{
		fmt.Sprintf("%+v", r.Counts), db.value("SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM t"),
	}, r.Warnings...)
	for _, row := range r.Dirty {
		values, err := json.Marshal(row.Values)
		must(t, err)
		account = append(account, row.Column+": "+row.Reason+": "+string(values))
	}
	return r, account
}

// The server gives a zero the weight 0, and Dray's encoder gives it -1.
func TestTheTargetGetsTheSourcesOwnBytes(t *testing.T) {
	db := postgres(t)
	db.exec("CREATE TABLE a AS SELECT 'mark' AS m, 0::numeric AS n", "CREATE TABLE t (LIKE a)")
	watched, proxy := db.proxied()
	proxy.CutAfterSending([]byte("mark\x00\x00\x00\x08" + strings.Repeat("\x00", 8)))
	move(t, db.querier(decodesAll), watched.writer("t"))
	try(t, &enginetest.Memory{}, 1, db.reader("a"), watched.writer("t"))
	if proxy.CutPending() {
		t.Error("the row was encoded anew")
	}
}

func TestRowsAreDecodedOnceTheSourceIsRetyped(t *testing.T) {
	db := postgres(t)
	db.exec("CREATE TABLE a AS SELECT 1 AS id", "CREATE TABLE t (id int)")
	d := start(t, &enginetest.Memory{}, db.reader("a"), db.writer("t"))
	db.exec("ALTER TABLE a ALTER id TYPE real")
	if r := succeed(t, d.Finish(t.Context())); !saysRowsPass(r) {
		t.Errorf("notes %q", r.Plan.Target.Notes)
	}
	db.want("SELECT id FROM t", "1")
}
