package suggest

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"mysqlreader", "postgresqlreader", "truncate", "append", "id"}
	for word, want := range map[string]string{
		"mysqlraeder": "mysqlreader", "postgresreader": "postgresqlreader", "TRUNCATE": "truncate",
		"apend": "append", "ID": "id", "x": "", "kafka": "", "": "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
