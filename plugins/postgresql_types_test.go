package plugins_test

import (
	"strings"
	"testing"
)

func TestPostgreSQLTypesSurviveACopy(t *testing.T) {
	db := postgres(t)
	db.exec("CREATE TYPE mood AS ENUM ('ok')", "CREATE DOMAIN short AS varchar(3)", "CREATE TYPE pair AS (x int, y text)",
		`CREATE TABLE a (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "Mixed" jsonb, u uuid, j json, n numeric, r real, d date, s timestamp, z timestamptz,
			w time, b bit(3), c char(3), y bytea, m mood, o short, l int[], i interval, e inet, v varbit, p pair, x xml, k timetz)`,
		"CREATE TABLE b (LIKE a INCLUDING ALL)", "INSERT INTO a DEFAULT VALUES",
		`INSERT INTO a VALUES (DEFAULT, '[1]', '00000000-0000-0000-0000-000000000001', '{"a":  1}', 0.000000000000000000000000000001, 'NaN', 'infinity',
			'-infinity', '0044-03-15 12:00:00.5+00 BC', '24:00', B'101', 'a', '\x00ff', 'ok', 'abc', '{1,NULL}', '1 mon -2 days', '10.0.0.1', B'1', '(1,"a b")', '<a/>', '01:02+03')`,
		`INSERT INTO a (n, r, d, s) VALUES ('NaN', '-Infinity', '4713-01-01 BC', '294276-12-31 23:59:59.999999'),
			(-10000000000.0100, '-0', '5874897-12-31', '1999-12-31 23:59:59.999999'), (0.00, 1e-45, '-infinity', 'infinity')`)
	const simple = `id, "Mixed", u, j, n, r, d, s, z, w, b, c, y, m, o`
	for _, c := range []struct{ columns, mode, path string }{
		{"*", "insert", "INSERT"}, {"*", "update (id)", "INSERT"}, {simple, "insert", "COPY"},
		{strings.TrimSuffix(simple, ", m, o"), "insert", "COPY"},
	} {
		list := "column: ['" + strings.ReplaceAll(c.columns, ", ", "', '") + "']"
		r := move(t, db.reader("a", list), db.writer("b", list, `preSql: ["TRUNCATE @table"], writeMode: "`+c.mode+`"`))
		if wantDirty(t, r); !strings.Contains(r.Plan.Target.Notes[0], c.path) || len(r.Warnings) > 0 {
			t.Errorf("notes %q, warnings %q", r.Plan.Target.Notes, r.Warnings)
		}
		var want []string
		for _, row := range db.Rows(t, "SELECT "+c.columns+" FROM a ORDER BY id") {
			want = append(want, strings.Join(row, "|"))
		}
		db.want("SELECT "+c.columns+" FROM b ORDER BY id", want...)
	}
	rows, _ := read(t, 1, db.querier(`SELECT "Mixed", u, l, n FROM a WHERE id = 2;`))
	wantRows(t, rows, "[1]|00000000-0000-0000-0000-000000000001|{1,NULL}|0.000000000000000000000000000001")
}

func TestWhatPostgreSQLRefusesIsDirty(t *testing.T) {
	db := postgres(t)
	db.exec("CREATE TABLE parent (id int PRIMARY KEY)", "INSERT INTO parent VALUES (1)",
		`CREATE TABLE t (id int PRIMARY KEY, s varchar(3) NOT NULL, n numeric(3,1) CHECK (n >= 0), j jsonb, u uuid, b boolean,
			p int REFERENCES parent DEFERRABLE INITIALLY DEFERRED)`)
	const id = "{A0EEBC99-9C0B4EF8-BB6D6BB9-BD380A11}"
	rows := []string{
		"1|ok|1|1|" + id + "|t|1", "2|a\x00b|1|1|NULL|0|1", "3|abc |1|1|NULL|0|1", "4|NULL|1|1|NULL|0|1", "5|ok|100|1|NULL|0|1", "6|ok|-1|1|NULL|0|1",
		"7|ok|1|{|NULL|0|1", "8|ok|1|1|xyz|0|1", "9|ok|1|1|NULL|maybe|1", "10|ok|1|1|NULL|0|2", "11|ok|1e999999|1|NULL|0|1",
		"3000000000|ok|1|1|NULL|0|1", "12|ok|1e-1|1|NULL|No|1", "1|two|1|1|" + id + "|on|1",
	}
	dirty := []string{"2:s", "3:s", "4:s", "5", "6", "7", "8:u", "9:b", "10", "11:n", "3000000000:id"}
	wantDirty(t, write(t, text(rows...), db.writer("t")), append(dirty, "1")...)
	db.want("SELECT id, s, n, u, b FROM t", "1|ok|1.0|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|t", "12|ok|0.1|NULL|f")
	wantDirty(t, write(t, text(rows...), db.writer("t", `writeMode: "update (ID)"`)), dirty...)
	db.want("SELECT id, s FROM t ORDER BY id", "1|two", "12|ok")
}

func TestPostgreSQLViewsAndPartitions(t *testing.T) {
	db := postgres(t)
	db.exec("CREATE SCHEMA other", "CREATE TABLE other.t (id int, v text) PARTITION BY RANGE (id)",
		"CREATE TABLE other.low PARTITION OF other.t FOR VALUES FROM (1) TO (4)",
		"CREATE VIEW w AS SELECT * FROM other.t WHERE id > 1 WITH CHECK OPTION")
	wantDirty(t, write(t, counting(4, 1), db.with("currentSchema=other").writer("t")), "4")
	wantDirty(t, write(t, counting(4, 1), db.writer("w")), "1", "4")
	db.want("SELECT id FROM other.t ORDER BY 1", "1", "2", "2", "3", "3")
}

func TestPostgreSQLUpsertNeedsAUniqueKey(t *testing.T) {
	db := postgres(t)
	db.exec("CREATE TABLE t (id int, v text)")
	wantRefused(t, "", db.writer("t", `writeMode: "update (id)"`), "writeMode", "no unique index")
	wantRefused(t, "", db.writer("t", `writeMode: "update (nope)"`), "writeMode", "nope")
	wantRefused(t, "", db.writer("t", `writeMode: "replace"`), `"update (id)"`)
}
