package parquet

import (
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/plugins/internal/hive"
)

// nodeOf lays a column out as Hive does.
func nodeOf(c hive.Column) *node {
	t := c.Type
	n := &node{name: c.Name, repetition: format.Optional}
	n.physical = map[string]format.Type{
		"tinyint": format.Int32, "smallint": format.Int32, "int": format.Int32, "date": format.Int32, "bigint": format.Int64,
		"float": format.Float, "double": format.Double, "timestamp": format.Int96, "decimal": format.FixedLenByteArray,
		"string": format.ByteArray, "varchar": format.ByteArray, "char": format.ByteArray, "binary": format.ByteArray,
	}[t.Name]
	n.annotation = map[string]string{
		"tinyint": "INT_8", "smallint": "INT_16", "date": "DATE", "decimal": "DECIMAL",
		"string": "UTF8", "varchar": "UTF8", "char": "UTF8", "array": "LIST", "map": "MAP",
	}[t.Name]
	for _, member := range t.Members {
		n.children = append(n.children, nodeOf(member))
	}
	switch t.Name {
	case "decimal":
		n.precision, n.scale, n.length = t.Size, t.Scale, bytesForDigits(t.Size)
	case "array":
		n.children[0].name = "element"
		n.children = []*node{{name: "list", repetition: format.Repeated, children: n.children}}
	case "map":
		n.children[0].name, n.children[0].repetition, n.children[1].name = "key", format.Required, "value"
		n.children = []*node{{name: "key_value", repetition: format.Repeated, children: n.children}}
	}
	return n
}

func bytesForDigits(digits int) int { return int(math.Ceil((float64(digits)*math.Log2(10) + 1) / 8)) }

// Layout is a schema that a job gives as the text of a Parquet message.
type Layout struct{ columns []*node }

// Columns describes the layout by Hive's types.
func (l *Layout) Columns() []hive.Column {
	columns := make([]hive.Column, len(l.columns))
	for i, n := range l.columns {
		columns[i], _ = shapeOf(n).column(true)
	}
	return columns
}
