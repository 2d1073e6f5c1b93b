package plugins_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/testserver"
)

// These tests run the SQL that is meant for forks of PostgreSQL and MySQL on the originals.
// They show that it is right there, and not that a fork accepts it.

func TestPlainSQLOnPostgreSQLConforms(t *testing.T) {
	db := postgres(t)
	byURL{t, db.with("plainSql=true&user=" + db.User + "&password=" + db.Password).url}.conform(t, nil)
}

func TestPlainSQLOnPostgreSQLBendsNothing(t *testing.T) {
	db := postgres(t)
	db.exec(`CREATE TABLE a (n numeric, f float8, b bytea, d date, at timestamptz, ts timestamp, s text, bits bit(4), l int[])`,
		`INSERT INTO a VALUES (1.50, 'NaN', '\x5c00', 'infinity', '1880-01-01 00:00:00.5+00', '-infinity', e'\\''中', '0101', '{1,NULL}'),
			(-1e40, '-Infinity', '', '0044-03-15 BC', '0044-03-15 BC', '12345-01-01', '', NULL, '{}')`,
		"CREATE TABLE b (LIKE a)")
	plain := db.with("plainSql=true")
	move(t, plain.reader("a"), plain.writer("b"))
	db.exec("CREATE UNIQUE INDEX ON b (n)", "UPDATE b SET s = 'old' WHERE n > 0")
	wantKept(t, move(t, plain.reader("a"), plain.writer("b", `writeMode: "update (n)"`)), 2, 0)
	db.want("SELECT count(*) FROM b", "2")
	db.want("(TABLE a EXCEPT TABLE b) UNION ALL (TABLE b EXCEPT TABLE a)")
}

func TestAPostgreSQLThatLacksAFunctionIsWrittenByPlainSQL(t *testing.T) {
	db := postgres(t)
	db.exec("ALTER FUNCTION pg_catalog.pg_try_advisory_xact_lock(int, int) RENAME TO gone",
		"CREATE TABLE t (id int CHECK (id <> 3), s text)", dropEvenRows)
	r := write(t, counting(10, 2), db.writer("t"))
	wantDirty(t, r, "3")
	wantKept(t, r, 4, 5)
	db.want("SELECT id FROM t ORDER BY id", "1", "5", "7", "9")
	if notes := strings.Join(r.Plan.Target.Notes, "; "); !strings.Contains(notes, "multi-row INSERT") {
		t.Errorf("got %s", notes)
	}
	wantRefused(t, "", db.writer("t", `writeMode: "update (id)"`), "writeMode", "cannot upsert")
}

// Redshift is known by its version, which a role here cannot change, so a proxy does.
func TestAServerWithoutSavepointsIsPromisedNoLedger(t *testing.T) {
	db := postgres(t)
	db.exec("CREATE TABLE t (id int CHECK (id % 4 <> 3), s text)")
	redshift := db.announcing("server_version\x00"+db.value("SHOW server_version")[:3], "server_version\x008.0")
	r := write(t, counting(10, 1), redshift.writer("t"))
	wantDirty(t, r, "3", "7")
	wantWarning(t, r, "not known to be transactional")
	db.want("SELECT count(*), sum(id), to_regclass('dray_commits') FROM t", "8|45|NULL")
	rows, _ := read(t, 2, redshift.reader("t", `splitPk: "id"`))
	wantEqual(t, "rows", len(rows), 8)
}

// behind puts a proxy before the server, which gives each pair of connections to relay.
func (db database) behind(relay func(client, server net.Conn)) database {
	address := serve(db.t, func(client net.Conn) {
		server, err := net.Dial("tcp", db.Addr())
		if err == nil {
			relay(client, server)
			server.Close()
		}
	})
	db.url = strings.Replace(db.url, db.Addr(), address, 1)
	return db.with(db.pick("sslmode=disable", "useSSL=false"))
}

// announcing replaces a text in what the server sends by another that is as long.
func (db database) announcing(old, text string) database {
	return db.behind(func(client, server net.Conn) {
		go func() {
			_, _ = io.Copy(server, client)
			server.Close()
		}()
		buffer := make([]byte, 1<<16)
		for n, err := server.Read(buffer); err == nil; n, err = server.Read(buffer) {
			_, _ = client.Write(bytes.ReplaceAll(buffer[:n], []byte(old), []byte(text)))
		}
	})
}

