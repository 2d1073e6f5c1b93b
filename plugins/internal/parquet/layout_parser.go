package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/plugins/internal/hive"
)

var layoutToken = regexp.MustCompile(`[{}();,=]|[^\s{}();,=]+`)

// ParseLayout reads a schema such as: message m { required int64 id; optional binary s (UTF8); }
func ParseLayout(text string) (*Layout, error) {
	p := layoutParser{tokens: layoutToken.FindAllString(text, -1)}
	p.expect("message")
	p.next()
	l := &Layout{p.group(0)}
	if p.accept(";"); len(p.tokens) > 0 {
		p.fail(errors.New("text follows the message"))
	}
	return l, p.err
}

type layoutParser struct {
	tokens []string
	err    error
}

func (p *layoutParser) fail(err error) { p.err, p.tokens = cmp.Or(p.err, err), nil }

func (p *layoutParser) next() (token string) {
	if len(p.tokens) > 0 {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *layoutParser) accept(token string) bool {
	return len(p.tokens) > 0 && strings.EqualFold(p.tokens[0], token) && p.next() != ""
}

func (p *layoutParser) oneOf(valid ...string) int {
	token := p.next()
	i := slices.IndexFunc(valid, func(v string) bool { return strings.EqualFold(v, token) })
	if i < 0 {
		p.fail(fmt.Errorf("%.40q stands in place of %s", token, strings.Join(valid, " or ")))
	}
	return max(i, 0)
}

func (p *layoutParser) expect(token string) { p.oneOf(token) }

func (p *layoutParser) number(least, most int) int {
	token := p.next()
	n, err := strconv.Atoi(token)
	if err != nil || n < least || n > most {
		p.fail(fmt.Errorf("%.40q stands in place of a number from %d to %d", token, least, most))
	}
	return n
}

func (p *layoutParser) group(depth int) (fields []*node) {
	if p.expect("{"); depth > hive.MaxDepth/2 {
		p.fail(errors.New("the groups are nested too deeply"))
	}
	for p.err == nil && (len(fields) == 0 || !p.accept("}")) {
		fields = append(fields, p.field(depth))
	}
	return fields
}

func (p *layoutParser) field(depth int) *node {
	const group = format.FixedLenByteArray + 1
	n := &node{repetition: format.FieldRepetitionType(p.oneOf("required", "optional", "repeated"))}
	physical := format.Type(p.oneOf("boolean", "int32", "int64", "int96", "float", "double", "binary", "fixed_len_byte_array", "group"))
	if physical == format.FixedLenByteArray {
		p.expect("(")
		n.length = p.number(1, hive.UnscaledSize)
		p.expect(")")
	}
	if n.name = p.next(); p.accept("(") {
		p.annotation(n)
	}
	if p.accept("=") {
		p.next()
	}
	if physical == group {
		n.children = p.group(depth + 1)
		p.accept(";")
		return n
	}
	p.expect(";")
	n.physical = physical
	room := map[format.Type]int{format.Int32: 4, format.Int64: 8, format.ByteArray: hive.UnscaledSize, format.FixedLenByteArray: n.length}[physical]
	switch t, _ := n.leafType(true); {
	case n.annotation == "DECIMAL" && bytesForDigits(n.precision) > room:
		p.fail(fmt.Errorf("%s has too few bytes for its digits", n.name))
	case physical == format.FixedLenByteArray && n.annotation != "DECIMAL":
		p.fail(fmt.Errorf("%s: only a DECIMAL can be written as fixed_len_byte_array; use binary", n.name))
	case n.annotation != "" && !fits(n, t):
		p.fail(fmt.Errorf("%s cannot be both %s and %s", n.name, physical, n.annotation))
	}
	return n
}

func fits(n *node, t hive.Type) bool {
	switch a := n.annotation; {
	case strings.HasPrefix(a, "TIMESTAMP_"), a == "INT_64":
		return n.physical == format.Int64
	case a == "INT_32":
		return n.physical == format.Int32
	}
	return nodeOf(hive.Column{Type: t}).annotation != ""
}

func (p *layoutParser) annotation(n *node) {
	valid := []string{
		"STRING", "UTF8", "ENUM", "JSON", "DECIMAL", "DATE", "TIMESTAMP_MILLIS", "TIMESTAMP_MICROS",
		"INT_8", "INT_16", "INT_32", "INT_64", "LIST", "MAP", "MAP_KEY_VALUE",
	}
	if n.annotation = valid[max(p.oneOf(valid...), 1)]; n.annotation == "DECIMAL" {
		p.expect("(")
		if n.precision = p.number(1, hive.MaxPrecision); p.accept(",") {
			n.scale = p.number(0, n.precision)
		}
		p.expect(")")
	}
	p.expect(")")
}
