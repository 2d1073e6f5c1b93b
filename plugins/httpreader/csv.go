package httpreader

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
)

// separatorLine is how Excel is told the delimiter. It is no row, and no header.
var separatorLine = lazy.Regexp(`^(?i)"?sep=([^"\r\n])"?\r?\n`)

func decodeCSV(text io.Reader, delimiter rune, visit func(record) error) error {
	buffered := bufio.NewReader(text)
	start, _ := buffered.Peek(len("\"sep=;\"\r\n")) // The next read meets the same error.
	line := separatorLine().FindSubmatch(start)
	if line != nil {
		delimiter = []rune(string(line[1]))[0]
		_, _ = buffered.Discard(len(line[0])) // These bytes are in the buffer.
	}
	r := csv.NewReader(buffered)
	r.Comma, r.FieldsPerRecord = delimiter, -1
	header, err := r.Read()
	if slices.ContainsFunc(header, func(name string) bool { return strings.Contains(name, "\r") }) {
		return errors.New("its lines end in CR alone, and not in LF or CRLF")
	}
	// A plan reaches an executor as JSON, which spells broken names in this way.
	for i, name := range header {
		header[i] = string([]rune(name))
	}
	for err == nil {
		var fields []string
		fields, err = r.Read()
		isBlank := len(header) > 1 && len(fields) == 1 && strings.TrimSpace(fields[0]) == ""
		if err == nil && !isBlank {
			err = visit(record{header: header, fields: fields})
		}
	}
	if err == io.EOF { //nolint:errorlint // One that only wraps it is a reply cut short.
		return nil
	}
	return err
}

// checkHeader holds the first line of CSV to what a header looks like, before * takes the columns from it.
func (r *reader) checkHeader(env *engine.Env, header []string) error {
	if len(header) == 1 && r.Delimiter == "," && strings.ContainsAny(header[0], ";\t|") {
		return engine.BadKey("fieldDelimiter",
			"is not in the reply's first line, %.100q: set it, or list the one column", header[0])
	}
	// A table of pandas has one column without a name, the first.
	if len(header) > 1 && slices.Contains(header[1:], "") {
		env.Warnf("the reply's first line, %.100q, has empty names: check that it is the header, and not a title",
			strings.Join(header, r.Delimiter))
	}
	return nil
}