func TestOldTiDBIsNotSentLoadData(t *testing.T) {
	for version, path := range map[string]string{"v7.5.3": "multi-row INSERT", "v7.6.0": "LOAD DATA LOCAL"} {
		options := testserver.Options{Args: []string{"--version=8.0.11-TiDB-" + version}}
		db := mysql(t, servers.PrivateMySQL(t, testserver.MariaDB, options))
		db.exec("CREATE TABLE t (id int, s text)")
		notes := strings.Join(write(t, counting(3, 1), db.writer("t")).Plan.Target.Notes, "; ")
		if !strings.Contains(notes, path) || !strings.Contains(notes, "commits are recorded") {
			t.Errorf("%s: got %s", version, notes)
		}
		db.want("SELECT count(*) FROM t", "3")
	}
}

func TestPlainSQLOnMySQL(t *testing.T) {
	eachMySQL(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE t (id int PRIMARY KEY, s varchar(3) NOT NULL)")
		plain := db.with("plainSql=true")
		r := write(t, text(`1|'\中`, "2|long", "3|NULL", "4|d"), plain.writer("t"))
		wantDirty(t, r, "2:s", "3:s")
		wantWarning(t, r, "not known to be transactional")
		wantKept(t, write(t, text("4|e", "5|f"), plain.writer("t", `writeMode: "update"`)), 2, 0)
		wantKept(t, write(t, text("5|g", "6|h"), plain.writer("t", `writeMode: "insert ignore"`)), 1, 1)
		wantError(t, try(t, text("7|a", "1|b"), 1, "", plain.writer("t")).Err, "refused a row", "Duplicate")
		db.want("SELECT * FROM t ORDER BY id", `1|'\中`, "4|e", "5|f", "6|h")
		db.want("SHOW TABLES", "t")
	})
}

// refusing puts a proxy before MySQL, which answers some commands itself with error 1047.
func (db database) refusing(refuses func(command []byte) bool) database {
	return db.rewriting(func(command []byte) []byte {
		if refuses(command) {
			return nil
		}
		return command
	})
}

// rewriting puts a proxy before MySQL, which changes each command, and refuses it if that leaves nil.
func (db database) rewriting(rewrite func(command []byte) []byte) database {
	const refusal = "\xff\x17\x04#08S01Unknown command"
	return db.behind(func(client, server net.Conn) {
		go func() {
			_, _ = io.Copy(client, server)
			client.Close()
		}()
		for header := make([]byte, 4); ; {
			_, err := io.ReadFull(client, header)
			if err != nil {
				return
			}
			payload := make([]byte, binary.LittleEndian.Uint32(header)&0xffffff)
			_, _ = io.ReadFull(client, payload)
			if header[3] == 0 {
				payload = rewrite(payload)
				binary.LittleEndian.PutUint32(header, uint32(len(payload)))
			}
			if payload == nil {
				_, _ = client.Write(append([]byte{byte(len(refusal)), 0, 0, 1}, refusal...))
			} else {
				_, _ = server.Write(slices.Concat(header, payload))
			}
		}
	})
}

func TestAPreparedCallIsClosed(t *testing.T) {
	const prepare, closeStatement = 0x16, 0x19
	db := mysql(t, servers.MySQL(t, testserver.MariaDB))
	db.exec("CREATE PROCEDURE p() SELECT 7")
	var prepared, closed atomic.Int64
	watched := db.rewriting(func(command []byte) []byte {
		switch command[0] {
		case prepare:
			prepared.Add(1)
		case closeStatement:
			closed.Add(1)
		}
		return command
	})
	rows, _ := read(t, 1, watched.querier("CALL p()"))
	wantRows(t, rows, "7")
	if prepared.Load() == 0 || closed.Load() != prepared.Load() {
		t.Errorf("%d of %d statements were closed", closed.Load(), prepared.Load())
	}
}

func TestAProxyThatRefusesLoadDataAndPreparedStatements(t *testing.T) {
	const prepare = 0x16
	db := mysql(t, servers.MySQL(t, testserver.MariaDB))
	db.exec("CREATE TABLE a AS SELECT n FROM "+db.numbers(20), "CREATE TABLE b LIKE a")
	proxied := db.refusing(func(command []byte) bool {
		return command[0] == prepare || bytes.HasPrefix(command[1:], []byte("LOAD DATA"))
	})
	move(t, proxied.reader("a", `splitPk: "n"`), proxied.writer("b"))
	db.want("SELECT count(*), sum(n) FROM b", "20|210")
	db.want("SHOW TABLES LIKE 'dray%'", "dray_commits")
}

