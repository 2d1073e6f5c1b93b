package icetable

import (
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
)

// MainBranch is the branch that readers see, and that a commit moves.
const MainBranch = "main"

// Table is one version of a table's metadata, of format 1, 2 or 3. It must not be changed.
type Table struct {
	FormatVersion int
	UUID          string
	// Location has no slash at its end.
	Location         string
	MetadataLocation string

	LastSequenceNumber int64
	LastColumnID       int
	LastUpdatedMs      int64

	Properties map[string]string
	Snapshots  []Snapshot
	// SnapshotLog says since when each snapshot was the head of main, oldest first.
	SnapshotLog []LogEntry

	schemas  []*iceberg.Schema
	schemaID int
	specs    []iceberg.PartitionSpec
	specID   int
	refs     map[string]int64
	// places has each snapshot's index.
	places map[int64]int
	// document is the metadata as it was read, so that a commit keeps what Dray does not know.
	document document
}

// Snapshot is the state of a table's rows after one commit.
type Snapshot struct {
	ID             int64             `json:"snapshot-id"`
	Parent         *int64            `json:"parent-snapshot-id,omitempty"`
	SequenceNumber int64             `json:"sequence-number,omitempty"`
	TimestampMs    int64             `json:"timestamp-ms"`
	ManifestList   string            `json:"manifest-list,omitempty"`
	Summary        map[string]string `json:"summary,omitempty"`
	// SchemaID is set by a commit.
	SchemaID *int `json:"schema-id,omitempty"`
	// KeyID is set if the manifest list is encrypted.
	KeyID string `json:"key-id,omitempty"`
}

// LogEntry is a change of the head of main.
type LogEntry struct {
	SnapshotID  int64 `json:"snapshot-id"`
	TimestampMs int64 `json:"timestamp-ms"`
}

// Schema is the current schema.
func (t *Table) Schema() *iceberg.Schema { return t.SchemaByID(t.schemaID) }

// Schemas are all that the table keeps, oldest first.
func (t *Table) Schemas() []*iceberg.Schema { return t.schemas }

// SchemaByID returns nil if there is none.
func (t *Table) SchemaByID(id int) *iceberg.Schema {
	at := slices.IndexFunc(t.schemas, func(s *iceberg.Schema) bool { return s.ID == id })
	if at < 0 {
		return nil
	}
	return t.schemas[at]
}

// SchemaIDFor is the id that a commit gives a schema: that of an equal one, or else a new one.
func (t *Table) SchemaIDFor(schema *iceberg.Schema) int {
	wanted := fieldsText(schema)
	next := 0
	for _, known := range t.schemas {
		if fieldsText(known) == wanted {
			return known.ID
		}
		next = max(next, known.ID+1)
	}
	return next
}

// fieldsText has all that tells schemas apart, comments and defaults too.
func fieldsText(schema *iceberg.Schema) string {
	text, _ := json.Marshal(withID(schema, 0)) // One that does not encode fails its commit.
	return string(text)
}

func withID(schema *iceberg.Schema, id int) *iceberg.Schema {
	return iceberg.NewSchemaWithIdentifiers(id, schema.IdentifierFieldIDs, schema.Fields()...)
}

// Spec is the partition spec for new files.
func (t *Table) Spec() iceberg.PartitionSpec {
	spec, _ := t.SpecByID(t.specID) // Parsing has checked it.
	return spec
}

// Specs are all the partition specs that the table's files may have.
func (t *Table) Specs() []iceberg.PartitionSpec { return t.specs }

// SpecByID finds the partition spec of a manifest.
func (t *Table) SpecByID(id int) (iceberg.PartitionSpec, bool) {
	for _, spec := range t.specs {
		if spec.ID() == id {
			return spec, true
		}
	}
	return iceberg.PartitionSpec{}, false
}

// Current is the head of main, or nil if the table has never had rows.
func (t *Table) Current() *Snapshot { return t.Ref(MainBranch) }

// Ref is the snapshot of a branch or a tag, or nil.
func (t *Table) Ref(name string) *Snapshot {
	id, known := t.refs[name]
	if !known {
		return nil
	}
	return t.SnapshotByID(id)
}

// SnapshotByID returns nil if there is none, as after it has expired.
func (t *Table) SnapshotByID(id int64) *Snapshot {
	at, known := t.places[id]
	if !known {
		return nil
	}
	return &t.Snapshots[at]
}

// Ancestors yields a snapshot and then its parents, as far as they are kept.
func (t *Table) Ancestors(of *Snapshot) iter.Seq[*Snapshot] {
	return func(yield func(*Snapshot) bool) {
		s := of
		// The count ends a circle in damaged metadata.
		for range len(t.Snapshots) + 1 {
			if s == nil || !yield(s) || s.Parent == nil {
				return
			}
			s = t.SnapshotByID(*s.Parent)
		}
	}
}

// MetadataFolder is where new metadata files, manifests and manifest lists go.
func (t *Table) MetadataFolder() string {
	folder := t.Properties["write.metadata.path"]
	if folder == "" {
		return t.Location + "/metadata"
	}
	return strings.TrimRight(folder, "/")
}

func (t *Table) number(property string, absent int) int {
	n, err := strconv.Atoi(t.Properties[property])
	if err != nil {
		return absent
	}
	return n
}

func (t *Table) flag(property string) bool { return strings.EqualFold(t.Properties[property], "true") }
