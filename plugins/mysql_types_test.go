package plugins_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/internal/testserver"
)

func TestMySQLTypesSurviveACopy(t *testing.T) {
	const columns = `(id int PRIMARY KEY, a tinyint(1), b bit(1), c bit(8), d bit(64), e year, f decimal(17,2), g float, h time(6),
		i datetime(6), j timestamp(6) NULL, k enum('x','y'), l set('p','q'), m json, n binary(3), o geometry, p varchar(8),
		q int unsigned, r mediumint, s smallint(5) zerofill, u varchar(9) CHARACTER SET gbk)`
	const dump = "SELECT id, a, b+0, c+0, HEX(d), e+0, f, g+0e0, h, i, j, k, l, m, HEX(n), HEX(o), HEX(p), q, r, s, HEX(u) FROM %s ORDER BY id"
	eachMySQLPath(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE a "+columns, "CREATE TABLE b "+columns, "INSERT INTO a (id) VALUES (3)", `INSERT INTO a VALUES
			(1, 127, 1, b'10100101', 0xFFFFFFFFFFFFFFFF, 2155, 99999999999999.99, 1.2345678, '-838:59:58.000007', '2024-03-01 10:20:30.123456',
			'2022-07-10 09:00:00.5', 'y', 'p,q', '{"a": ["中", 1]}', 0x00ff5c, ST_GeomFromText('POINT(1.5 -2)', 4326), '😀\t\\''', 4294967295, -8388608, 42, '中文'),
			(2, -1, 0, 0x31, 0, 0, -0.01, 3.402823466e38, '100:00:00', '1000-01-01', '1970-01-02', 'x', '', 'null', '',
			ST_GeomFromText('GEOMETRYCOLLECTION(MULTIPOINT(0 0,1e-9 1),MULTIPOLYGON(((0 0,1 0,1 1,0 0))),LINESTRING(0 0,1 1))'), '', 0, 0, 0, '')`)
		var want []string
		for _, row := range db.Rows(t, fmt.Sprintf(dump, "a")) {
			want = append(want, strings.Join(row, "|"))
		}
		wantDirty(t, move(t, db.with("characterEncoding=utf8").reader("a"), db.writer("b")))
		db.want(fmt.Sprintf(dump, "b"), want...)

		// Without the geometry, which only INSERT takes.
		const others = `column: ["id","a","b","c","d","e","f","g","h","i","j","k","l","m","n","p","q","r","s","u"]`
		db.exec("TRUNCATE b")
		wantDirty(t, move(t, db.reader("a", others), db.writer("b", others)))
		db.exec("UPDATE a, b SET b.o = a.o WHERE a.id = b.id")
		db.want(fmt.Sprintf(dump, "b"), want...)
	})
}

func TestMySQLReadsAlikeInBinaryAndInText(t *testing.T) {
	eachMySQL(t, func(t *testing.T, db database) {
		db.exec("SET SESSION sql_mode = ''",
			"CREATE TABLE t (a tinyint(1), b bit(1), c bit(8), d date, e datetime(3), f timestamp NULL, g time(1), h year, i double, j varbinary(2))",
			"INSERT INTO t VALUES (2, 1, 0x31, '0000-00-00', '2020-01-02 03:04:05.678', '2022-01-10 09:00:00', '-25:00:00.5', NULL, 0.1, 0xff)",
			"CREATE PROCEDURE p() SELECT * FROM t", "SET SESSION sql_mode = DEFAULT")
		for _, query := range []string{"SELECT * FROM t; ", "CALL p()"} {
			rows, _ := read(t, 1, db.querier(query))
			wantRows(t, rows, "2|true|49|NULL|2020-01-02 03:04:05.678|2022-01-10 01:00:00|-25:00:00.5|NULL|0.1|ff")
		}
	})
}

func TestMySQLComputedBits(t *testing.T) {
	eachMySQL(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE t (a bit(1), b bit(8))", "INSERT INTO t VALUES (1, 0xa5)")
		for _, query := range []string{
			"SELECT MAX(a), MAX(b) FROM t", "SELECT DISTINCT a, b FROM t", "SELECT a, b FROM t UNION SELECT a, b FROM t",
			"SELECT IFNULL(a, a), COALESCE(b, b) FROM t", "SELECT * FROM (SELECT a, b FROM t GROUP BY a, b) g ORDER BY RAND()",
			"SELECT (SELECT a FROM t), (SELECT b FROM t)",
		} {
			rows, _ := read(t, 1, db.querier(query))
			if got := strings.Join(rows[0], "|"); got != "true|165" && got != "1|165" {
				t.Errorf("%s gives %s", query, got)
			}
		}
		// The digit 5 and the byte 53 look alike: neither may be read as the other.
		for _, value := range []string{"5", "53"} {
			db.exec("UPDATE t SET b = " + value)
			for _, query := range []string{"SELECT IFNULL(b, b) FROM t", "SELECT MAX(b) FROM t"} {
				m := &enginetest.Memory{}
				if r := try(t, m, 1, db.querier(query), ""); !strings.Contains(describeDirty(r), "adding 0") {
					wantRows(t, m.Written(), value)
				}
			}
		}
	})
}

func TestMySQLUserVariablesWhoseTypeShowsLate(t *testing.T) {
	eachMySQL(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE t (v int)", "INSERT INTO t VALUES (7), (8)")
		rows, _ := read(t, 1, db.querier("SELECT @n := @n + 1, v FROM t, (SELECT @n := 0) i -- numbered"))
		wantRows(t, rows, "1|7", "2|8")
	})
}

// Each row but the first and last has one value that LOAD DATA LOCAL would bend or skip.
func TestWhatMySQLWouldBendIsDirty(t *testing.T) {
	good := map[string]string{"a": "1", "b": "abc", "c": "1.5", "d": "2024-01-01", "e": "x", "f": "é", "g": "1", "h": "2000",
		"i": "2020-01-01 00:00:00", "j": "ok", "k": "1", "l": "ab", "m": "1", "n": "1"}
	names := strings.Split("a b c d e f g h i j k l m n", " ")
	bad := [][2]string{
		{"a", "128"}, {"a", "1x"}, {"a", ""}, {"b", "abcd"}, {"b", "abc "}, {"c", "1000"}, {"c", "NaN"}, {"c", "999.999"}, {"d", "2023-02-30"},
		{"d", "12345-01-01"}, {"e", "z"}, {"f", "😀"}, {"g", null}, {"h", "24"}, {"i", null}, {"i", "1969-01-01 00:00:00"},
		{"j", strings.Repeat("é", 128)}, {"k", "-1"}, {"l", "abc"}, {"m", "Infinity"}, {"m", "1e39"}, {"n", "2"},
	}
	row := func(id int, column, value string) string {
		values := []string{fmt.Sprint(id)}
		for _, name := range names {
			if values = append(values, good[name]); name == column {
				values[len(values)-1] = value
			}
		}
		return strings.Join(values, "|")
	}
	rows, dirty := []string{row(0, "", "")}, []string{"0"}
	for i, b := range bad {
		rows, dirty = append(rows, row(i+1, b[0], b[1])), append(dirty, fmt.Sprintf("%d:%s", i+1, b[0]))
	}
	dirty[len(dirty)-1] = fmt.Sprint(len(bad)) // A foreign key's error names no column.
	rows = append(rows, row(0, "", ""), row(99, "", ""))
	eachMySQLPath(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE parent (id int PRIMARY KEY)", "INSERT INTO parent VALUES (1)",
			`CREATE TABLE t (id int PRIMARY KEY, a tinyint, b varchar(3), c decimal(5,2), d date, e enum('x'), f varchar(3) CHARACTER SET utf8,
			g int NOT NULL, h year, i timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP, j tinytext, k int unsigned, l varbinary(2), m float,
			n int, FOREIGN KEY (n) REFERENCES parent (id))`)
		for _, mode := range []string{"''", "'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES,ANSI_QUOTES'"} {
			session := fmt.Sprintf(`session: ["SET sql_mode = %s"], preSql: ["DELETE FROM t"]`, mode)
			wantDirty(t, write(t, text(rows...), db.writer("t", session)), dirty...)
			db.want("SELECT id FROM t", "0", "99")
			wantDirty(t, write(t, text(rows...), db.writer("t", session, `writeMode: "insert ignore"`)), dirty[1:]...)
			db.want("SELECT id FROM t", "0", "99")
		}
	})
}

func TestMySQLWriteModes(t *testing.T) {
	eachMySQLPath(t, func(t *testing.T, db database) {
		for _, engine := range []string{"InnoDB", "MyISAM"} {
			for mode, want := range map[string][]string{
				"insert": {"1|old|kept", "2|a|new"}, "INSERT  IGNORE": {"1|old|kept", "2|a|new"},
				"replace": {"1|x|new", "2|b|new"}, "update": {"1|x|kept", "2|b|new"}, "update(id)": {"1|x|kept", "2|b|new"},
			} {
				db.exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id int PRIMARY KEY, `a b` varchar(3), other char(4) DEFAULT 'new') ENGINE="+engine,
					"INSERT INTO t VALUES (1, 'old', 'kept')")
				r := write(t, text("1|x", "2|a", "3|long", "2|b"), db.writer("t", fmt.Sprintf("column: ['ID', '`a b`'], writeMode: %q", mode)))
				db.want("SELECT * FROM t", want...)
				if mode == "insert" {
					wantDirty(t, r, "1", "2", "3")
				} else {
					wantDirty(t, r, "3:a b")
				}
			}
		}
	})
}

func TestATableThatCannotRollBackGetsNoRowTwice(t *testing.T) {
	source := counting(3000, 1)
	for _, row := range []int{0, 7, 1500, 1501, 2999} {
		source.Rows[row][1] = "bad"
	}
	eachMySQL(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE t (id int, v enum('v')) ENGINE=MyISAM", "CREATE TABLE u (id int, v enum('v'))", "CREATE VIEW w AS SELECT * FROM u")
		for _, table := range []string{"t", "w"} {
			r := write(t, source, db.writer(table, `session: ["SET sql_mode = ''"]`))
			wantDirty(t, r, "1:v", "8:v", "1501:v", "1502:v", "3000:v")
			wantWarning(t, r, "not known to be transactional")
			db.want("SELECT count(*), count(DISTINCT id) FROM "+table, "2995|2995")
		}
	})
}

func TestAnOmittedColumnFollowsTheSessionsMode(t *testing.T) {
	eachMySQLPath(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE t (id int, v text, other int NOT NULL)")
		r := try(t, counting(5, 1), 1, "", db.writer("t", `column: ["id", "v"], session: ["SET sql_mode = 'STRICT_TRANS_TABLES'"]`))
		wantError(t, r.Err, "other", "default")
		wantDirty(t, write(t, counting(5, 1), db.writer("t", `column: ["id", "v"], session: ["SET sql_mode = ''"]`)))
		db.want("SELECT count(*), max(other) FROM t", "5|0")
	})
}

func TestNarrowingIsTheDatabasesOwnAndWarns(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE t (a int, b decimal(5,2), c date, d " + db.pick("timestamp(1)", "datetime(1)") + ", e int, f int)")
		r := write(t, text("-2.5|1.005|2024-01-02 03:04:05|2024-01-02 03:04:05.12| 7 |"), db.writer("t"))
		db.want("SELECT * FROM t", "-3|1.01|2024-01-02|2024-01-02 03:04:05.1|7|NULL")
		for _, column := range []string{"a", "b", "c", "d"} {
			wantWarning(t, r, "column "+column+":")
		}
		if len(r.Warnings) != 4 {
			t.Errorf("warnings: %q", r.Warnings)
		}
	})
}

func TestZeroDatesAndHalfDates(t *testing.T) {
	target := postgres(t)
	eachMySQL(t, func(t *testing.T, db database) {
		db.exec("SET SESSION sql_mode = ''", "CREATE TABLE t (id int, d datetime NOT NULL)",
			"INSERT INTO t VALUES (1, '2020-01-01'), (2, '0000-00-00'), (3, '2020-01-03'), (4, '2020-00-15')", "SET SESSION sql_mode = DEFAULT")
		target.exec("DROP TABLE IF EXISTS a, b", "CREATE TABLE a (id int, d timestamp NOT NULL)", "CREATE TABLE b (id int, d timestamp)")
		wantDirty(t, move(t, db.reader("t"), target.writer("a")), "2:d", "4:d")
		wantDirty(t, move(t, db.reader("t", `splitPk: "d"`), target.writer("b")), "4:d")
		target.want("SELECT * FROM b ORDER BY id", "1|2020-01-01 00:00:00", "2|NULL", "3|2020-01-03 00:00:00")
	})
}

func TestMySQLToPostgreSQL(t *testing.T) {
	target := postgres(t)
	eachMySQL(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE t (v tinyint(1), a bit(1), b bit(8), s varchar(8), w time(6), u bigint unsigned)",
			"INSERT INTO t VALUES (127, 1, b'10100101', '😀', '01:02:03.000007', 18446744073709551615), (-1, NULL, NULL, '', NULL, 0)",
			"INSERT INTO t (v, w) VALUES (5, '25:00:00')")
		target.exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (v smallint, a smallint, b bit(8), s text, w time, u numeric, f boolean, g boolean)")
		wantDirty(t, move(t, db.querier("SELECT t.*, v, CAST(a AS DECIMAL) FROM t"), target.writer("t")), "5:w")
		target.want("SELECT * FROM t", "127|1|10100101|😀|01:02:03.000007|18446744073709551615|t|t", "-1|NULL|NULL||NULL|0|t|NULL")
	})
}

func TestMandatoryEncodingReadsMislabelledText(t *testing.T) {
	eachMySQL(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE t (id int, s varchar(8) CHARACTER SET latin1)", "INSERT INTO t VALUES (1, 0xD6D0CEC4), (2, NULL), (3, 0xFF)")
		rows, r := read(t, 1, db.reader("t", `mandatoryEncoding: "GBK"`))
		wantRows(t, rows, "1|中文", "2|NULL")
		wantDirty(t, r, "3:s")
	})
}

func TestRowsLargerThanAPacket(t *testing.T) {
	db := mysql(t, servers.MySQL(t, testserver.MariaDB))
	db.exec("CREATE TABLE a (id int, s longtext)", "CREATE TABLE b LIKE a",
		"INSERT INTO a VALUES (1, REPEAT('x', 16777215 - 10)), (2, REPEAT('y', 17000000)), (3, 'z')")
	for _, to := range []database{db, db.with("allowLoadLocalInfile=false")} {
		move(t, db.reader("a"), to.writer("b", `preSql: ["TRUNCATE b"]`))
		db.want("SELECT count(*) FROM a JOIN b ON a.id = b.id AND a.s = b.s", "3")
	}
}

func TestAServerThatForbidsLoadDataAndLargePackets(t *testing.T) {
	db := mysql(t, servers.PrivateMySQL(t, testserver.MariaDB, testserver.Options{Args: []string{"--local-infile=0", "--max-allowed-packet=65536"}}))
	db.exec("CREATE TABLE t (id int, v longtext)")
	source := counting(20_000, 1)
	source.Rows[9][1] = strings.Repeat("x", 70_000)
	r := write(t, source, db.writer("t"))
	if wantDirty(t, r, "10"); !strings.Contains(describeDirty(r), "max_allowed_packet") || !strings.Contains(r.Plan.Target.Notes[0], "INSERT") {
		t.Errorf("notes %q, dirty %s", r.Plan.Target.Notes, describeDirty(r))
	}
	db.want("SELECT count(DISTINCT id) FROM t", "19999")
}
