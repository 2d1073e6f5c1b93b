package icetable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/klauspost/compress/gzip"

	"github.com/dray-sync/dray/engine"
)

const (
	// WrittenFormat is the newest format that Dray writes, and newestFormat the newest that it reads.
	WrittenFormat = 2
	newestFormat  = 3
	// mostMetadataBytes bounds a metadata file, once it is unpacked.
	mostMetadataBytes = 256 << 20
	// noSnapshot is Java's current-snapshot-id of an empty table.
	noSnapshot = -1
)

// document is a JSON object whose members stay as they were written.
type document map[string]json.RawMessage

// metadata has the members that Dray reads.
type metadata struct {
	UUID               string                  `json:"table-uuid"`
	Location           string                  `json:"location"`
	LastSequenceNumber int64                   `json:"last-sequence-number"`
	LastUpdatedMs      int64                   `json:"last-updated-ms"`
	LastColumnID       int                     `json:"last-column-id"`
	Schemas            []*iceberg.Schema       `json:"schemas"`
	SchemaID           int                     `json:"current-schema-id"`
	Specs              []iceberg.PartitionSpec `json:"partition-specs"`
	SpecID             int                     `json:"default-spec-id"`
	Properties         map[string]string       `json:"properties"`
	CurrentID          *int64                  `json:"current-snapshot-id"`
	Snapshots          []Snapshot              `json:"snapshots"`
	SnapshotLog        []LogEntry              `json:"snapshot-log"`
	Refs               map[string]struct {
		SnapshotID int64 `json:"snapshot-id"`
	} `json:"refs"`
}

// readTable parses a metadata file, which may be packed with gzip.
func readTable(location string, file io.Reader) (*Table, error) {
	text, err := readBounded(file)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", location, err)
	}
	if bytes.HasPrefix(text, []byte{0x1f, 0x8b}) {
		text, err = unpack(text)
		if err != nil {
			return nil, engine.Permanent(fmt.Errorf("unpack %s: %w", location, err))
		}
	}
	return parseTable(location, text)
}

func unpack(packed []byte) ([]byte, error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return readBounded(unpacked)
}

func readBounded(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, mostMetadataBytes+1))
	if len(text) > mostMetadataBytes {
		return nil, engine.Permanent(fmt.Errorf("it has more than %d MiB: expire the table's old snapshots",
			mostMetadataBytes>>20))
	}
	return text, err
}

func parseTable(location string, text []byte) (*Table, error) {
	t := &Table{MetadataLocation: location}
	err := t.parse(text)
	if err != nil {
		return nil, engine.Permanent(fmt.Errorf("cannot use the table's metadata %s: %w", location, err))
	}
	return t, nil
}

func (t *Table) parse(text []byte) error {
	err := json.Unmarshal(text, &t.document)
	if err != nil {
		return err
	}
	err = t.document.get("format-version", &t.FormatVersion)
	if err != nil {
		return err
	}
	if t.FormatVersion < 1 || t.FormatVersion > newestFormat {
		return fmt.Errorf("its format-version is %d, and Dray reads 1 to %d", t.FormatVersion, newestFormat)
	}
	var m metadata
	err = json.Unmarshal(text, &m)
	if err == nil && t.FormatVersion == 1 {
		err = m.takeSingles(t.document)
	}
	if err != nil {
		return err
	}
	t.fill(m)
	return t.check()
}

// takeSingles reads the one schema and the one partition spec that format 1 may have in place of lists.
func (m *metadata) takeSingles(d document) error {
	if len(m.Schemas) == 0 {
		var schema *iceberg.Schema
		err := d.get("schema", &schema)
		if err != nil || schema == nil {
			return err
		}
		m.Schemas = []*iceberg.Schema{schema}
		m.SchemaID = schema.ID
	}
	if len(m.Specs) > 0 || d["partition-spec"] == nil {
		return nil
	}
	m.SpecID = 0
	return json.Unmarshal(fmt.Appendf(nil, `[{"spec-id":0,"fields":%s}]`, d["partition-spec"]), &m.Specs)
}

func (t *Table) fill(m metadata) {
	t.UUID = m.UUID
	t.Location = strings.TrimRight(m.Location, "/")
	t.LastSequenceNumber = m.LastSequenceNumber
	t.LastColumnID = m.LastColumnID
	t.LastUpdatedMs = m.LastUpdatedMs
	t.Properties = m.Properties
	t.Snapshots = m.Snapshots
	t.SnapshotLog = m.SnapshotLog
	t.schemas = m.Schemas
	t.schemaID = m.SchemaID
	t.specs = m.Specs
	t.specID = m.SpecID
	t.places = make(map[int64]int, len(m.Snapshots))
	for i, s := range m.Snapshots {
		t.places[s.ID] = i
	}
	t.refs = make(map[string]int64, len(m.Refs)+1)
	for name, ref := range m.Refs {
		t.refs[name] = ref.SnapshotID
	}
	// A writer from before branches moves only this one.
	if m.CurrentID != nil && *m.CurrentID != noSnapshot {
		t.refs[MainBranch] = *m.CurrentID
	}
}

func (t *Table) check() error {
	for _, schema := range t.schemas {
		if schema == nil {
			return errors.New("one of its schemas is null")
		}
	}
	_, hasSpec := t.SpecByID(t.specID)
	switch {
	case t.Location == "":
		return errors.New("it has no location")
	case t.Schema() == nil:
		return fmt.Errorf("it lacks its current schema, %d", t.schemaID)
	case !hasSpec:
		return fmt.Errorf("it lacks its default partition spec, %d", t.specID)
	}
	for name, id := range t.refs {
		if t.SnapshotByID(id) == nil {
			return fmt.Errorf("it lacks the snapshot %d, which %.80q names", id, name)
		}
	}
	return nil
}

// get leaves into as it is if the member is absent.
func (d document) get(member string, into any) error {
	if d[member] == nil {
		return nil
	}
	err := json.Unmarshal(d[member], into)
	if err != nil {
		return fmt.Errorf("%s: %w", member, err)
	}
	return nil
}
