package messages

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// The files hold records as format 1 stores them, with every field set. They
// must never change: a field that is renamed or dropped fails here.
func TestStoredRecordsStayReadable(t *testing.T) {
	survives[Run](t, "testdata/v1/run.json")
	survives[Task](t, "testdata/v1/task.json")
	survives[Call](t, "testdata/v1/call.json")
	survives[Run](t, "testdata/v1/resumed-run.json")
	survives[Ticket](t, "testdata/v1/ticket.json")
	survives[LogLine](t, "testdata/v1/log-line.json")
	survives[Caps](t, "testdata/v1/caps.json")
	survives[Usage](t, "testdata/v1/usage.json")
	survives[StoredJob](t, "testdata/v1/stored-job.json")
	survives[Attempt](t, "testdata/v1/attempt.json")
	survives[string](t, "testdata/v1/shelf.json")
}

func survives[T any](t *testing.T, path string) {
	t.Helper()
	var stored bytes.Buffer
	check(t, json.Compact(&stored, must[[]byte](t)(os.ReadFile(path))))
	record := must[T](t)(decode[T](stored.Bytes()))
	if again := must[[]byte](t)(encode(record)); !bytes.Equal(again, stored.Bytes()) {
		t.Errorf("%s comes back as %s", path, again)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	if _, err := decode[Run]([]byte(`{"v": 2, "body": {"id": 7}}`)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
