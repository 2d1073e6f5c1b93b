package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

func marshal[T any](v *T) ([]byte, error) { return thrift.Marshal(new(thrift.CompactProtocol), v) }

// unmarshal decodes the struct that data starts with, and returns its size.
func unmarshal[T any](data []byte, into *T) (size int, err error) {
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	err = thrift.NewDecoder(boundedLists{r, len(data)}).Decode(into)
	return r.BytesRead(), err
}

// boundedLists keeps the library from making room for more items than there are bytes.
type boundedLists struct {
	thrift.BytesReader
	size int
}

func (r boundedLists) ReadList() (thrift.List, error) {
	const mostItems = 1 << 20
	list, err := r.BytesReader.ReadList()
	if int(list.Size) > min(r.size-r.BytesRead(), mostItems) {
		return thrift.List{}, errors.New("a list is too long")
	}
	return list, err
}

// Discard must not be hidden, or the library stays where it is when it passes over a field of bytes.
func (r boundedLists) Discard(n int) (int, error) {
	return r.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}
