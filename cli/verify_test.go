package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dray-sync/dray/internal/testserver"
)

func TestVerifyFindsOneRowAmongMany(t *testing.T) {
	t.Parallel()
	source, target := servers.MySQL(t, testserver.MariaDB), servers.Postgres(t)
	source.Exec(t, "CREATE TABLE a (id int PRIMARY KEY, amount decimal(12,2), at datetime(6), code char(3), doc text, f float, z timestamp NULL)",
		`INSERT INTO a SELECT seq, seq / 10, '2024-01-01', 'x', '{"b":1, "a":2}', seq / 7, '2024-06-01' FROM seq_1_to_20000`)
	target.Exec(t, "CREATE TABLE b (id bigint, amount numeric(20,4), at timestamp, code char(5), doc jsonb, f real, z timestamptz)")
	m := newMachine(t)
	m.writeJob("channel: 2", plugin("mysqlreader", source, "a", `splitPk: "id"`), plugin("postgresqlwriter", target, "b", ""))
	m.says(0, "run", "job.json")
	wantText(t, m.says(0, "verify", "job.json"), "agree in all 20,000 rows")

	target.Exec(t, "UPDATE b SET amount = amount + 0.01 WHERE id = 7", "UPDATE b SET at = at + '1 microsecond' WHERE id = 8")
	wantText(t, m.says(1, "verify", "job.json"), "these columns differ: amount, at\n", `id "7": amount is "0.70" in the source, but "0.7100"`, `id "8": at is`)
	target.Exec(t, "DELETE FROM b WHERE id = 9", "INSERT INTO b SELECT * FROM b WHERE id = 10")
	wantText(t, m.says(1, "verify", "job.json"), `id "9": missing in the target`, `id "10": 1 in the source, but 2 in the target`)
	target.Exec(t, "INSERT INTO b SELECT * FROM b", "INSERT INTO b SELECT * FROM b")
	wantText(t, m.says(1, "verify", "job.json", "--json"), `"targetRows":80000`, "but 4 in the target")
}

func TestVerifyReadsEachKindOfFileBack(t *testing.T) {
	t.Parallel()
	db := servers.Postgres(t)
	db.Exec(t, "CREATE TABLE a (id int, s text, d numeric(9,2), at timestamp, b bytea, p text)",
		`INSERT INTO a VALUES (1, ' a"中', 1.5, '2024-01-01 01:02:03', '\xff00', 'x/y'), (2, NULL, NULL, NULL, NULL, NULL)`)
	const hdfs = `"hdfswriter", parameter: {defaultFS: "file:///", createPath: true, `
	m := newMachine(t)
	for i, writer := range []string{
		`"txtfilewriter", parameter: {fileFormat: "csv", header: ["1", "2", "3", "4", "5", "6"], compress: "gzip", dateFormat: "dd/MM/yyyy HHmmss", byteEncoding: "base64"`,
		hdfs + `fileType: "text", fieldDelimiter: "\u0001", nullFormat: "\\N"`, hdfs + `fileType: "parquet", partitionBy: "p"`, hdfs + `fileType: "orc"`,
	} {
		m.writeJob("channel: 1}, verify: {key: '#0'", plugin("postgresqlreader", db, "a", ""), fmt.Sprintf(`{name: %s, path: "out%d", fileName: "t", writeMode: "nonConflict"}}`, writer, i))
		wantText(t, m.says(0, "run", "job.json"), "verified against the source")
		m.write("job.json", strings.Replace(m.read("job.json"), `column: ["*"]`, `column: ["id", "s", "d + 0.01 AS d", "at", "b", "p"]`, 1))
		wantText(t, m.says(1, "verify", "job.json"), "these columns differ: d\n")
	}
}

func TestAFailedVerifyHoldsBackTheHooks(t *testing.T) {
	t.Parallel()
	db := servers.Postgres(t)
	db.Exec(t, "CREATE TABLE a AS SELECT 1 AS id", "CREATE TABLE b AS SELECT 2 AS id", "CREATE TABLE told (n int)")
	m := newMachine(t)
	m.serve("--channels", "2")
	m.write("job.json", fmt.Sprintf(`{setting: {speed: {channel: 1}, verify: true}, content: [{reader: %s, writer: %s}],
		hooks: [{type: "sql", jdbcUrl: %q, userName: %q, password: %q, sql: ["INSERT INTO told VALUES (1)"]}]}`,
		plugin("postgresqlreader", db, "a", ""), plugin("postgresqlwriter", db, "b", ""), db.JDBCURL, db.User, db.Password))
	failed := m.start("run", "job.json", "--json").outcome(1)
	wantText(t, m.says(0, "status", failed.ID), "setting.verify failed", "The data is in place")
	wantRows(t, db, "SELECT count(*) FROM told", []string{"0"})
	db.Exec(t, "DELETE FROM b WHERE id = 2")
	m.says(0, "resume", failed.ID)
	wantRows(t, db, "SELECT id, n FROM b, told", []string{"1", "1"})
}
