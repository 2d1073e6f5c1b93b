package httpreader

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/jsontext"
)

// picker takes a schema's columns from rows.
type picker struct {
	schema engine.Schema
	// all says that the columns are the first row's keys.
	all   bool
	paths []*path
	found []bool
	// header is the last that was held against the schema.
	header []string
	// leftOut has the keys that only later rows have, as far as they were warned of.
	leftOut        []string
	warnedOfBroken bool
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
		return p.pickFields(env, row, columns)
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(row.json, &members) // Anything but an object has none.
	if members == nil && p.all && p.paths[0] == nil {
		return errors.New("the row is not an object, as the first is")
	}
	if hasBrokenKey(members) {
		if err := p.checkBrokenKeys(env, row); err != nil {
			return err
		}
	}
	for i, field := range p.schema {
		value, known := members[field.Name]
		if !known && p.paths[i] != nil {
			value = p.paths[i].find(row.json)
		}
		p.found[i] = p.found[i] || value != nil
		if err := appendValue(&columns[i], value); err != nil {
			return fmt.Errorf("column %s: %w", field.Name, err)
		}
	}
	if p.all && p.paths[0] == nil {
		for _, field := range p.schema {
			delete(members, field.Name)
		}
		for name := range members {
			p.leaveOut(env, name)
		}
	}
	return nil
}

// appendValue gives a string as its text, and anything else as JSON.
func appendValue(c *engine.Column, value json.RawMessage) error {
	switch {
	case jsontext.IsNull(value):
		c.AppendNull()
	case value[0] != '"':
		c.AppendBytes(value)
	default:
		data, err := jsontext.AppendUnquoted(c.Data, value)
		if err != nil {
			return err
		}
		c.Data = data
		c.EndValue()
	}
	return nil
}

// leaveOut warns of a key that is no column, since the first row lacks it.
func (p *picker) leaveOut(env *engine.Env, name string) {
	const mostNamed = 10
	if len(p.leftOut) > mostNamed || slices.Contains(p.leftOut, name) {
		return
	}
	p.leftOut = append(p.leftOut, name)
	if len(p.leftOut) > mostNamed {
		env.Warn("rows have still more keys that the first lacks, which are left out")
		return
	}
	env.Warnf("some rows have the key %.100q, which the first lacks, so it is left out: list the columns", name)
}

func (p *picker) pickFields(env *engine.Env, row record, columns []engine.Column) error {
	if len(row.fields) != len(row.header) {
		return fmt.Errorf("the row has %d fields, but the header %d", len(row.fields), len(row.header))
	}
	if p.all && !slices.Equal(row.header, p.header) {
		p.compareHeader(env, row.header)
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

// compareHeader warns of the columns that a page has and the first lacks, and the other way round.
func (p *picker) compareHeader(env *engine.Env, header []string) {
	p.header = header
	var taken []string
	for _, field := range p.schema {
		at := fieldIndex(header, field.Name)
		if at < 0 {
			env.Warnf("a page lacks the column %.100q, which is NULL in its rows", field.Name)
			continue
		}
		taken = append(taken, header[at])
	}
	for _, name := range header {
		if isBroken(name) {
			p.warnOfBroken(env, name)
		}
		if !slices.Contains(taken, name) {
			p.leaveOut(env, name)
		}
	}
}

// fieldIndex finds a name in a header: as it is written, or else in any case and without the spaces around it.
func fieldIndex(header []string, name string) int {
	if at := slices.Index(header, name); at >= 0 {
		return at
	}
	return slices.IndexFunc(header, func(have string) bool { return strings.EqualFold(strings.TrimSpace(have), name) })
}
