package compression

import (
	"bytes"
	"compress/zlib"
	"io"
	"testing"
)

func TestJoinedDeflateFilesAreReadWhole(t *testing.T) {
	var joined bytes.Buffer
	for _, text := range []string{"a\n", "", "b\n"} {
		w := zlib.NewWriter(&joined)
		_, _ = io.WriteString(w, text)
		_ = w.Close()
	}
	read := func(file []byte) (plain []byte, err error) {
		err = Deflate.EachStream(bytes.NewReader(file), int64(len(file)), func(_ string, r io.Reader) (err error) {
			plain, err = io.ReadAll(r)
			return err
		})
		return plain, err
	}
	if plain, err := read(joined.Bytes()); string(plain) != "a\nb\n" || err != nil {
		t.Errorf("got %q, %v", plain, err)
	}
	if plain, err := read(append(joined.Bytes(), 0x78)); err == nil {
		t.Errorf("a file that is cut short gives %q", plain)
	}
}
