package mysql

import (
	"bufio"
	"bytes"
	"testing"
	"unicode/utf8"

	"github.com/dray-sync/dray/engine"
)

// FuzzReplies holds that no reply makes the reader panic, or see more rows than it has bytes.
func FuzzReplies(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x01\x01"+"\x13\x00\x00\x02\x00\x00\x00\x00\x01a\x00\x0c\x3f\x00\x01\x00\x00\x00\x08\x00\x00\x00\x00"+
		"\x02\x00\x00\x03\x011"+"\x07\x00\x00\x04\xfe\x00\x00\x02\x00\x00\x00"), true, false)
	f.Fuzz(func(t *testing.T, reply []byte, skipsEOF, cachesColumns bool) {
		w := &wire{in: bufio.NewReaderSize(bytes.NewReader(reply), socketBuffer), skipsEOF: skipsEOF, cachesColumns: cachesColumns}
		rows := 0
		_, _ = w.readResults(nil, func([]column) (rowFunc, error) {
			return func([]byte) error { rows++; return nil }, nil
		})
		if rows*(headerSize+1) > len(reply) {
			t.Fatalf("%d rows in %d bytes", rows, len(reply))
		}
	})
}

func FuzzGeometry(f *testing.F) {
	f.Add([]byte("\xe6\x10\x00\x00\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf8\x3f\x00\x00\x00\x00\x00\x00\x00\xc0"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		c := &engine.Column{}
		if appendGeometry(c, stored) == nil && (!utf8.Valid(c.Data) || bytes.Count(c.Data, []byte("(")) != bytes.Count(c.Data, []byte(")"))) {
			t.Fatalf("got %q", c.Data)
		}
	})
}
