package compression

import (
	"archive/zip"
	"bufio"
	"io"
	"strings"
)

const readBuffer = 128 << 10

// Source is a whole compressed file, at its start.
type Source interface {
	io.Reader
	io.ReaderAt
}

// EachStream calls read with the plain bytes of a file, or of each entry of a zip.
func (c Codec) EachStream(file Source, size int64, read func(entry string, r io.Reader) error) error {
	if c != Zip {
		r, err := c.NewReader(bufio.NewReaderSize(file, readBuffer))
		if err != nil {
			return err
		}
		defer r.Close()
		return read("", r)
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return err
	}
	for _, entry := range archive.File {
		// The Finder adds a binary twin of each file.
		if entry.FileInfo().IsDir() || strings.HasPrefix(entry.Name, "__MACOSX/") {
			continue
		}
		r, err := entry.Open()
		if err != nil {
			return err
		}
		err = read(entry.Name, r)
		_ = r.Close() // Its checksum was checked at its end.
		if err != nil {
			return err
		}
	}
	return nil
}
