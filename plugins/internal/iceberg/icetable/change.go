package icetable

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/dray-sync/dray/engine"
)

// Change is what one commit does to a table.
type Change struct {
	// Schema, if set, is added and made current. Its id becomes [Table.SchemaIDFor].
	Schema *iceberg.Schema
	// Snapshot, if set, is added and made the head of main.
	Snapshot *Snapshot
}

// fitted gives the schema and the snapshot their schema id, and refuses what would damage the table.
func (c Change) fitted(base *Table) (Change, error) {
	schemaID := base.schemaID
	if c.Schema != nil {
		schemaID = base.SchemaIDFor(c.Schema)
		c.Schema = withID(c.Schema, schemaID)
	}
	if c.Snapshot == nil {
		return c, nil
	}
	s := *c.Snapshot
	s.SchemaID = &schemaID
	c.Snapshot = &s
	var fault string
	switch head := base.Current(); {
	case base.SnapshotByID(s.ID) != nil:
		fault = "the table has one with this id"
	case head != nil && (s.Parent == nil || *s.Parent != head.ID):
		fault = "its parent is not the head of main"
	case base.FormatVersion == 1:
		s.SequenceNumber = 0
	case s.SequenceNumber <= base.LastSequenceNumber:
		fault = "its sequence number is not past the table's last"
	case base.FormatVersion > WrittenFormat:
		fault = fmt.Sprintf("Dray does not write format version %d", base.FormatVersion)
	}
	if fault != "" {
		return c, engine.Permanent(fmt.Errorf("cannot commit the snapshot %d: %s", s.ID, fault))
	}
	return c, nil
}

// edit is the next version of a document. It keeps the errors of its steps for the end.
type edit struct {
	document
	err error
}

func (e *edit) note(err error) { e.err = errors.Join(e.err, err) }

func (e *edit) set(member string, value any) {
	text, err := json.Marshal(value)
	e.note(err)
	e.document[member] = text
}

func (e *edit) add(list string, value any) {
	var items []json.RawMessage
	e.note(e.get(list, &items))
	text, err := json.Marshal(value)
	e.note(err)
	e.set(list, append(items, text))
}

func (e *edit) text() ([]byte, error) {
	text, err := json.Marshal(e.document)
	e.note(err)
	if e.err != nil {
		return nil, engine.Permanent(fmt.Errorf("write the table's metadata: %w", e.err))
	}
	return text, nil
}

// newMetadata is the first version of a table.
func newMetadata(d draft, now time.Time) ([]byte, error) {
	e := edit{document: document{}}
	e.set("format-version", d.format)
	e.set("table-uuid", uuid.NewString())
	e.set("location", d.location)
	e.set("last-updated-ms", now.UnixMilli())
	e.set("last-column-id", d.schema.HighestFieldID())
	e.set("schemas", []*iceberg.Schema{withID(d.schema, 0)})
	e.set("current-schema-id", 0)
	e.set("partition-specs", []iceberg.PartitionSpec{d.spec})
	e.set("default-spec-id", d.spec.ID())
	e.set("last-partition-id", d.spec.LastAssignedFieldID())
	e.set("sort-orders", json.RawMessage(`[{"order-id":0,"fields":[]}]`))
	e.set("default-sort-order-id", 0)
	e.set("properties", d.properties)
	e.set("refs", document{})
	for _, list := range []string{"snapshots", "snapshot-log", "metadata-log"} {
		e.set(list, []document{})
	}
	e.set("current-snapshot-id", noSnapshot)
	if d.format >= 2 {
		e.set("last-sequence-number", 0)
	} else {
		var spec []document
		e.note(e.get("partition-specs", &spec))
		e.set("schema", withID(d.schema, 0))
		e.set("partition-spec", spec[0]["fields"])
	}
	return e.text()
}

// nextMetadata applies a fitted change. dropped are the metadata files that have left the log.
func nextMetadata(base *Table, c Change, now time.Time) (text []byte, dropped []string, err error) {
	e := edit{document: maps.Clone(base.document)}
	// Java refuses logs that go back in time, and clocks differ.
	updated := max(now.UnixMilli(), base.LastUpdatedMs)
	if base.UUID == "" {
		e.set("table-uuid", uuid.NewString())
	}
	if c.Schema != nil {
		e.setSchema(base, c.Schema)
	}
	if c.Snapshot != nil {
		since := max(c.Snapshot.TimestampMs, base.LastUpdatedMs)
		updated = max(updated, since)
		e.addSnapshot(base, c.Snapshot, since)
	}
	e.set("last-updated-ms", updated)
	dropped = e.logVersion(base, max(base.number("write.metadata.previous-versions-max", 100), 1))
	text, err = e.text()
	return text, dropped, err
}

func (e *edit) setSchema(base *Table, schema *iceberg.Schema) {
	if base.FormatVersion == 1 {
		var listed []json.RawMessage
		e.note(e.get("schemas", &listed))
		if len(listed) == 0 {
			e.set("schemas", base.schemas)
		}
		e.set("schema", schema)
	}
	if base.SchemaByID(schema.ID) == nil {
		e.add("schemas", schema)
	}
	e.set("current-schema-id", schema.ID)
	e.set("last-column-id", max(base.LastColumnID, schema.HighestFieldID()))
}

func (e *edit) addSnapshot(base *Table, s *Snapshot, since int64) {
	e.add("snapshots", s)
	e.add("snapshot-log", LogEntry{SnapshotID: s.ID, TimestampMs: since})
	e.set("current-snapshot-id", s.ID)
	if base.FormatVersion >= 2 {
		e.set("last-sequence-number", s.SequenceNumber)
	}
	var known map[string]document
	e.note(e.get("refs", &known))
	refs := map[string]document{}
	maps.Copy(refs, known)
	refs[MainBranch] = base.mainAt(s.ID)
	e.set("refs", refs)
}

// mainAt is the branch main at another snapshot, with the retention that it has.
func (t *Table) mainAt(id int64) document {
	var refs map[string]document
	_ = t.document.get("refs", &refs) // Parsing has checked it.
	main := edit{document: document{}}
	maps.Copy(main.document, refs[MainBranch])
	main.set("snapshot-id", id)
	main.set("type", "branch")
	return main.document
}

type loggedVersion struct {
	File        string `json:"metadata-file"`
	TimestampMs int64  `json:"timestamp-ms"`
}

func (e *edit) logVersion(base *Table, most int) (dropped []string) {
	e.add("metadata-log", loggedVersion{File: base.MetadataLocation, TimestampMs: base.LastUpdatedMs})
	var log []json.RawMessage
	e.note(e.get("metadata-log", &log))
	excess := max(len(log)-most, 0)
	for _, entry := range log[:excess] {
		var version loggedVersion
		e.note(json.Unmarshal(entry, &version))
		dropped = append(dropped, version.File)
	}
	e.set("metadata-log", log[excess:])
	return dropped
}
