package icewrite

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

const (
	secondsPerHour = 3600
	secondsPerDay  = 24 * secondsPerHour
	// maxFolderValue keeps a folder's name within what file systems allow. The value itself is in the manifest.
	maxFolderValue = 40
)

// partitioner finds the partition of fitted rows. It gives it as a key, in which each field is a 0 for NULL, or else
// one more than the length of its value and then that value in Iceberg's binary form.
type partitioner struct {
	fields []partitionField
	value  []byte
}

type partitionField struct {
	iceberg.PartitionField
	// place is that of the source column, or -1 if the field is always NULL.
	place          int
	source, result iceberg.Type
}

func newPartitioner(p *plan) (*partitioner, error) {
	var own partitioner
	results := p.Spec.PartitionType(p.Schema).FieldList
	named := map[string]bool{}
	for i, f := range p.Spec.Fields() {
		field := partitionField{PartitionField: f, place: slices.Index(p.Fields, f.SourceID()), result: results[i].Type}
		field.source, _ = p.Schema.FindTypeByID(f.SourceID())
		isColumn := slices.ContainsFunc(p.Schema.Fields(), func(c iceberg.NestedField) bool {
			return c.ID == f.SourceID()
		})
		_, isUnknown := f.Transform.(iceberg.UnknownTransform)
		switch {
		case f.Transform.Equals(iceberg.VoidTransform{}):
			field.place = -1
		case !isColumn || isUnknown:
			return nil, engine.BadKey("table", "its partition field %s is of a nested field or by an unknown "+
				"transform, which Dray cannot write: partition it by a column", f.Name)
		}
		// The library gives their Avro types one name, and then cannot write a manifest.
		kind, _, _ := strings.Cut(field.result.String(), "(")
		if named[kind] {
			return nil, engine.BadKey("table", "two of its partition fields are of type %s, which Dray cannot write: "+
				"keep one, or use bucket", kind)
		}
		named[kind] = kind == "decimal" || kind == "uuid" || strings.HasPrefix(kind, "fixed")
		own.fields = append(own.fields, field)
	}
	return &own, nil
}

func (p *partitioner) appendKey(key []byte, b *engine.Batch, row int) ([]byte, error) {
	for i := range p.fields {
		f := &p.fields[i]
		if f.place < 0 || b.Columns[f.place].IsNull(row) {
			key = append(key, 0)
			continue
		}
		var err error
		p.value, err = f.appendValue(p.value[:0], &b.Columns[f.place], row)
		if err != nil {
			return nil, engine.Permanent(fmt.Errorf("partition field %s: %w", f.Name, err))
		}
		key = appendKeyPart(key, p.value)
	}
	return key, nil
}

func appendKeyPart(key, value []byte) []byte {
	return append(binary.AppendUvarint(key, uint64(len(value))+1), value...)
}

// appendValue does the transforms of times by itself, since the library's allocate for each row.
func (f *partitionField) appendValue(dst []byte, c *engine.Column, row int) ([]byte, error) {
	switch f.Transform.(type) {
	case iceberg.IdentityTransform:
		return appendBinary(dst, f.source, c, row), nil
	case iceberg.HourTransform:
		return appendInt32(dst, floorDivide(c.Ints[row], secondsPerHour)), nil
	case iceberg.DayTransform:
		return appendInt32(dst, dayOf(c, row)), nil
	case iceberg.MonthTransform:
		return appendInt32(dst, monthOf(c, row)), nil
	case iceberg.YearTransform:
		return appendInt32(dst, floorDivide(monthOf(c, row), 12)), nil
	}
	literal, err := iceberg.LiteralFromBytes(f.source, appendBinary(dst, f.source, c, row))
	if err != nil {
		return nil, err
	}
	result := f.Transform.Apply(iceberg.Optional[iceberg.Literal]{Val: literal, Valid: true})
	if !result.Valid {
		return nil, fmt.Errorf("%s cannot take a %s", f.Transform, f.source)
	}
	return result.Val.MarshalBinary()
}

func appendInt32(dst []byte, n int64) []byte { return binary.LittleEndian.AppendUint32(dst, uint32(n)) }

func floorDivide(n, by int64) int64 {
	if n < 0 {
		n -= by - 1
	}
	return n / by
}

func dayOf(c *engine.Column, row int) int64 {
	if c.Kind == engine.Date {
		return c.Ints[row]
	}
	return floorDivide(c.Ints[row], secondsPerDay)
}

// monthOf counts from January 1970.
func monthOf(c *engine.Column, row int) int64 {
	year, month, _ := time.Unix(dayOf(c, row)*secondsPerDay, 0).UTC().Date()
	return int64(year-1970)*12 + int64(month-time.January)
}

// stored gives a whole number, a date or a time in Iceberg's units.
func stored(c *engine.Column, row int) int64 {
	switch c.Kind {
	case engine.Time:
		return c.Ints[row] / 1e3
	case engine.Timestamp, engine.Instant:
		return c.Ints[row]*1e6 + int64(c.Nanos[row])/1e3
	}
	return c.Ints[row]
}

// appendBinary appends a fitted value in Iceberg's binary form.
func appendBinary(dst []byte, t iceberg.Type, c *engine.Column, row int) []byte {
	switch t.(type) {
	case iceberg.BooleanType:
		return append(dst, byte(c.Ints[row]))
	case iceberg.Int32Type, iceberg.DateType:
		return appendInt32(dst, c.Ints[row])
	case iceberg.Float32Type:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(c.Floats[row])))
	case iceberg.Float64Type:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(c.Floats[row]))
	case iceberg.DecimalType:
		return append(dst, hive.Shortest(c.BytesAt(row))...)
	}
	if c.Kind <= engine.Bytes {
		return append(dst, c.BytesAt(row)...)
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(stored(c, row)))
}

// values gives a key's values by field id, as the library takes them.
func (p *partitioner) values(key []byte) (map[int]any, error) {
	values := map[int]any{}
	for _, f := range p.fields {
		head, size := binary.Uvarint(key)
		key = key[size:]
		values[f.FieldID] = nil
		if head == 0 {
			continue
		}
		literal, err := iceberg.LiteralFromBytes(f.result, key[:head-1:head-1])
		if err != nil {
			return nil, engine.Permanent(fmt.Errorf("partition field %s: %w", f.Name, err))
		}
		values[f.FieldID] = literal.Any()
		key = key[head-1:]
	}
	return values, nil
}

// folder names a partition for people, and ends in a slash unless it is empty.
func (p *partitioner) folder(key []byte) (string, error) {
	values, err := p.values(key)
	var path strings.Builder
	escape := func(text string) string {
		return url.QueryEscape(strings.ToValidUTF8(text[:min(len(text), maxFolderValue)], ""))
	}
	for _, f := range p.fields {
		path.WriteString(escape(f.Name) + "=" + escape(f.Transform.ToHumanStrType(f.result, values[f.FieldID])) + "/")
	}
	return path.String(), err
}
