package testserver

import (
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

var servers = NewPool()

func TestMain(m *testing.M) {
	defer servers.Close()
	m.Run()
}

func wantRows(t *testing.T, db *Database, query string, want ...[]string) {
	t.Helper()
	if got := db.Rows(t, query); !reflect.DeepEqual(got, want) {
		t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

func TestPostgresRowsAreTheServersText(t *testing.T) {
	wantRows(t, servers.Postgres(t),
		`SELECT true, 1.50, NULL, '', '汉字', '\xff'::bytea, '2024-01-01 00:00Z'::timestamptz`,
		[]string{"t", "1.50", "NULL", "", "汉字", `\xff`, "2024-01-01 08:00:00+08"})
}

func TestPostgresHandleScansAndRollsBack(t *testing.T) {
	db := servers.Postgres(t)
	db.Exec(t, "CREATE TABLE t (n int, ok bool, raw bytea, day date, gap text)")
	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	tx, err := db.DB.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	if err != nil {
		t.Fatal(err)
	}
	type row struct {
		n   int
		ok  bool
		raw []byte
		day time.Time
		gap sql.NullString
	}
	got, want := row{}, row{n: 7, ok: true, raw: []byte{0, 255}, day: day}
	err = tx.QueryRow("INSERT INTO t VALUES ($1, $2, $3, $4, $5) RETURNING *", want.n, want.ok, want.raw, want.day, nil).
		Scan(&got.n, &got.ok, &got.raw, &got.day, &got.gap)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if err := tx.Rollback(); err != nil {
		t.Fatal(err)
	}
	wantRows(t, db, "SELECT count(*) FROM t", []string{"0"})
}

func TestPostgresChecksPasswordsOverVerifiedTLS(t *testing.T) {
	db := servers.Postgres(t)
	login := func(password string) error {
		conn, err := pgconn.Connect(t.Context(), fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=verify-full&sslrootcert=%s",
			db.User, password, db.Addr(), db.Name, db.CAFile))
		if err != nil {
			return err
		}
		return conn.Close(t.Context())
	}
	if err := login(db.Password); err != nil {
		t.Errorf("right password: %v", err)
	}
	if err := login("wrong"); err == nil || !strings.Contains(err.Error(), "28P01") {
		t.Errorf("wrong password: got %v, want a refusal", err)
	}
}

func TestMySQLRowsMatchItsOwnClient(t *testing.T) {
	servers.EachMySQL(t, func(t *testing.T, db *Database) {
		db.Exec(t, "CREATE TABLE t (s text, n int, u bigint unsigned, f float, fixed double(8,3), at datetime(3))",
			"INSERT INTO t VALUES ('汉😀', NULL, 18446744073709551615, 1.1, 1.5, '2024-01-01 01:02:03.4')")
		const query = "SELECT t.*, 0e0, 1e14, 1e15, -1.5e300, 1e-7, 1e-15, 1e-16, 1234567890123456.7e0 FROM t"
		text, err := db.Client(t.Context(), "--batch", "--skip-column-names", "-e", query).Output()
		if err != nil {
			t.Fatal(err)
		}
		wantRows(t, db, query, strings.Split(strings.TrimSpace(string(text)), "\t"))
	})
}

func TestMySQLSettings(t *testing.T) {
	servers.EachMySQL(t, func(t *testing.T, db *Database) {
		wantRows(t, db, "SELECT @@local_infile, @@character_set_database, @@time_zone, from_unixtime(0)",
			[]string{"1", "utf8mb4", "SYSTEM", "1970-01-01 08:00:00"})
	})
}

func TestMySQLChecksPasswordsOverVerifiedTLS(t *testing.T) {
	servers.EachMySQL(t, func(t *testing.T, db *Database) {
		var verified *tls.Config
		if !strings.HasSuffix(t.Name(), MySQL57.String()) {
			authority, err := os.ReadFile(db.CAFile)
			if err != nil {
				t.Fatal(err)
			}
			verified = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: db.Host}
			verified.RootCAs.AppendCertsFromPEM(authority)
		}
		login := func(password string) error {
			config := mysql.NewConfig()
			config.Net, config.Addr, config.User, config.Passwd = "tcp", db.Addr(), db.User, password
			config.TLS = verified
			connector, err := mysql.NewConnector(config)
			if err != nil {
				return err
			}
			handle := sql.OpenDB(connector)
			defer handle.Close()
			return handle.PingContext(t.Context())
		}
		if err := login(db.Password); err != nil {
			t.Errorf("right password: %v", err)
		}
		if err := login("wrong"); err == nil || !strings.Contains(err.Error(), "1045") {
			t.Errorf("wrong password: got %v, want a refusal", err)
		}
	})
}

func TestDatabaseIsDroppedDespiteAnOpenTransaction(t *testing.T) {
	for name, newDatabase := range map[string]func(testing.TB) *Database{
		"postgres": servers.Postgres,
		"mariadb":  func(t testing.TB) *Database { return servers.MySQL(t, MariaDB) },
	} {
		t.Run(name, func(outer *testing.T) {
			list := map[string]string{"postgres": "SELECT datname FROM pg_database", "mariadb": "SHOW DATABASES"}[name]
			observer := newDatabase(outer)
			before := observer.Rows(outer, list)
			outer.Run("leaves a lock", func(t *testing.T) {
				db := newDatabase(t)
				db.Exec(t, "CREATE TABLE t (id int)")
				tx, err := db.DB.BeginTx(outer.Context(), nil)
				if err != nil {
					t.Fatal(err)
				}
				if _, err := tx.Exec("INSERT INTO t VALUES (1)"); err != nil {
					t.Fatal(err)
				}
			})
			wantRows(outer, observer, list, before...)
		})
	}
}

func TestPrivateServerTakesOptions(t *testing.T) {
	db := servers.PrivateMySQL(t, MariaDB, Options{Args: []string{"--local-infile=0"}, Env: []string{"TZ=UTC"}, NoTLS: true})
	wantRows(t, db, "SELECT @@local_infile, from_unixtime(0), @@have_ssl", []string{"0", "1970-01-01 00:00:00", "DISABLED"})
}
