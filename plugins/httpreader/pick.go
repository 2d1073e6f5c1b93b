package httpreader

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/theory/jsonpath"

	"github.com/dray-sync/dray/engine"
)

var plainKeys = regexp.MustCompile(`^[^.\[\]*$]+(\.[^.\[\]*$]+)*$`)

// path is a JSONPath. One of plain keys needs no query, and keeps the value's text as it is.
type path struct {
	keys  []string
	query *jsonpath.Path
}

func newPath(text string) (p path, err error) {
	switch bare := strings.TrimPrefix(text, "$."); {
	case text == "" || text == "$":
	case plainKeys.MatchString(bare):
		p.keys = strings.Split(bare, ".")
	case text[0] == '$':
		p.query, err = jsonpath.Parse(text)
	case text[0] == '[':
		p.query, err = jsonpath.Parse("$" + text)
	default:
		p.query, err = jsonpath.Parse("$." + text)
	}
	return p, err
}

// find is nil if there is no such value. A query that can match several gives them as an array.
func (p path) find(value json.RawMessage) json.RawMessage {
	for _, key := range p.keys {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(value, &members) // Anything but an object has none.
		value = members[key]
	}
	if p.query == nil {
		return value
	}
	var tree any
	d := json.NewDecoder(bytes.NewReader(value))
	d.UseNumber()
	_ = d.Decode(&tree) // Then nothing matches.
	matches := p.query.Select(tree)
	if tree = matches; len(matches) == 0 {
		return nil
	} else if p.query.Query().Singular() != nil {
		tree = matches[0]
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tree) // It was decoded from JSON.
	return bytes.TrimSpace(text.Bytes())
}

// picker takes a schema's columns from rows.
type picker struct {
	schema engine.Schema
	// all says that the columns are the first row's keys.
	all   bool
	paths []*path
	found []bool
}

func newPicker(schema engine.Schema, all bool) *picker {
	p := &picker{schema: schema, all: all, paths: make([]*path, len(schema)), found: make([]bool, len(schema))}
	for i, field := range schema {
		if parsed, err := newPath(field.Name); err == nil && (!all || field.Name == "$") {
			p.paths[i] = &parsed
		}
	}
	return p
}

func (p *picker) pick(env *engine.Env, row record, columns []engine.Column) error {
	if !utf8.ValidString(row.text()) {
		return errors.New("the row is not UTF-8: set encoding")
	}
	if row.json == nil {
		return p.pickFields(row, columns)
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(row.json, &members) // Anything but an object has none.
	for i, field := range p.schema {
		value, known := members[field.Name]
		if !known && p.paths[i] != nil {
			value = p.paths[i].find(row.json)
		}
		if p.found[i] = p.found[i] || value != nil; value == nil || string(value) == "null" {
			columns[i].AppendNull()
		} else {
			columns[i].AppendBytes([]byte(plain(value)))
		}
	}
	for i := 0; p.all && i < len(p.schema); i++ {
		delete(members, p.schema[i].Name)
	}
	if p.all && len(members) > 0 {
		env.Warn("some rows have keys that the first lacks, which are left out: list the columns")
	}
	return nil
}

func (p *picker) pickFields(row record, columns []engine.Column) error {
	if len(row.fields) != len(row.header) {
		return fmt.Errorf("the row has %d fields, but the header %d", len(row.fields), len(row.header))
	}
	for i, field := range p.schema {
		at := i
		if i >= len(row.header) || row.header[i] != field.Name {
			at = fieldIndex(row.header, field.Name)
		}
		if at >= 0 {
			p.found[i] = true
			columns[i].AppendBytes([]byte(row.fields[at]))
		} else {
			columns[i].AppendNull()
		}
	}
	return nil
}

// fieldIndex finds a name in a header: as it is written, or else in any case and without the spaces around it.
func fieldIndex(header []string, name string) int {
	if at := slices.Index(header, name); at >= 0 {
		return at
	}
	return slices.IndexFunc(header, func(have string) bool { return strings.EqualFold(strings.TrimSpace(have), name) })
}
