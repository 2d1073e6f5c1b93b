package testserver

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/go-sql-driver/mysql"
)

// Flavour is a member of the MySQL family.
type Flavour int

// MariaDB comes from the system's packages, the others from conda-forge.
const (
	MariaDB Flavour = iota
	MySQL57
	MySQL9
	flavourCount
)

// String is also the name of the folder that scripts/install-servers fills.
func (f Flavour) String() string { return [...]string{"mariadb", "mysql-5.7", "mysql-9"}[f] }

// StartMySQL starts a server of the caller's own, who must stop it. It has
// local_infile on, utf8mb4, and time_zone SYSTEM, which is Asia/Shanghai.
func StartMySQL(flavour Flavour, opts Options) (*Server, error) {
	m := mysqlFamily{flavour: flavour}
	if flavour == MariaDB {
		m.server, m.installer = findProgram("mariadbd", "/usr/sbin"), findProgram("mariadb-install-db")
		m.shell = "mariadb"
		if m.server == "" || m.installer == "" {
			return nil, &missingError{"MariaDB", "run `make servers`, or put mariadbd and mariadb-install-db on the PATH"}
		}
		return start(m, opts)
	}
	bin := filepath.Join(toolCache(), flavour.String(), "bin")
	m.server, m.shell = filepath.Join(bin, "mysqld"), filepath.Join(bin, "mysql")
	if _, err := os.Stat(m.server); err != nil {
		return nil, &missingError{flavour.String(), "with micromamba on the PATH, `make servers` puts it in " + filepath.Dir(bin)}
	}
	if flavour == MySQL57 {
		opts.NoTLS = true // Go cannot shake hands with conda-forge's build
	}
	return start(m, opts)
}

type mysqlFamily struct {
	flavour                  Flavour
	server, installer, shell string
}

// account is the current user even if that is root, whose cache nobody else can read.
func (mysqlFamily) account() account { return account{} }

// storageArgs are the options that initialising and serving share.
func storageArgs(dataDir string) []string {
	args := []string{"--no-defaults", "--datadir=" + dataDir}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}
	return args
}

func (m mysqlFamily) quickArgs() []string {
	args := []string{"--innodb-buffer-pool-size=64M", "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--innodb-use-native-aio=0"}
	if m.flavour == MySQL9 {
		return append(args, "--innodb-flush-method=nosync", "--innodb-redo-log-capacity=32M", "--skip-log-bin")
	}
	return append(args, "--innodb-flush-method=nosync", "--innodb-log-file-size=16M")
}

func (m mysqlFamily) initCommand(_ *Server, dataDir string) []string {
	args := append(storageArgs(dataDir), m.quickArgs()...)
	if m.flavour == MariaDB {
		return append(append([]string{m.installer}, args...), "--skip-test-db", "--skip-name-resolve")
	}
	return append(append([]string{m.server}, args...), "--initialize-insecure", "--loose-auto-generate-certs=0")
}

func (m mysqlFamily) serveCommand(s *Server, opts Options) ([]string, error) {
	login := fmt.Sprintf("CREATE USER IF NOT EXISTS '%[1]s'@'%%' IDENTIFIED BY '%[2]s';\nGRANT ALL ON *.* TO '%[1]s'@'%%' WITH GRANT OPTION;\n", superuser, s.password)
	if err := s.writeFile("login.sql", []byte(login)); err != nil {
		return nil, err
	}
	args := append([]string{m.server}, storageArgs(s.path("data"))...)
	args = append(args,
		"--bind-address="+loopback, "--port="+strconv.Itoa(s.port), "--skip-name-resolve",
		"--socket=mysql.sock", // relative to the data folder, since a socket's path must be short
		"--pid-file="+s.path("mysql.pid"), "--init-file="+s.path("login.sql"), "--secure-file-priv="+s.dir,
		"--local-infile=1", "--character-set-server=utf8mb4", "--max-allowed-packet=64M",
		"--max-connections=300", "--max-connect-errors=1000000")
	if m.flavour == MySQL9 {
		args = append(args, "--mysqlx=0")
	}
	if m.flavour == MySQL57 {
		// conda-forge's build does not find the texts of its errors by itself.
		args = append(args, "--lc-messages-dir="+filepath.Join(filepath.Dir(m.server), "..", "share", "mysql"))
	}
	switch {
	case !opts.NoTLS:
		args = append(args, "--ssl-cert="+s.path(certificateFile), "--ssl-key="+s.path(keyFile))
	case m.flavour == MySQL9:
		args = append(args, "--tls-version=")
	default:
		args = append(args, "--skip-ssl")
	}
	if !opts.Stock {
		args = append(args, m.quickArgs()...)
	}
	return args, nil
}

func (mysqlFamily) stopSignal(kept bool) string {
	if kept {
		return "TERM"
	}
	return "KILL"
}

func (mysqlFamily) open(s *Server, database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", s.addr(), database
	config.User, config.Passwd = superuser, s.password
	config.MultiStatements = true
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (mysqlFamily) jdbcURL(s *Server, database string) string {
	return "jdbc:mysql://" + s.addr() + "/" + database
}

func (mysqlFamily) createIfMissing(ctx context.Context, admin *sql.DB, database string) error {
	_, err := admin.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS "+database)
	return err
}

// drop first ends the database's sessions, since one that a test left frozen holds locks.
func (m mysqlFamily) drop(ctx context.Context, admin *sql.DB, database string) error {
	sessions, err := m.textRows(ctx, admin, "SELECT id FROM information_schema.processlist WHERE db = '"+database+"'")
	if err != nil {
		return err
	}
	for _, session := range sessions {
		_, _ = admin.ExecContext(ctx, "KILL "+session[0]) // it may have ended since
	}
	_, err = admin.ExecContext(ctx, "DROP DATABASE IF EXISTS "+database)
	return err
}

func (m mysqlFamily) client(s *Server, database string) (args, env []string) {
	return []string{
		m.shell, "--no-defaults", "--default-character-set=utf8mb4", "--local-infile=1",
		"--host=" + loopback, "--port=" + strconv.Itoa(s.port), "--user=" + superuser, "--database=" + database,
	}, []string{"MYSQL_PWD=" + s.password}
}
