package filetype

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/hive"
	"github.com/dray-sync/dray/plugins/internal/parquet"
)

// Column is one entry of a writer's "column".
type Column struct {
	Name      string `json:"name" opts:"required,shorthand" help:"The column's name. A lone \"*\" in place of the object takes the source's columns."`
	Type      string `json:"type" opts:"blank,usual" help:"Hive's type, such as bigint, varchar(20), decimal(18,2) or, for Parquet, array<string>. The default is the source's."`
	Precision int    `json:"precision" help:"The digits of a decimal whose type states none."`
	Scale     int    `json:"scale" help:"Its digits after the point."`
}

// Typing settles the types of the columns that a writer stores.
type Typing struct {
	FileType string
	// Parquet is the encoder, for that file type.
	Parquet parquet.Encoder
	// PrintsDates says that text has a dateFormat.
	PrintsDates bool
	// KeepsInstants says that text has their offsets.
	KeepsInstants bool
}

func (y Typing) isText() bool { return y.FileType != "parquet" && y.FileType != "orc" }

// Parse returns nil for "*". A column with no type has an empty one.
func (y Typing) Parse(listed []Column) (columns []hive.Column, err error) {
	if len(listed) == 1 && listed[0].Name == "*" {
		return nil, nil
	}
	for i, c := range listed {
		parsed := hive.Column{Name: c.Name}
		if c.Precision > 0 && strings.EqualFold(c.Type, "decimal") {
			c.Type = fmt.Sprintf("decimal(%d,%d)", c.Precision, c.Scale)
		}
		if y.takesForText(c.Type) {
			c.Type = "string"
		}
		if c.Type != "" {
			parsed.Type, err = hive.Parse(c.Type)
		}
		switch key := fmt.Sprintf("column[%d]", i); {
		case c.Name == "*":
			return nil, engine.BadKey(key, `"*" must be the only column`)
		case err != nil:
			return nil, &engine.KeyError{Key: key + ".type", Err: err}
		case parsed.Type.Nested() && y.FileType == "orc":
			return nil, engine.BadKey(key+".type",
				"nested types are written only to Parquet: use string, which takes the value as JSON")
		}
		columns = append(columns, parsed)
	}
	return columns, nil
}

var (
	oneWordType = lazy.Regexp(`^[\w ]+(\([\d, ]+\))?$`)
	decimalType = lazy.Regexp(`(?i)^\s*(decimal|numeric)\s*\(`)
)

// takesForText reports whether a type is another system's, such as datetime, which DataX writes to Parquet as text.
func (y Typing) takesForText(name string) bool {
	_, err := hive.Parse(name)
	return err != nil && y.FileType == "parquet" && y.Parquet.Layout == nil &&
		oneWordType().MatchString(name) && !decimalType().MatchString(name)
}

// WarnOfStrings names the columns that are stored as strings although the job gives another type.
func (y Typing) WarnOfStrings(env *engine.Env, listed []Column) {
	for _, c := range listed {
		if y.takesForText(c.Type) {
			env.Warnf("column %s is written as a string, as in DataX, since Hive has no type %.40q", c.Name, c.Type)
		}
	}
}

// sized gives a size to the decimals that have none.
func sized(t hive.Type, size, scale int) hive.Type {
	if t.Name == "decimal" && t.Size == 0 {
		t.Size, t.Scale = size, scale
	}
	t.Members = slices.Clone(t.Members)
	for i := range t.Members {
		t.Members[i].Type = sized(t.Members[i].Type, size, scale)
	}
	return t
}

// SizedForParquet gives the size that DataX does.
func SizedForParquet(t hive.Type) hive.Type { return sized(t, 10, 2) }

// typeFor settles the type of a column, which the job may have left open.
func (y Typing) typeFor(env *engine.Env, c hive.Column, source engine.Field) hive.Type {
	t := c.Type
	switch {
	case t.Name == "":
		if t = hive.TypeOf(source); t.Nested() && y.FileType == "orc" {
			env.Warnf("column %s is written as a string of JSON, since nested types are written only to Parquet",
				c.Name)
			t = hive.Type{Name: "string"}
		}
	case y.FileType == "parquet":
		return SizedForParquet(t)
	}
	if y.isText() {
		return t
	}
	return sized(t, hive.MaxPrecision, 18)
}

// kindFor is the kind in which a column of this type is wanted.
func (y Typing) kindFor(t hive.Type, source engine.Kind, isKey bool) engine.Kind {
	kind := t.Kind()
	switch isFloat := kind == engine.Float32 || kind == engine.Float64; {
	case kind == engine.Bytes && source != engine.Bytes && source != engine.Text:
		return engine.Text
	case kind == engine.Timestamp && y.FileType == "parquet" && !isKey:
		return y.Parquet.TimestampKind()
	case y.isText() && y.KeepsInstants && kind == engine.Timestamp && source == engine.Instant && !isKey:
		return source
	case y.isText() && isFloat && source != engine.Float32 && source != engine.Float64:
		return engine.Decimal // Text has room for every digit.
	case y.isText() && kind == engine.Text && t.Size == 0 && source != engine.Bytes && y.PrintsDates:
		return source // The encoder prints it, by dateFormat.
	}
	return kind
}

// Schema is what the writer asks of the source for these columns. keys names those that become folders.
func (y Typing) Schema(
	env *engine.Env, columns []hive.Column, from engine.Schema, keys []string,
) (engine.Schema, error) {
	schema, seen := make(engine.Schema, len(columns)), map[string]bool{}
	for i, c := range columns {
		var source engine.Field
		if i < len(from) {
			source = from[i]
		}
		name := strings.ToLower(c.Name)
		if seen[name] && !y.isText() {
			return nil, engine.BadKey("column", "two columns are named %s: rename one", c.Name)
		}
		seen[name] = true
		isKey := slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, c.Name) })
		c.Type = y.typeFor(env, c, source)
		schema[i] = c.Field()
		schema[i].Kind = y.kindFor(c.Type, source.Kind, isKey)
	}
	return schema, nil
}
