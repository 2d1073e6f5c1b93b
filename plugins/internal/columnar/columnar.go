// Package columnar has what Parquet and ORC share: picking columns from groups
// of rows, and gathering a group's bytes before they are written.
package columnar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/files"
)

const (
	// MaxFooter bounds a file's metadata.
	MaxFooter = 64 << 20
	// MaxBlock bounds any one page, dictionary or value.
	MaxBlock = 256 << 20
	// MaxJSON bounds one nested value, since a few bytes can claim a list of any length.
	MaxJSON = MaxBlock / 4
	// EnoughBytes is the size from which a [Values] may stop short.
	EnoughBytes = 256 << 10
)

// File is a file whose footer has been read.
type File struct {
	// Schema has Hive's name for each type as Native.
	Schema      engine.Schema
	Groups      []Group
	Rows        int64
	Compression string
	// AllNull marks the columns that the footer shows to have no value. It may be nil.
	AllNull []bool
	// Tree describes the columns of Schema with their field ids.
	Tree func() []Node
	// Index is nil if the format has none.
	Index Index
	// Open starts reading these columns of a group.
	Open func(group int, columns []int) ([]Values, error)
}

// Group is a row group or a stripe.
type Group struct{ Offset, Rows int64 }

// Values appends a column's next rows: as many as asked for, or at least one
// once dst holds EnoughBytes. Text need not be valid.
type Values func(dst *engine.Column, rows int) error

// Decoder is a [files.Decoder] and a [files.Former].
type Decoder struct {
	ReadFooter func(env *engine.Env, in *files.Input) (*File, error)
	Picks      []files.Pick
	// Null, if set, is text that stands for NULL.
	Null *string
	// ByName prefers a pick's name to its index, and gives NULL where a file lacks it.
	ByName bool
	// Ignored lists the indexes that give NULL.
	Ignored    []int
	WallClocks bool
}

func (d *Decoder) open(env *engine.Env, in *files.Input) (*File, error) {
	file, err := d.ReadFooter(env, in)
	if err != nil {
		return nil, err
	}
	var rows int64
	for _, g := range file.Groups {
		if rows += g.Rows; g.Rows < 0 || rows < 0 || g.Offset < 0 || g.Offset >= in.Size {
			return nil, errors.New("its footer is damaged: copy the file again")
		}
	}
	if rows != file.Rows {
		return nil, fmt.Errorf("its footer counts %d rows, but its groups have %d: the file is damaged", file.Rows, rows)
	}
	return file, nil
}

func (d *Decoder) Describe(env *engine.Env, in *files.Input, src *engine.Source) (bool, error) {
	file, err := d.open(env, in)
	if err != nil {
		return false, err
	}
	// Hive gives an ORC file with no rows no columns.
	return len(file.Schema) > 0, d.describe(env, file.Schema, in.Name, src)
}

func (d *Decoder) describe(env *engine.Env, schema engine.Schema, path string, src *engine.Source) (err error) {
	src.Ragged, src.Star = len(schema) == 0 && d.Picks == nil, d.Picks == nil
	if src.Star {
		src.Schema = withoutPlaceholders(schema)
		return nil
	}
	src.Schema, err = files.SchemaOf(d.Picks, env.Formats)
	if err != nil || len(schema) == 0 {
		return err
	}
	for i, p := range d.Picks {
		from, err := d.locate(i, p, schema, path)
		if err != nil {
			return err
		}
		if from.column < 0 {
			continue
		}
		own := schema[from.column]
		if keeps(p, own) {
			src.Schema[i] = own
		}
		src.Schema[i].Name = cmp.Or(p.Name, own.Name)
	}
	return nil
}

// withoutPlaceholders drops the names that Hive gives to columns by their place alone.
func withoutPlaceholders(schema engine.Schema) engine.Schema {
	schema = slices.Clone(schema)
	for i := range schema {
		if schema[i].Name == fmt.Sprint("_col", i) {
			schema[i].Name = ""
		}
	}
	return schema
}

// keeps reports whether a pick's type leaves a column as the file has it.
func keeps(p files.Pick, own engine.Field) bool {
	switch k := own.Kind; p.Kind {
	case engine.Integer:
		return k == engine.Int64 || k == engine.Uint64
	case engine.Decimal:
		return k >= engine.Decimal && k <= engine.Float64 && k != engine.Bool
	case engine.Timestamp, engine.Instant:
		return k >= engine.Date
	}
	return p.Type == "" || p.Kind == own.Kind
}

func (d *Decoder) Form(env *engine.Env, in *files.Input) (files.Form, error) {
	file, err := d.open(env, in)
	if err != nil {
		return files.Form{}, err
	}
	form := files.Form{Compression: file.Compression, Columns: file.Schema, Null: d.Null, WallClocks: d.WallClocks, Rows: file.Rows}
	form.Altered = files.Alters(d.Picks, len(file.Schema), func(i int, p files.Pick) bool {
		from, err := d.locate(i, p, file.Schema, in.Name)
		return err == nil && from.column == i && (p.Kind == engine.Text || keeps(p, file.Schema[i]))
	})
	if len(d.Ignored) > 0 {
		form.Altered = "ignoreIndex is set"
	}
	return form, nil
}

// Cut gives each range the groups that start in it.
func (d *Decoder) Cut(env *engine.Env, in *files.Input, size int64) ([]files.Range, error) {
	file, err := d.open(env, in)
	if err != nil {
		return nil, err
	}
	ranges := []files.Range{{To: in.Size}}
	for _, g := range file.Groups {
		// Each range ends at the first group past its share, so that the excess does not add up.
		if last := &ranges[len(ranges)-1]; g.Offset >= (last.From/size+1)*size {
			last.To = g.Offset
			ranges = append(ranges, files.Range{From: g.Offset, To: in.Size})
		}
	}
	return ranges, nil
}

func (d *Decoder) Decode(env *engine.Env, in *files.Input, src *engine.Source, r files.Range, out *engine.Output) error {
	file, err := d.open(env, in)
	if err != nil || file.Rows == 0 {
		return err
	}
	if len(src.Schema) == 0 {
		return errors.New("it has rows but no columns")
	}
	origins, err := d.origins(src, file.Schema, in.Name)
	if err != nil {
		return err
	}
	rows := newRowReader(d, env, in, src.Schema, file, origins, out)
	j := d.newJudge(in, src, file, origins)
	for i, g := range file.Groups {
		if g.Offset >= r.From && g.Offset < r.To && g.Rows > 0 {
			if err := rows.readGroup(i, j.spansOf(i)); err != nil {
				return err
			}
		}
		rows.before += g.Rows
	}
	return nil
}
