package httpreader

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/theory/jsonpath"

	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/internal/plainjson"
)

var plainKeys = lazy.Regexp(`^[^.\[\]*$]+(\.[^.\[\]*$]+)*$`)

// path is a JSONPath. One of plain keys needs no query, and keeps the value's text as it is.
type path struct {
	keys  []string
	query *jsonpath.Path
}

func newPath(text string) (p path, err error) {
	switch bare := strings.TrimPrefix(text, "$."); {
	case text == "" || text == "$":
	case plainKeys().MatchString(bare):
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
	value, restore := hideBroken(value)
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
	return restore(plainjson.Encode(tree))
}
