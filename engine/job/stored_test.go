package job

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
)

// The files are what format 1 keeps in a run's blobs. They must never change.
func TestStoredBlobsStayReadable(t *testing.T) {
	survives[Submission](t, "testdata/v1/submission.json")
	survives[Plan](t, "testdata/v1/plan.json")
}

func survives[T any](t *testing.T, path string) {
	var stored bytes.Buffer
	var value T
	text, _ := os.ReadFile(path)
	if json.Compact(&stored, text) != nil || json.Unmarshal(text, &value) != nil {
		t.Fatalf("%s cannot be read", path)
	}
	if again, _ := json.Marshal(value); !bytes.Equal(again, stored.Bytes()) {
		t.Errorf("%s comes back as %s", path, again)
	}
}
