package icetable

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
)

// oldest has only what format 1 requires.
const oldest = `{"format-version": 1, "location": "file:/lake/t/", "last-updated-ms": 1, "last-column-id": 1,
	"schema": {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": false}]},
	"partition-spec": [{"name": "id", "transform": "identity", "source-id": 1}]}`

const novel = `{"format-version": 2, "table-uuid": "u", "location": "s3://b/t", "last-updated-ms": 9000000000000,
	"last-column-id": 7, "last-sequence-number": 4, "current-schema-id": 2, "default-spec-id": 1,
	"schemas": [{"type": "struct", "schema-id": 2, "novel":"in a schema",
		"fields": [{"id": 1, "name": "id", "type": "long", "required": false}]}],
	"partition-specs": [{"spec-id": 1, "fields": [], "novel":"in a spec"}],
	"current-snapshot-id": 9007199254740993,
	"snapshots": [{"snapshot-id": 9007199254740993, "timestamp-ms": 5, "novel":"in a snapshot"}],
	"refs": {"main": {"snapshot-id": 9007199254740993, "type": "branch", "novel":"in a ref"}},
	"statistics": [{"snapshot-id":9007199254740993,"statistics-path":"p"}], "novel":1e400}`

func applied(base *Table, change Change) *Table {
	text, _, err := nextMetadata(base, must(change.fitted(base)), time.Now())
	return must(parseTable("next", must(text, err)))
}

func noteColumn() iceberg.NestedField {
	return iceberg.NestedField{ID: 2, Name: "note", Type: iceberg.PrimitiveTypes.String}
}

func TestACommitKeepsWhatDrayDoesNotKnow(t *testing.T) {
	base := must(parseTable("base", []byte(novel)))
	s := snapshotOn(base, 2)
	s.TimestampMs = 1
	next := applied(base, Change{Snapshot: s, Schema: idSchema(noteColumn())})
	text := must(json.Marshal(next.document))
	for _, kept := range []string{
		`"in a schema"`, `"in a spec"`, `"in a snapshot"`, `"in a ref"`, `"novel":1e400`,
		`{"snapshot-id":9007199254740993,"statistics-path":"p"}`,
	} {
		if !bytes.Contains(text, []byte(kept)) {
			t.Errorf("%s is lost", kept)
		}
	}
	if next.LastSequenceNumber != 5 || next.LastColumnID != 7 || *next.Current().SchemaID != 3 {
		t.Errorf("wrong counters: %s", text)
	}
	if next.LastUpdatedMs < base.LastUpdatedMs || next.SnapshotLog[0].TimestampMs < base.LastUpdatedMs {
		t.Errorf("time goes back: %s", text)
	}
	back := applied(next, Change{Schema: idSchema()})
	if back.Schema().ID != 2 || len(back.Schemas()) != 2 {
		t.Errorf("an earlier schema has become %d of %d", back.Schema().ID, len(back.Schemas()))
	}
}

func TestTheOldestMetadataTakesACommit(t *testing.T) {
	base := must(readTable("base", bytes.NewReader(pack([]byte(oldest)))))
	next := applied(base, Change{Snapshot: snapshotOn(base, 2), Schema: idSchema(noteColumn())})
	spec := next.Spec()
	if next.Location != "file:/lake/t" || spec.Field(0).FieldID != 1000 || next.Current().SequenceNumber != 0 ||
		len(next.Schemas()) != 2 || !bytes.Contains(next.document["schema"], []byte("note")) {
		t.Errorf("got %s", must(json.Marshal(next.document)))
	}
}

func TestASnapshotThatWouldDamageTheTableIsRefused(t *testing.T) {
	base := must(parseTable("base", []byte(novel)))
	for fault, damage := range map[string]func(*Snapshot){
		"this id":         func(s *Snapshot) { s.ID = base.Current().ID },
		"its parent":      func(s *Snapshot) { s.Parent = nil },
		"sequence number": func(s *Snapshot) { s.SequenceNumber-- },
	} {
		s := snapshotOn(base, 2)
		damage(s)
		_, err := Change{Snapshot: s}.fitted(base)
		wantError(t, err, fault)
	}
	base.FormatVersion = 3
	_, err := Change{Snapshot: snapshotOn(base, 2)}.fitted(base)
	wantError(t, err, "format version 3")
}

func TestOldMetadataFilesGoAsThePropertiesSay(t *testing.T) {
	env := testEnv(t)
	c := localCatalog(t, env)
	folder := filepath.Join(env.Dir, "else where")
	table := must(c.Create(t.Context(), idSchema(), iceberg.NewPartitionSpec(), "", map[string]string{
		"write.metadata.path": "file:" + folder + "/", "write.metadata.previous-versions-max": "2",
		"write.metadata.delete-after-commit.enabled": "true",
	}))
	for id := range int64(5) {
		table = must(c.Commit(t.Context(), table, Change{Snapshot: snapshotOn(table, id)}))
	}
	var versions []string
	for _, file := range must(filepath.Glob(filepath.Join(folder, "*"))) {
		versions = append(versions, filepath.Base(file)[:5])
	}
	var log []loggedVersion
	must(0, table.document.get("metadata-log", &log))
	if strings.Join(versions, " ") != "00003 00004 00005" || len(log) != 2 || versionOf(log[0].File) != 3 {
		t.Errorf("the folder has %q, and the log %v", versions, log)
	}
}

func TestDamagedMetadataIsRefused(t *testing.T) {
	for fault, text := range map[string]string{
		"format-version is 4":    strings.Replace(novel, `"format-version": 2`, `"format-version": 4`, 1),
		"current schema, 3":      strings.Replace(novel, `"current-schema-id": 2`, `"current-schema-id": 3`, 1),
		"default partition spec": strings.Replace(novel, `"default-spec-id": 1`, `"default-spec-id": 0`, 1),
		"lacks the snapshot":     strings.Replace(novel, `"snapshots"`, `"other"`, 1),
		"unexpected end":         novel[:100],
	} {
		_, err := parseTable("the file", []byte(text))
		wantError(t, err, fault, "the file")
	}
}

// A commit to any metadata either fails, or makes its snapshot the current one.
func FuzzMetadata(f *testing.F) {
	f.Add([]byte(oldest))
	f.Add([]byte(novel))
	f.Add(pack([]byte(novel)))
	f.Fuzz(func(t *testing.T, text []byte) {
		base, err := readTable("base", bytes.NewReader(text))
		if err != nil {
			return
		}
		for range base.Ancestors(base.Current()) {
			continue
		}
		s := snapshotOn(base, 77)
		change, err := Change{Snapshot: s, Schema: idSchema(noteColumn())}.fitted(base)
		if err != nil {
			return
		}
		text, _, err = nextMetadata(base, change, time.Now())
		if err != nil {
			return
		}
		next, err := parseTable("next", text)
		if err == nil && (next.Current() == nil || next.Current().ID != 77) {
			t.Errorf("the snapshot is lost: %s", text)
		}
	})
}
