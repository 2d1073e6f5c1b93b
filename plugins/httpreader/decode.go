package httpreader

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// record is a row: JSON, or the fields of CSV under their header.
type record struct {
	json           json.RawMessage
	header, fields []string
}

func (r record) text() string { return string(r.json) + strings.Join(r.fields, ",") }

// keys are in the order of the reply.
func (r record) keys() (keys []string) {
	if r.json == nil {
		return r.header
	}
	d := json.NewDecoder(bytes.NewReader(r.json))
	if open, _ := d.Token(); open != json.Delim('{') {
		return []string{"$"}
	}
	for d.More() {
		key, _ := d.Token() // It is valid JSON.
		_ = d.Decode(new(json.RawMessage))
		keys = append(keys, fmt.Sprint(key))
	}
	return keys
}

func decodeCSV(text io.Reader, delimiter rune, visit func(record) error) error {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord = delimiter, -1
	header, err := r.Read()
	for err == nil {
		var fields []string
		if fields, err = r.Read(); err == nil {
			err = visit(record{header: header, fields: fields})
		}
	}
	if err == io.EOF { //nolint:errorlint // One that only wraps it is a reply cut short.
		return nil
	}
	return err
}

// decodeJSON reads any number of documents, and so JSON Lines too. Below plain keys, it holds one row at a time.
func decodeJSON(text io.Reader, resultKey string, mayLack bool, visit func(record) error) error {
	path, _ := newPath(resultKey) // Validate has parsed it.
	d := json.NewDecoder(text)
	d.UseNumber()
	for d.More() {
		found, err := path.walk(d, visit)
		if err != nil {
			return err
		}
		if !found && !mayLack {
			return engine.BadKey("resultKey", "the reply has no %s: check the key, and that the API has not answered with an error", resultKey)
		}
	}
	if _, err := d.Token(); err != io.EOF {
		return fmt.Errorf("there is more after the JSON: %w", err)
	}
	return nil
}

func (p path) walk(d *json.Decoder, visit func(record) error) (found bool, _ error) {
	if p.query == nil {
		return walkKeys(d, p.keys, visit)
	}
	var whole json.RawMessage
	if err := d.Decode(&whole); err != nil {
		return false, err
	}
	rows := p.find(whole)
	if rows == nil {
		return true, nil
	}
	return walkKeys(json.NewDecoder(bytes.NewReader(rows)), nil, visit)
}

// walkKeys reads one value, and visits the rows that lie below these keys.
func walkKeys(d *json.Decoder, keys []string, visit func(record) error) (found bool, err error) {
	open, err := d.Token()
	if _, nested := open.(json.Delim); err != nil || !nested {
		if err == nil && open != nil && keys == nil {
			err = fmt.Errorf("found the single value %.40v where rows should be", open)
		}
		return open == nil && keys == nil, err
	}
	isObject, whole := open == json.Delim('{'), []byte{}
	for err == nil && d.More() {
		var key json.Token
		var value json.RawMessage
		if isObject {
			key, err = d.Token()
		}
		switch {
		case err != nil:
		case keys != nil && key == keys[0]:
			rest := keys[1:]
			if len(rest) == 0 {
				rest = nil
			}
			found, err = walkKeys(d, rest, visit)
		default:
			if err = d.Decode(&value); err == nil && keys == nil && isObject {
				name, _ := json.Marshal(key) // Strings always encode.
				whole = slices.Concat(whole, []byte(","), name, []byte(":"), value)
			} else if err == nil && keys == nil {
				err = visit(record{json: value})
			}
		}
	}
	if err == nil {
		_, err = d.Token()
	}
	if err == nil && len(whole) > 0 {
		err = visit(record{json: slices.Concat([]byte("{"), whole[1:], []byte("}"))})
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it ends within the JSON")
	}
	return found || keys == nil, err
}