func TestATaskPastTheBinlogsLimitIsToldTheMend(t *testing.T) {
	for _, flavour := range []testserver.Flavour{testserver.MariaDB, testserver.MySQL57} {
		options := testserver.Options{Args: []string{
			"--log-bin=log", "--server-id=1", "--binlog-format=row", "--max-binlog-cache-size=131072",
		}}
		db := mysql(t, servers.PrivateMySQL(t, flavour, options))
		db.exec("CREATE TABLE t (id int, s text)")
		for _, path := range []database{db, db.with("allowLoadLocalInfile=false")} {
			wantError(t, try(t, counting(40_000, 1), 1, "", path.writer("t")).Err, "max_binlog_cache_size", "commitEvery", "splitPk")
		}
		write(t, counting(40_000, 1), db.writer("t", "commitEvery: 2000"))
		db.want("SELECT count(*) FROM t", "40000")
	}
}

// A trigger raises the errors of group replication and of TiDB, which the servers here never do.
func TestOtherLimitsOnATransactionAreToldTheMend(t *testing.T) {
	for number, limit := range map[int]string{3100: "group_replication_transaction_size_limit", 8004: "txn-total-size-limit"} {
		db := mysql(t, servers.MySQL(t, testserver.MariaDB))
		db.exec("CREATE TABLE t (id int, s text)", fmt.Sprint(
			"CREATE TRIGGER too_large BEFORE INSERT ON t FOR EACH ROW SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = ", number))
		for _, path := range []database{db, db.with("allowLoadLocalInfile=false")} {
			wantError(t, try(t, counting(3, 1), 1, "", path.writer("t")).Err, limit, "commitEvery", "splitPk")
		}
	}
}

// The proxy gives MariaDB the variable by which Doris is known, and refuses what Doris lacks.
func TestAServerThatAnswersAsDorisIsWrittenByStrictInserts(t *testing.T) {
	db := mysql(t, servers.MySQL(t, testserver.MariaDB))
	db.exec("CREATE TABLE t (id int PRIMARY KEY, s varchar(9))",
		"CREATE TRIGGER strictly BEFORE INSERT ON t FOR EACH ROW SET NEW.id = NEW.id * @strict")
	lacked := regexp.MustCompile(`SAVEPOINT|LOAD DATA|_utf8mb4 X'`)
	own := strings.NewReplacer("@@enable_insert_strict", "'false'", "SESSION enable_insert_strict", "@strict",
		"@@innodb_", "@@no_innodb_")
	doris := db.rewriting(func(command []byte) []byte {
		if lacked.Match(command) {
			return nil
		}
		return []byte(own.Replace(string(command)))
	})
	r := write(t, text(`1|a'\`, `2|b'\`, `3|c'\`, `4|d'\`, "5|far too long"), doris.writer("t"))
	wantDirty(t, r, "5:s")
	wantWarning(t, r, "not known to be transactional")
	db.want("SELECT * FROM t ORDER BY id", `1|a'\`, `2|b'\`, `3|c'\`, `4|d'\`)
	db.want("SHOW TABLES", "t")
	wantRefused(t, "", doris.writer("t", `writeMode: "replace"`), "writeMode", "have only insert")

	s := doris.session()
	defer s.Close()
	must(t, s.Exec(t.Context(), "INSERT INTO t SELECT 6, "+s.Literal(`'\中`)+" FROM (SELECT @strict := 1) once"))
	db.want("SELECT s FROM t WHERE id = 6", `'\中`)
}

// session connects as the sql hook does.
func (db database) session() engine.Session {
	known := builtin().Databases
	at := slices.IndexFunc(known, func(d engine.Database) bool { return strings.HasPrefix(db.url, d.Prefixes[0]) })
	env := &engine.Env{Log: slog.Default(), Warn: func(string) {}}
	s, err := known[at].Connect(db.t.Context(), env, db.url, db.User, db.Password)
	must(db.t, err)
	return s
}

func TestNoSessionIsEndedThroughAProxyThatAnswersAsProxySQL(t *testing.T) {
	db := mysql(t, servers.MySQL(t, testserver.MariaDB))
	for comment, want := range map[string]int32{"(ProxySQL)": 0, "another proxy": 1} {
		ctx, cancel := context.WithCancel(t.Context())
		var kills atomic.Int32
		s := db.rewriting(func(command []byte) []byte {
			switch sql := string(command[1:]); {
			case sql == "select @@version_comment limit 1":
				return fmt.Appendf(command[:1], "SELECT '%s'", comment)
			case sql == "DO SLEEP(5)":
				cancel()
			case strings.HasPrefix(sql, "KILL "):
				kills.Add(1)
			}
			return command
		}).session()
		wantError(t, s.Exec(ctx, "DO SLEEP(5)"), "canceled")
		s.Close()
		cancel()
		wantEqual(t, "sessions ended through "+comment, kills.Load(), want)
	}
}
