package sqlserver

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"database/sql/driver"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqldriver"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

func TestTheDriverReadsEachFormOfURL(t *testing.T) {
	for url, want := range map[string]string{
		"jdbc:sqlserver://db:1444;DatabaseName=shop":                                `u p@/;%# db  1444 shop false true`,
		`jdbc:sqlserver://db\inst;databaseName=a b;user=sa;password={x;}}y};`:       `sa x;}y db inst 0 a b false true`,
		"jdbc:sqlserver://;serverName=db;portNumber=1;encrypt=true":                 `u p@/;%# db  1  true false`,
		"jdbc:jtds:sqlserver://db:2/shop;ENCRYPT=true;trustServerCertificate=true;": `u p@/;%# db  2 shop true true`,
	} {
		a, err := parseAddress(&engine.Env{}, sqlconn.Login{URL: url, User: "u", Password: "p@/;%#"})
		if err != nil {
			t.Fatal(url, err)
		}
		c, err := msdsn.Parse(a.dsn)
		if err != nil {
			t.Fatal(url, err)
		}
		if got := fmt.Sprintf("%s %s %s %s %d %s %t %t", c.User, c.Password, c.Host, c.Instance, c.Port, c.Database, c.Encryption == msdsn.EncryptionRequired, c.TLSConfig.InsecureSkipVerify); got != want {
			t.Errorf("%s: got %q", url, got)
		}
	}
}

