package httpreader

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/plainjson"
	"github.com/dray-sync/dray/plugins/internal/jsontext"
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
	members, err := jsontext.AppendMembers(nil, r.json)
	if err != nil {
		return []string{"$"}
	}
	for _, member := range members {
		// The picker finds a value by the name that encoding/json gives it.
		var name string
		_ = json.Unmarshal(member.Name, &name) // It was scanned as a string.
		keys = append(keys, name)
	}
	return keys
}

// decode visits a reply's rows, and calls lacking for a document without resultKey.
func (r *reader) decode(body io.Reader, contentType string, lacking func() error, visit func(record) error) error {
	var decoder transform.Transformer = transform.Nop
	if r.charset != nil {
		decoder = r.charset.NewDecoder()
	}
	text := &bounded{source: transform.NewReader(body, unicode.BOMOverride(decoder))}
	watched := func(row record) error {
		text.since = 0
		if err := visit(row); err != nil {
			text.fault = err
		}
		return text.fault
	}
	var err error
	if r.Format == "csv" || r.Format == "" && (strings.Contains(strings.ToLower(contentType), "csv") || strings.HasSuffix(strings.ToLower(r.address.Path), ".csv")) {
		err = decodeCSV(text, []rune(r.Delimiter)[0], watched)
	} else {
		err = decodeJSON(text, r.ResultKey, lacking, watched)
	}
	if err != nil && text.fault == nil && !errors.As(err, new(*engine.KeyError)) {
		return engine.Permanent(fmt.Errorf("the reply of %s (%s) cannot be read: %w: check format and encoding", shown(r.address), cmp.Or(contentType, "of no type"), err))
	}
	return cmp.Or(text.fault, err)
}

// decodeJSON reads any number of documents, and so JSON Lines too. Below plain keys, it holds one row at a time.
func decodeJSON(text io.Reader, resultKey string, lacking func() error, visit func(record) error) error {
	path, _ := newPath(resultKey) // Validate has parsed it.
	d := json.NewDecoder(text)
	d.UseNumber()
	for d.More() {
		found, err := path.walk(d, visit)
		if err == nil && !found {
			err = lacking()
		}
		if err != nil {
			return err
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
		return p.query.Query().Singular() == nil, nil // A wildcard or a filter may well match nothing.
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
				whole = fmt.Appendf(whole, ",%s:%s", plainjson.Encode(key), value)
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

// maxUndivided bounds what is held of a reply between one row and the next.
const maxUndivided = 128 << 20

// bounded enforces maxUndivided. Its fault is an error of the network or the visitor, which the reply's text is not to blame for.
type bounded struct {
	source io.Reader
	since  int
	fault  error
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if b.since += n; b.since > maxUndivided {
		err = engine.Permanent(fmt.Errorf("the reply has more than %d MiB in one piece: use paging, or a resultKey of plain keys", maxUndivided>>20))
	}
	if err != nil && err != io.EOF { //nolint:errorlint // Readers return io.EOF itself.
		b.fault = err
	}
	return n, err
}
