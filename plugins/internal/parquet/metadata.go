package parquet

import (
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The structs that are written differ from the library's in that they can leave
// statistics out. Old readers take statistics without bounds for bounds of zero.

type pageHeader struct {
	Type       format.PageType              `thrift:"1,required"`
	PlainSize  int32                        `thrift:"2,required"`
	PackedSize int32                        `thrift:"3,required"`
	Data       *dataPageHeader              `thrift:"5,optional"`
	Dictionary *format.DictionaryPageHeader `thrift:"7,optional"`
}

type dataPageHeader struct {
	Values      int32           `thrift:"1,required"`
	Encoding    format.Encoding `thrift:"2,required"`
	Definitions format.Encoding `thrift:"3,required"`
	Repetitions format.Encoding `thrift:"4,required"`
}

type chunkMetadata struct {
	Type             format.Type             `thrift:"1,required"`
	Encodings        []format.Encoding       `thrift:"2,required"`
	Path             []string                `thrift:"3,required"`
	Codec            format.CompressionCodec `thrift:"4,required"`
	Values           int64                   `thrift:"5,required"`
	PlainSize        int64                   `thrift:"6,required"`
	PackedSize       int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
	Statistics       *statistics             `thrift:"12,optional"`
}

type columnChunk struct {
	Offset   int64         `thrift:"2,required"`
	Metadata chunkMetadata `thrift:"3,required"`
	// These place the two parts of the page index.
	OffsetsAt   int64 `thrift:"4,optional"`
	OffsetsSize int32 `thrift:"5,optional"`
	BoundsAt    int64 `thrift:"6,optional"`
	BoundsSize  int32 `thrift:"7,optional"`
}

// statistics is also read, since the library's cannot tell a count of no NULLs from no count.
type statistics struct {
	OldMost  []byte `thrift:"1,optional"`
	OldLeast []byte `thrift:"2,optional"`
	Nulls    *int64 `thrift:"3,optional"`
	Most     []byte `thrift:"5,optional"`
	Least    []byte `thrift:"6,optional"`
}

// columnIndex has an entry for each page of a chunk.
type columnIndex struct {
	NullPages []bool               `thrift:"1,required"`
	Least     [][]byte             `thrift:"2,required"`
	Most      [][]byte             `thrift:"3,required"`
	Order     format.BoundaryOrder `thrift:"4,required"`
	Nulls     []int64              `thrift:"5,optional"`
}

type rowGroup struct {
	Columns []columnChunk `thrift:"1,required"`
	Size    int64         `thrift:"2,required"`
	Rows    int64         `thrift:"3,required"`
}

type fileMetadata struct {
	Version   int32                  `thrift:"1,required"`
	Schema    []format.SchemaElement `thrift:"2,required"`
	Rows      int64                  `thrift:"3,required"`
	Groups    []rowGroup             `thrift:"4,required"`
	Notes     []format.KeyValue      `thrift:"5,optional"`
	CreatedBy string                 `thrift:"6,optional"`
	Orders    []format.ColumnOrder   `thrift:"7,optional"`
}

// appendElements lists a node and all below it, with only the annotations that every reader knows.
func (n *node) appendElements(elements []format.SchemaElement) []format.SchemaElement {
	e := format.SchemaElement{Name: n.name, FieldID: n.id, LogicalType: n.logicalType()}
	if len(elements) > 0 {
		e.RepetitionType = thrift.New(n.repetition)
	}
	if len(n.children) > 0 {
		e.NumChildren = thrift.New(int32(len(n.children)))
	} else if e.Type = thrift.New(n.physical); n.length > 0 {
		e.TypeLength = thrift.New(int32(n.length))
	}
	if converted := slices.Index(convertedTypes(), n.annotation); converted >= 0 {
		e.ConvertedType = thrift.New(deprecated.ConvertedType(converted))
	}
	if n.annotation == "DECIMAL" {
		e.Precision, e.Scale = thrift.New(int32(n.precision)), thrift.New(int32(n.scale))
	}
	elements = append(elements, e)
	for _, child := range n.children {
		elements = child.appendElements(elements)
	}
	return elements
}

func (n *node) clone() *node {
	twin := *n
	twin.children = nil
	for _, child := range n.children {
		twin.children = append(twin.children, child.clone())
	}
	return &twin
}
