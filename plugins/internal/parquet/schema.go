// Package parquet reads and writes Parquet files.
package parquet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

const (
	magic = "PAR1"
	// oldDictionary is PLAIN_DICTIONARY, the only name that old readers know for dictionary pages.
	oldDictionary format.Encoding = 2
)

var errDamaged = errors.New("the file is damaged: copy it again")

// node is an element of a file's schema.
type node struct {
	name       string
	repetition format.FieldRepetitionType
	children   []*node
	// id is the field id, or zero.
	id int32

	physical format.Type
	length   int
	// annotation is one of convertedTypes, or a name like them for a newer logical type.
	annotation       string
	precision, scale int
	zoneless         bool

	// defined and repeats are the levels at which the node is present, and repeats.
	defined, repeats uint32
	// firstLeaf and endLeaf bound the columns below it.
	firstLeaf, endLeaf int
	path               []string
}

// convertedTypes is indexed by ConvertedType.
func convertedTypes() []string {
	return []string{
		"UTF8", "MAP", "MAP_KEY_VALUE", "LIST", "ENUM", "DECIMAL", "DATE", "TIME_MILLIS", "TIME_MICROS", "TIMESTAMP_MILLIS", "TIMESTAMP_MICROS",
		"UINT_8", "UINT_16", "UINT_32", "UINT_64", "INT_8", "INT_16", "INT_32", "INT_64", "JSON", "BSON", "INTERVAL",
	}
}

// number works out the levels below a node, and appends its leaves.
func (n *node) number(leaves []*node) []*node {
	if n.firstLeaf = len(leaves); len(n.children) == 0 {
		leaves = append(leaves, n)
	}
	for _, child := range n.children {
		child.defined, child.repeats, child.path = n.defined, n.repeats, append(slices.Clip(n.path), child.name)
		if child.repetition != format.Required {
			child.defined++
		}
		if child.repetition == format.Repeated {
			child.repeats++
		}
		leaves = child.number(leaves)
	}
	n.endLeaf = len(leaves)
	return leaves
}

// size is the bytes of a plain value, or 0 if each has its length before it.
// Booleans are spread to a byte each before they are read.
func (n *node) size() int {
	return [...]int{1, 4, 8, 12, 4, 8, 0, n.length}[n.physical]
}

func (n *node) isBinary() bool { return n.physical >= format.ByteArray }

// leafType describes a column. wallClocks says how INT96 is meant.
func (n *node) leafType(wallClocks bool) (hive.Type, engine.Kind) {
	named := func(name string) (hive.Type, engine.Kind) { t := hive.Type{Name: name}; return t, t.Kind() }
	isInt := n.physical == format.Int32 || n.physical == format.Int64
	switch a := n.annotation; {
	case a == "DECIMAL" && (isInt || n.isBinary()):
		return hive.Type{Name: "decimal", Size: n.precision, Scale: n.scale}, engine.Decimal
	case n.physical == format.Int96 && wallClocks, isInt && strings.HasPrefix(a, "TIMESTAMP_") && n.zoneless:
		return named("timestamp")
	case n.physical == format.Int96, isInt && strings.HasPrefix(a, "TIMESTAMP_"):
		return hive.Type{Name: "timestamp"}, engine.Instant
	case isInt && strings.HasPrefix(a, "TIME_"):
		return hive.Type{Name: "time"}, engine.Time
	case n.physical == format.Int64 && a == "UINT_64":
		return hive.Type{Name: "decimal", Size: 20}, engine.Uint64
	case n.physical == format.Int32:
		names := map[string]string{"DATE": "date", "INT_8": "tinyint", "INT_16": "smallint", "UINT_8": "smallint", "UINT_32": "bigint"}
		if names[a] != "" {
			return named(names[a])
		}
	case n.isBinary() && (a == "UTF8" || a == "ENUM" || a == "JSON"), a == "UUID" && n.size() == 16:
		return named("string")
	case a == "FLOAT16" && n.size() == 2:
		return named("float")
	}
	return named([...]string{"boolean", "int", "bigint", "", "float", "double", "binary", "binary"}[n.physical])
}

// shape is what a part of the schema means: a primitive, or an array, map or struct.
type shape struct {
	*node
	// form is empty for a primitive.
	form string
	// present is the level from which the value is not NULL.
	present  uint32
	nullable bool
	// item is the node that repeats, in an array or a map.
	item    *node
	members []shape
}

func shapeOf(n *node) shape {
	if n.repetition == format.Repeated {
		return shape{node: n, form: "array", present: n.defined - 1, item: n, members: []shape{shapeOfOne(n)}}
	}
	return shapeOfOne(n)
}