func TestTypesAndErrors(t *testing.T) {
	for name, want := range map[string]engine.Kind{
		"tinyint": engine.Int64, "money": engine.Decimal, "decimal(9,2)": engine.Decimal, "timestamp": engine.Bytes, "datetime2(7)": engine.Timestamp,
		"datetimeoffset": engine.Instant, "time(3)": engine.Time, "xml": engine.Text, "bit": engine.Bool,
	} {
		if got := field(sqldriver.ColumnType{Type: name}).Kind; got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	if got := spellGUID(field(sqldriver.ColumnType{Type: "uniqueidentifier"}), []byte("\x04\x03\x02\x01\x06\x05\x08\x07\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10")); got != "01020304-0506-0708-090A-0B0C0D0E0F10" {
		t.Errorf("got %v", got)
	}
	if judge(mssql.Error{Number: 3621, All: []mssql.Error{{Number: 2627}}}) != sqldriver.BadData || judge(mssql.Error{Number: 208, Class: 16}) != sqldriver.Lasting {
		t.Error("a duplicate key or a missing table is misjudged")
	}
}

func TestSQL(t *testing.T) {
	l, err := (&Session{}).newLoader("dbo.t", []column{
		{Field: engine.Field{Name: "Id", Kind: engine.Int64, Native: "int"}, identity: true},
		{Field: engine.Field{Name: "a]b", Native: "varchar"}, bytes: 9, collation: "Chinese_PRC_CI_AS"},
	}, []string{"id", "[a]]b]"}, []string{"ID"})
	if err != nil {
		t.Fatal(err)
	}
	for got, want := range map[string]string{
		l.stageSQL(): "IF OBJECT_ID('tempdb..#dray') IS NULL CREATE TABLE #dray (c0 bigint NULL, c1 nvarchar(4000) COLLATE Chinese_PRC_CI_AS NULL) ELSE TRUNCATE TABLE #dray",
		l.lossSQL():  "SELECT MAX(CASE WHEN CONVERT(nvarchar(max), CONVERT(varchar(max), c1)) <> c1 COLLATE Latin1_General_BIN2 THEN 2 ELSE 0 END) FROM #dray",
		l.moveSQL(): "MERGE INTO dbo.t WITH (HOLDLOCK) t USING #dray s ON (t.[Id] = s.c0) WHEN MATCHED THEN UPDATE SET [a]]b] = s.c1" +
			" WHEN NOT MATCHED THEN INSERT ([Id], [a]]b]) VALUES (s.c0, s.c1);",
		l.table().InsertHead: "SET IDENTITY_INSERT dbo.t ON; INSERT INTO dbo.t ([Id], [a]]b])",
	} {
		if strings.ReplaceAll(got, l.stage, "#dray") != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBoundsAreSortedAsTheyAreCompared(t *testing.T) {
	for native, want := range map[string]string{"varchar": "CAST((k) AS nvarchar(4000))", "char": "CAST((k) AS nvarchar(4000))", "nvarchar": "(k)"} {
		if key, ok := (&Session{}).SplitKey("(k)", engine.Field{Native: native}); !ok || key.Sampled != want {
			t.Errorf("a %s is sampled as %s", native, key.Sampled)
		}
	}
}

func TestWhatTheServerWouldBendIsFound(t *testing.T) {
	finds := func(checks []sqlwrite.Check, kind engine.Kind, value string) bool {
		values := &engine.Column{Kind: kind}
		if _, err := (engine.Formats{}).Parser(kind)(values, []byte(value)); err != nil {
			t.Fatal(err)
		}
		return slices.ContainsFunc(checks, func(check sqlwrite.Check) bool { return check(values, 0) != "" })
	}
	three := column{Field: field(sqldriver.ColumnType{Type: "nvarchar(3)"}), bytes: 6}.checked()
	if finds(three.Refuse, three.Kind, "中文 ") || !finds(three.Refuse, three.Kind, "abc ") {
		t.Error("nvarchar(3) is not held to three characters")
	}
	minutes := column{Field: field(sqldriver.ColumnType{Type: "smalldatetime"})}.checked()
	if finds(minutes.Warn, minutes.Kind, "1960-01-02 03:04:00") || !finds(minutes.Warn, minutes.Kind, "2024-01-02 03:04:30") {
		t.Error("smalldatetime is not held to whole minutes")
	}
}

func TestOldTLSCanBeAllowed(t *testing.T) {
	for option, want := range map[string]uint16{"": 0, "tlsmin=1.0": tls.VersionTLS10, "sslProtocol=TLSv1.1": tls.VersionTLS11} {
		a, err := parseAddress(&engine.Env{}, sqlconn.Login{URL: "jdbc:sqlserver://db;" + option})
		if err != nil {
			t.Fatal(err)
		}
		c, err := msdsn.Parse(a.dsn)
		if err != nil || c.TLSConfig.MinVersion != want {
			t.Errorf("%s: got %+v, %v", option, c.TLSConfig, err)
		}
	}
}

func TestACertificateMayHaveANegativeSerialNumber(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(0x7a7b7c7d)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	c, err := x509.ParseCertificate(bytes.Replace(der, []byte("\x7a\x7b\x7c\x7d"), []byte("\x8a\x7b\x7c\x7d"), 1))
	if err != nil || c.SerialNumber.Sign() >= 0 {
		t.Errorf("got %v", err)
	}
}

// recorder is a driver's connection that only notes statements.
type recorder struct {
	driver.Conn
	statements []string
}

func (r *recorder) ExecContext(_ context.Context, sql string, _ []driver.NamedValue) (driver.Result, error) {
	r.statements = append(r.statements, sql)
	return driver.ResultNoRows, nil
}

func TestASessionWritesSeveralTables(t *testing.T) {
	sent := &recorder{}
	s := &Session{Conn: sqldriver.Conn{Driver: sent}}
	loaderOf := func(table string, kind engine.Kind) *loader {
		l, err := s.newLoader(table, []column{{Field: engine.Field{Name: "id", Kind: kind}, identity: true}}, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		return l
	}
	a, b := loaderOf("a", engine.Int64), loaderOf("b", engine.Decimal)
	if a.stage == b.stage {
		t.Errorf("columns of two types wait in %s", a.stage)
	}
	for _, l := range []*loader{a, a, b} {
		if err := l.allowIdentities(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{"SET IDENTITY_INSERT a ON", "SET IDENTITY_INSERT a OFF", "SET IDENTITY_INSERT b ON"}
	if !slices.Equal(sent.statements, want) {
		t.Errorf("got %q", sent.statements)
	}
}
