package parquet

import (
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/compression"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

// FieldID numbers a column, and the members of its type.
type FieldID struct {
	ID      int
	Members []FieldID
}

// LakeLayout is a schema as Iceberg stores it: with field ids, and with times in microseconds.
type LakeLayout struct {
	Columns []hive.Column
	IDs     []FieldID
}

// LakeWriter fills one file of a [LakeLayout].
type LakeWriter struct {
	w   *writer
	out *counter
}

// NewFile starts a file. groupBytes may be zero.
func (l LakeLayout) NewFile(
	env *engine.Env, out io.Writer, codec compression.Codec, groupBytes int,
) (*LakeWriter, error) {
	root := &node{name: "table"}
	for i, column := range l.Columns {
		root.children = append(root.children, lakeNode(column, l.IDs[i]))
	}
	counted := &counter{Writer: out}
	w, err := Encoder{Codec: codec, WallClocks: true, GroupBytes: groupBytes}.start(env, root, counted)
	w.columns = l.Columns
	return &LakeWriter{w, counted}, err
}

// Write takes rows that a [hive.Fitter] has fitted to the layout's columns. It passes over any columns after those.
func (l *LakeWriter) Write(b *engine.Batch) error { return l.w.writeFitted(b) }

// Size is about how large the file would be if it were closed now.
func (l *LakeWriter) Size() int64 { return l.w.offset + int64(l.w.arena.Held) }

// Close writes the rest, and leaves the underlying writer open.
func (l *LakeWriter) Close() (Summary, error) {
	err := l.w.Close()
	return l.w.summary(l.out.size), err
}

func lakeNode(c hive.Column, id FieldID) *node {
	n := nodeOf(c)
	n.id = int32(id.ID)
	if c.Type.NotNull {
		n.repetition = format.Required
	}
	const int32Digits, int64Digits, uuidBytes = 9, 18, 16
	switch t := c.Type; t.Name {
	case "decimal":
		if t.Size <= int64Digits {
			n.physical = format.Int64
			n.length = 0
		}
		if t.Size <= int32Digits {
			n.physical = format.Int32
		}
	case "timestamp", hive.TimestampTZ:
		n.physical = format.Int64
		n.annotation = "TIMESTAMP_MICROS"
		n.zoneless = t.Name == "timestamp"
	case hive.TimeOfDay:
		n.physical = format.Int64
		n.annotation = "TIME_MICROS"
	case hive.UUID:
		n.physical = format.FixedLenByteArray
		n.annotation = "UUID"
		n.length = uuidBytes
	case hive.Fixed:
		n.physical = format.FixedLenByteArray
		n.length = t.Size
	}
	members := n.children
	if c.Type.Name == "array" || c.Type.Name == "map" {
		members = n.children[0].children
	}
	for i, member := range c.Type.Members {
		member.Name = members[i].name
		members[i] = lakeNode(member, id.Members[i])
	}
	return n
}

// logicalType is set where a column with an id cannot do with a converted type.
func (n *node) logicalType() (logical format.LogicalType) {
	micros := format.TimeUnit{Value: new(format.MicroSeconds)}
	switch {
	case n.id == 0:
	case n.annotation == "TIMESTAMP_MICROS":
		logical.Value = &format.TimestampType{IsAdjustedToUTC: !n.zoneless, Unit: micros}
	case n.annotation == "TIME_MICROS":
		logical.Value = &format.TimeType{Unit: micros}
	case n.annotation == "UUID":
		logical.Value = new(format.UUIDType)
	}
	return logical
}

// microsOf gives times of day as they are stored.
func (l *leafWriter) microsOf(nanos []int64) []int64 {
	micros := l.w.integers[:0]
	for _, v := range nanos {
		if v%1e3 != 0 && !l.warned {
			l.warnOfFractions()
		}
		micros = append(micros, v/1e3)
	}
	l.w.integers = micros
	return micros
}