// shapeOfOne ignores that the node may repeat. It follows the specification's
// rules for the lists and maps of older writers.
func shapeOfOne(n *node) shape {
	s := shape{node: n, present: n.defined, nullable: n.repetition == format.Optional}
	isMap := n.annotation == "MAP" || n.annotation == "MAP_KEY_VALUE"
	if len(n.children) == 1 && n.children[0].repetition == format.Repeated && (isMap || n.annotation == "LIST") {
		s.form, s.item = "array", n.children[0]
		switch inner := s.item.children; {
		case isMap && len(inner) == 2:
			s.form, s.members = "map", []shape{shapeOf(inner[0]), shapeOf(inner[1])}
		case len(inner) != 1 || inner[0].repetition == format.Repeated || s.item.name == "array" || s.item.name == n.name+"_tuple":
			s.members = []shape{shapeOfOne(s.item)}
		default:
			s.members = []shape{shapeOf(inner[0])}
		}
		return s
	}
	for _, child := range n.children {
		s.form, s.members = "struct", append(s.members, shapeOf(child))
	}
	return s
}

func (s shape) column(wallClocks bool) (hive.Column, engine.Kind) {
	t, kind := hive.Type{Name: s.form}, engine.Text
	if s.form == "" {
		t, kind = s.leafType(wallClocks)
	}
	for _, member := range s.members {
		column, _ := member.column(wallClocks)
		t.Members = append(t.Members, column)
	}
	t.NotNull = !s.nullable
	return hive.Column{Name: s.name, Type: t}, kind
}

// parseNodes takes one node, with all below it, from a footer's list.
func parseNodes(elements []format.SchemaElement, depth int) (_ *node, rest []format.SchemaElement, err error) {
	if len(elements) == 0 || depth > hive.MaxDepth {
		return nil, nil, errDamaged
	}
	e, rest := elements[0], elements[1:]
	n := &node{
		name: strings.ToValidUTF8(e.Name, "?"), repetition: e.RepetitionType.V, physical: e.Type.V, length: int(e.TypeLength.V),
		precision: int(e.Precision.V), scale: int(e.Scale.V), id: e.FieldID,
	}
	if converted := int(e.ConvertedType.V); e.ConvertedType.Valid && converted >= 0 && converted < len(convertedTypes()) {
		n.annotation = convertedTypes()[converted]
	}
	n.annotate(e.LogicalType)
	const mostDigits = 1000
	if uint(n.physical) > uint(format.FixedLenByteArray) || uint(n.repetition) > uint(format.Repeated) || uint(n.scale) > mostDigits ||
		e.NumChildren.V <= 0 && (!e.Type.Valid || n.physical == format.FixedLenByteArray && n.length <= 0) {
		return nil, nil, fmt.Errorf("column %q has no valid type: %w", n.name, errDamaged)
	}
	for range e.NumChildren.V {
		var child *node
		if child, rest, err = parseNodes(rest, depth+1); err != nil {
			return nil, nil, err
		}
		n.children = append(n.children, child)
	}
	return n, rest, nil
}

func (n *node) annotate(logical format.LogicalType) {
	unit := func(u format.TimeUnit) string {
		switch u.Value.(type) {
		case *format.MilliSeconds:
			return "_MILLIS"
		case *format.MicroSeconds:
			return "_MICROS"
		}
		return "_NANOS"
	}
	switch t := logical.Value.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		n.annotation = "UTF8"
	case *format.ListType:
		n.annotation = "LIST"
	case *format.MapType:
		n.annotation = "MAP"
	case *format.DateType:
		n.annotation = "DATE"
	case *format.NullType:
		n.annotation = "UNKNOWN"
	case *format.UUIDType:
		n.annotation = "UUID"
	case *format.Float16Type:
		n.annotation = "FLOAT16"
	case *format.DecimalType:
		n.annotation, n.precision, n.scale = "DECIMAL", int(t.Precision), int(t.Scale)
	case *format.TimeType:
		n.annotation = "TIME" + unit(t.Unit)
	case *format.TimestampType:
		n.annotation, n.zoneless = "TIMESTAMP"+unit(t.Unit), !t.IsAdjustedToUTC
	case *format.IntType:
		if n.annotation = fmt.Sprintf("INT_%d", t.BitWidth); !t.IsSigned {
			n.annotation = "U" + n.annotation
		}
	}
}

// perSecond is how many of a time column's units make a second.
func (n *node) perSecond() int64 {
	switch {
	case strings.HasSuffix(n.annotation, "_MILLIS"):
		return 1e3
	case strings.HasSuffix(n.annotation, "_MICROS"):
		return 1e6
	}
	return 1e9
}
