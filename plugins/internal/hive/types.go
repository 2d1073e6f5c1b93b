// Package hive has the types of Hive's columns, and fits values to them.
package hive

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/internal/suggest"
)

const (
	// MaxPrecision is the most digits that Hive's decimals have.
	MaxPrecision = 38
	// MaxDepth bounds the nesting of types.
	MaxDepth = 64
)

// Type is a column's type.
type Type struct {
	// Name is one of primitives, or array, map or struct.
	Name string
	// Size is a decimal's precision, or the length of a char or varchar. Zero is unstated.
	Size, Scale int
	// Members are a struct's fields, an array's element, or a map's key and value.
	Members []Column
	NotNull bool
}

// Column is a type with a name.
type Column struct {
	Name string
	Type Type
}

func primitives() []string {
	return []string{
		"tinyint", "smallint", "int", "bigint", "float", "double", "decimal",
		"string", "varchar", "char", "binary", "boolean", "date", "timestamp",
	}
}

// Nested reports whether values of the type travel as JSON.
func (t Type) Nested() bool { return len(t.Members) > 0 }

// Kind is how the engine holds the type's values. A timestamp may also be an Instant.
func (t Type) Kind() engine.Kind {
	switch t.Name {
	case "tinyint", "smallint", "int", "bigint":
		return engine.Int64
	case "float":
		return engine.Float32
	case "double":
		return engine.Float64
	case "decimal":
		return engine.Decimal
	case "binary", Fixed:
		return engine.Bytes
	case "boolean":
		return engine.Bool
	case "date":
		return engine.Date
	case "timestamp":
		return engine.Timestamp
	case TimestampTZ:
		return engine.Instant
	case TimeOfDay:
		return engine.Time
	}
	return engine.Text
}

// Field describes the column to the engine, with its type as Native.
func (c Column) Field() engine.Field {
	field := engine.Field{Name: c.Name, Kind: c.Type.Kind(), Native: c.Type.String()}
	if field.Kind == engine.Decimal {
		field.Precision, field.Scale = c.Type.Size, c.Type.Scale
	}
	if c.Type.Nested() {
		field.Shape = engine.Nested
	}
	return field
}

var (
	plainName = lazy.Regexp(`^\w+$`)
	typeToken = lazy.Regexp("^\\s*(`(?:[^`]|``)*`|[\\pL\\w]+|\\S)")
)

func (t Type) String() string {
	var members []string
	for _, member := range t.Members {
		name := member.Name + ":"
		if t.Name != "struct" {
			name = ""
		} else if !plainName().MatchString(member.Name) {
			name = "`" + strings.ReplaceAll(member.Name, "`", "``") + "`:"
		}
		members = append(members, name+member.Type.String())
	}
	switch {
	case t.Nested():
		return t.Name + "<" + strings.Join(members, ",") + ">"
	case t.Size == 0:
		return t.Name
	case t.Name == "decimal":
		return fmt.Sprintf("decimal(%d,%d)", t.Size, t.Scale)
	}
	return fmt.Sprintf("%s(%d)", t.Name, t.Size)
}

// Parse reads a type as Hive's DDL has it, or by DataX's other names for it.
func Parse(text string) (Type, error) {
	p := typeParser{rest: text}
	t := p.parse(0)
	p.expect("")
	return t, p.err
}

type typeParser struct {
	rest string
	err  error
}

func (p *typeParser) next() string {
	m := typeToken().FindStringSubmatch(p.rest)
	if m == nil || p.err != nil {
		return ""
	}
	p.rest = p.rest[len(m[0]):]
	return m[1]
}

func (p *typeParser) accept(token string) bool {
	before := p.rest
	if p.next() == token {
		return true
	}
	p.rest = before
	return false
}

func (p *typeParser) expect(token string) {
	if !p.accept(token) {
		p.fail(fmt.Errorf("the type is malformed at %.20q: write it as in Hive, such as decimal(10,2) or array<string>", p.rest))
	}
}

func (p *typeParser) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *typeParser) number(least, most int) int {
	token := p.next()
	n, err := strconv.Atoi(token)
	if err != nil || n < least || n > most {
		p.fail(fmt.Errorf("the type has %.20q in place of a number from %d to %d", token, least, most))
	}
	return n
}

func (p *typeParser) parse(depth int) Type {
	aliases := map[string]string{
		"integer": "int", "int32": "int", "long": "bigint", "int64": "bigint", "int96": "timestamp", "numeric": "decimal", "bytes": "binary",
	}
	name := strings.ToLower(p.next())
	t := Type{Name: cmp.Or(aliases[name], name)}
	switch {
	case depth > MaxDepth:
		p.fail(errors.New("the type is nested too deeply"))
	case t.Name == "array" || t.Name == "map" || t.Name == "struct":
		p.members(&t, depth)
	case !slices.Contains(primitives(), t.Name):
		p.fail(fmt.Errorf("%.40q is not a valid type%s: use one of %s", name, suggest.Hint(name, primitives()), strings.Join(primitives(), ", ")))
	case t.Name == "decimal" && p.accept("("):
		if t.Size = p.number(1, MaxPrecision); p.accept(",") {
			t.Scale = p.number(0, t.Size)
		}
		p.expect(")")
	case strings.HasSuffix(t.Name, "char") && p.accept("("):
		t.Size = p.number(1, 65535)
		p.expect(")")
	}
	return t
}

func (p *typeParser) members(t *Type, depth int) {
	p.expect("<")
	for more := true; more; {
		var member Column
		if t.Name == "struct" {
			if member.Name = p.next(); len(member.Name) > 1 && member.Name[0] == '`' {
				member.Name = strings.ReplaceAll(member.Name[1:len(member.Name)-1], "``", "`")
			}
			p.expect(":")
		}
		member.Type = p.parse(depth + 1)
		t.Members = append(t.Members, member)
		more = t.Name == "struct" && p.accept(",")
		if t.Name == "map" && len(t.Members) == 1 {
			p.expect(",")
			more = true
		}
	}
	p.expect(">")
}

// TypeOf chooses the type that holds a source column's values. A decimal of no
// stated precision stays without one.
func TypeOf(f engine.Field) Type {
	if t, err := Parse(f.Native); err == nil && t.Kind() == f.Kind && f.Kind != engine.Decimal {
		return t
	}
	switch f.Kind {
	case engine.Decimal:
		return decimalOf(f)
	case engine.Uint64:
		return Type{Name: "decimal", Size: 20}
	}
	return Type{Name: cmp.Or(map[engine.Kind]string{
		engine.Bytes: "binary", engine.Integer: "bigint", engine.Int64: "bigint", engine.Bool: "boolean", engine.Float32: "float",
		engine.Float64: "double", engine.Date: "date", engine.Timestamp: "timestamp", engine.Instant: "timestamp",
	}[f.Kind], "string")}
}

func decimalOf(f engine.Field) Type {
	// PostgreSQL's scale may be negative, or past the precision.
	size, scale := max(f.Precision-min(f.Scale, 0), f.Scale), max(f.Scale, 0)
	switch {
	case f.Native == "double":
		return Type{Name: "double"}
	case size > MaxPrecision:
		return Type{Name: "string"}
	}
	return Type{Name: "decimal", Size: size, Scale: scale}
}

// Columns reads back the types of a schema that [Column.Field] made.
func Columns(schema engine.Schema) ([]Column, error) {
	columns := make([]Column, len(schema))
	for i, field := range schema {
		t, err := Parse(field.Native)
		if err != nil {
			return nil, engine.Permanent(err)
		}
		columns[i] = Column{field.Name, t}
	}
	return columns, nil
}
