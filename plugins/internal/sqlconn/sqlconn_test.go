package sqlconn

import (
	"slices"
	"strings"
	"testing"
)

func TestExpandTables(t *testing.T) {
	for entry, want := range map[string]string{
		"a, b,": "a b", "db.t_[0-2]_x": "db.t_0_x db.t_1_x db.t_2_x", "t[08-10]": "t08 t09 t10", "t[10-9]": "t9 t10", "`a,b`": "`a,b`",
	} {
		if got, err := ExpandTables([]string{entry}); err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s gives %q, %v", entry, got, err)
		}
	}
	for entry, want := range map[string]string{"t[0-99999999999999999999]": "limit", "t[0-100000]": "limit", "t[0-1][0-1]": "one range", " ": "no table"} {
		if _, err := ExpandTables([]string{entry}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", entry, err)
		}
	}
}

func TestRedactShowsNoLogin(t *testing.T) {
	for raw, want := range map[string]string{
		"jdbc:mysql://u:secret@h:1,[::1]/db?password=secret&useSSL=false": "jdbc:mysql://h:1,[::1]/db",
		"JDBC:PostgreSQL:///db":          "jdbc:postgresql://localhost/db",
		"jdbc:mysql://h/db;password=sec": "the JDBC URL",
	} {
		if got := Redact(raw); got != want {
			t.Errorf("%s gives %s", raw, got)
		}
	}
}

func FuzzURL(f *testing.F) {
	f.Add("jdbc:mysql:loadbalance://u:p%40@a:1,b/db?x=1&&y")
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := ParseURL(raw)
		if err != nil {
			return
		}
		again, err := ParseURL(Redact(raw))
		if err == nil && (again.Password != "" || again.Database != u.Database) {
			t.Fatalf("%q is shown as %q", raw, Redact(raw))
		}
	})
}
