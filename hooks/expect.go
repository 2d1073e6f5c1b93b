package hooks

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// meets reports whether a reply holds a piece of text, or an object's fields.
func meets(reply []byte, expect json.RawMessage) bool {
	if expect[0] == '"' {
		return bytes.Contains(reply, []byte(value(expect).text()))
	}
	return matches(bytes.TrimPrefix(reply, []byte("\ufeff")), expect)
}

// matches takes 0 and "0" for the same, since APIs differ even from their own docs.
func matches(got, want json.RawMessage) bool {
	var fields map[string]json.RawMessage
	if want[0] != '{' || json.Unmarshal(want, &fields) != nil {
		var compact bytes.Buffer
		return json.Compact(&compact, got) == nil && value(compact.Bytes()).text() == value(want).text() &&
			(compact.String() == "null") == (string(want) == "null")
	}
	for path, wanted := range fields {
		if found := follow(got, strings.TrimPrefix(path, "$.")); found == nil || !matches(found, wanted) {
			return false
		}
	}
	return true
}

// follow finds a field, or else a path such as data.0.code. It returns nil if there is none.
func follow(from json.RawMessage, path string) json.RawMessage {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(from, &fields) != nil && json.Unmarshal(from, &items) == nil {
		fields = map[string]json.RawMessage{}
		for i, item := range items {
			fields[strconv.Itoa(i)] = item
		}
	}
	head, rest, dotted := strings.Cut(path, ".")
	if fields[path] != nil || !dotted {
		return fields[path]
	}
	return follow(fields[head], rest)
}
