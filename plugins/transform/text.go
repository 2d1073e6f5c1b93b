package transform

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dray-sync/dray/engine"
)

// longestPad keeps a slip of the keyboard from taking all memory.
const longestPad = 1 << 16

// edit appends what a value becomes.
type edit struct {
	apply func(dst, value []byte) ([]byte, error)
	// fillsNull takes NULL for empty text. Otherwise it stays NULL.
	fillsNull bool
	warning   string
}

type editor struct {
	columnKeys
	name    string
	compile func(paras []string) (edit, error)
	edit    edit
}

func (e *editor) Validate() (err error) {
	if e.edit, err = e.compile(e.Paras); err != nil {
		return &engine.KeyError{Key: "paras", Err: err}
	}
	return nil
}

func (e *editor) Start(env *engine.Env, schema engine.Schema) (engine.Schema, engine.Transform, error) {
	if err := e.fits(schema); err != nil {
		return nil, nil, err
	}
	if e.edit.warning != "" {
		env.Warn(e.edit.warning)
	}
	if schema = slices.Clone(schema); len(schema) > 0 {
		schema[e.ColumnIndex] = engine.Field{Name: schema[e.ColumnIndex].Name, Key: schema[e.ColumnIndex].Key}
	}
	var result engine.Column
	var text []byte
	return schema, func(b *engine.Batch, fates []engine.Fate) {
		c := e.column(b, fates)
		if c == nil {
			return
		}
		result.Reset(engine.Text)
		format := env.Formats.Printer(c.Kind)
		for row := range b.Rows() {
			if text = text[:0]; !c.IsNull(row) {
				text = format(text, c, row)
			} else if !e.edit.fillsNull {
				result.AppendNull()
				continue
			}
			data, err := e.edit.apply(result.Data, text)
			if err == nil && c.Kind == engine.Bytes && !utf8.Valid(data[len(result.Data):]) {
				err = errors.New("the bytes are not UTF-8")
			}
			if err == nil {
				result.Data = data
				result.EndValue()
				continue
			}
			// The old value stays, for the dirty row to show.
			if result.AppendBytes(text); fates[row].Kept() {
				fates[row].Dirty = fmt.Errorf("%s on column %d: %w", e.name, e.ColumnIndex, err)
			}
		}
		*c, result = result, *c
	}, nil
}

// skip gives the bytes that the first n characters take, and how many of them the text lacks.
func skip(text []byte, n int) (size, lacking int) {
	for ; n > 0 && size < len(text); n-- {
		_, width := utf8.DecodeRune(text[size:])
		size += width
	}
	return size, n
}

// span makes an edit of the characters that the first two paras name.
func span(paras []string, count int, shape string, join func(dst, before, within, after []byte) []byte) (edit, error) {
	wrong := fmt.Errorf("must be %s, with whole numbers from 0", shape)
	if len(paras) != count {
		return edit{}, wrong
	}
	start, startErr := strconv.ParseUint(strings.TrimSpace(paras[0]), 10, 31)
	length, lengthErr := strconv.ParseUint(strings.TrimSpace(paras[1]), 10, 31)
	if startErr != nil || lengthErr != nil {
		return edit{}, wrong
	}
	return edit{apply: func(dst, value []byte) ([]byte, error) {
		from, lacking := skip(value, int(start))
		if lacking > 0 {
			return dst, fmt.Errorf("the value has %d characters, fewer than the start, %d", int(start)-lacking, start)
		}
		size, _ := skip(value[from:], int(length))
		return join(dst, value[:from], value[from:from+size], value[from+size:]), nil
	}}, nil
}

func substr(paras []string) (edit, error) {
	return span(paras, 2, "[start, length]", func(dst, _, within, _ []byte) []byte { return append(dst, within...) })
}

func replace(paras []string) (edit, error) {
	return span(paras, 3, "[start, length, text]", func(dst, before, _, after []byte) []byte {
		return append(append(append(dst, before...), paras[2]...), after...)
	})
}

func pad(paras []string) (edit, error) {
	wrong := fmt.Errorf(`must be "l" or "r", a length up to %d, and a filling that is not empty`, longestPad)
	if len(paras) != 3 {
		return edit{}, wrong
	}
	side := strings.ToLower(paras[0])
	length, err := strconv.Atoi(strings.TrimSpace(paras[1]))
	if err != nil || length < 0 || length > longestPad || side != "l" && side != "r" || paras[2] == "" {
		return edit{}, wrong
	}
	filling := bytes.Repeat([]byte(paras[2]), length/utf8.RuneCountInString(paras[2])+1)
	return edit{fillsNull: true, apply: func(dst, value []byte) ([]byte, error) {
		kept, lacking := skip(value, length)
		added, _ := skip(filling, lacking)
		if side == "l" {
			return append(append(dst, filling[:added]...), value[:kept]...), nil
		}
		return append(append(dst, value[:kept]...), filling[:added]...), nil
	}}, nil
}

func digest(paras []string) (edit, error) {
	is := strings.EqualFold
	if len(paras) != 2 || !is(paras[0], "md5") && !is(paras[0], "sha1") || !is(paras[1], "toUpperCase") && !is(paras[1], "toLowerCase") {
		return edit{}, errors.New(`must be "md5" or "sha1", and "toUpperCase" or "toLowerCase"`)
	}
	e := edit{fillsNull: true, apply: func(dst, value []byte) ([]byte, error) {
		start := len(dst)
		if paras[0] == "md5" {
			sum := md5.Sum(value)
			dst = hex.AppendEncode(dst, sum[:])
		} else {
			sum := sha1.Sum(value)
			dst = hex.AppendEncode(dst, sum[:])
		}
		if paras[1] == "toUpperCase" {
			copy(dst[start:], bytes.ToUpper(dst[start:]))
		}
		return dst, nil
	}}
	if paras[0] != "md5" && is(paras[0], "md5") {
		e.warning = fmt.Sprintf("dx_digest takes %q for SHA-1, as DataX does: write md5 in lower case to get MD5", paras[0])
	}
	return e, nil
}
