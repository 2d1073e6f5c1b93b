package main

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// digest identifies a set of rows, whatever their order.
type digest struct {
	Rows int    `json:"rows"`
	Sum  uint64 `json:"sum"`
}

func (d digest) String() string { return fmt.Sprintf("%d rows with checksum %016x", d.Rows, d.Sum) }

// textFormat is how rows are laid out as text.
type textFormat struct {
	delimiter rune
	null      string
}

func csvFormat() textFormat { return textFormat{',', nullText} }

// mysqlBatchFormat is what `mysql --batch` prints. No generated value needs its escapes.
func mysqlBatchFormat() textFormat { return textFormat{'\t', "NULL"} }

type digester struct {
	digest
	columns []column
	scratch []byte
}

func newDigester(t table) *digester { return &digester{columns: t.columns()} }

func (d *digester) add(fields []string, null string) {
	d.scratch = d.scratch[:0]
	for i, field := range fields {
		switch canonical := d.columns[i].canonical; {
		case field == null:
			field = "\x01"
		case canonical != nil:
			field = canonical(field)
		}
		d.scratch = append(append(d.scratch, field...), 0)
	}
	hash := sha256.Sum256(d.scratch)
	d.Rows++
	d.Sum += binary.BigEndian.Uint64(hash[:])
}

func (d *digester) read(text io.Reader, format textFormat) error {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = format.delimiter, len(d.columns), true
	for {
		fields, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		d.add(fields, format.null)
	}
}

func canonicalDecimal(text string) string {
	if !strings.Contains(text, ".") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func canonicalFloat(text string) string {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return text
	}
	return strconv.FormatFloat(value, 'b', -1, 64)
}

func canonicalBool(text string) string {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return text
	}
	return strconv.FormatBool(value)
}

// canonicalDate allows for txtfilereader, which makes every date a datetime.
func canonicalDate(text string) string { return strings.TrimSuffix(text, " 00:00:00") }
