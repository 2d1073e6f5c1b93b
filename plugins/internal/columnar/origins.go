package columnar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/hivepath"
	"github.com/dray-sync/dray/internal/suggest"
	"github.com/dray-sync/dray/plugins/internal/files"
)

// origin is a file's column, or else a constant, which is nil for NULL.
type origin struct {
	column   int
	constant *string
}

func named(schema engine.Schema, name string) int {
	if i := slices.IndexFunc(schema, func(f engine.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(schema, func(f engine.Field) bool { return strings.EqualFold(f.Name, name) })
}

func (d *Decoder) goesByIndex(p files.Pick) bool { return p.Field >= 0 && (!d.ByName || p.Name == "") }

func (d *Decoder) locate(i int, p files.Pick, schema engine.Schema, path string) (origin, error) {
	switch {
	case p.Value != nil:
		return origin{-1, p.Value}, nil
	case slices.Contains(d.Ignored, p.Field):
		return origin{column: -1}, nil
	case d.goesByIndex(p):
		if p.Field >= len(schema) {
			return origin{}, fmt.Errorf("it has %d columns, but column[%d] asks for index %d: correct it, "+
				"or name the columns and set supportAddMiddleColumn", len(schema), i, p.Field)
		}
		return origin{column: p.Field}, nil
	}
	if column := named(schema, p.Name); column >= 0 {
		return origin{column: column}, nil
	}
	value, isPartition := hivepath.Find(path[:strings.LastIndexByte(path, '/')+1], p.Name)
	switch {
	case isPartition && value != hivepath.Null:
		return origin{-1, &value}, nil
	case isPartition || d.ByName:
		return origin{column: -1}, nil
	}
	names := schema.Names()
	return origin{}, fmt.Errorf("it has no column %q%s: use one of %.500s, or set supportAddMiddleColumn to read it as NULL",
		p.Name, suggest.Hint(p.Name, names), strings.Join(names, ", "))
}

// origins finds each of the source's columns in a file.
func (d *Decoder) origins(src *engine.Source, schema engine.Schema, path string) (found []origin, err error) {
	found = make([]origin, len(src.Schema))
	for i := 0; i < len(d.Picks) && err == nil; i++ {
		found[i], err = d.locate(i, d.Picks[i], schema, path)
	}
	if d.Picks != nil {
		return found, err
	}
	found, ok := d.pair(src.Schema, schema)
	if !ok {
		return nil, errors.New("its columns differ from those of the first file: set supportAddMiddleColumn")
	}
	return found, nil
}

// pair finds the columns of "*" in a file. It is false if one of the file's would be left out, or one is missing.
func (d *Decoder) pair(wanted, have engine.Schema) (found []origin, ok bool) {
	taken := 0
	for i, place := range places(wanted, have) {
		ignored := slices.Contains(d.Ignored, i)
		if ignored || place >= 0 {
			taken++
		}
		if ignored {
			place = -1
		}
		found = append(found, origin{column: place})
	}
	return found, taken >= len(have) && (taken == len(wanted) || d.ByName)
}

func hasNames(schema engine.Schema) bool { return len(schema) > 0 && schema[0].Name != "" }

// places goes by name, unless one side is from old Hive, which names the columns of ORC by place alone.
func places(wanted, have engine.Schema) []int {
	wanted, have = withoutPlaceholders(wanted), withoutPlaceholders(have)
	if hasNames(wanted) && hasNames(have) {
		return files.Pair(wanted.Names(), have.Names())
	}
	return files.Pair(make([]string, len(wanted)), make([]string, len(have)))
}
