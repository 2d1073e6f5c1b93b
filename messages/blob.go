package messages

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
)

// blobChunk stays well under NATS's limit of 1 MiB a message.
const blobChunk = 512 << 10

// Blob refers to a value of any size that belongs to a run. A blob is never
// overwritten, and counts only once a record refers to it, so a replaced owner
// cannot harm its successor's.
type Blob struct {
	Key    string `json:"key"`
	Chunks int    `json:"chunks"`
}

func blobPrefix(run string) string { return "blob." + run + "." }

// PutBlob stores a value until its run is closed.
func PutBlob[T any](ctx context.Context, b *Bus, run string, value T) (Blob, error) {
	return putBlob(ctx, b, blobPrefix(run), value)
}

func putBlob[T any](ctx context.Context, b *Bus, prefix string, value T) (Blob, error) {
	blob := Blob{Key: prefix + rand.Text()[:12]}
	data, err := encode(value)
	if err != nil {
		return blob, err
	}
	for chunk := range slices.Chunk(data, blobChunk) {
		if err := b.state.put(ctx, blob.chunkKey(blob.Chunks), chunk); err != nil {
			return blob, err
		}
		blob.Chunks++
	}
	return blob, nil
}

// GetBlob reads what [PutBlob] stored.
func GetBlob[T any](ctx context.Context, b *Bus, blob Blob) (value T, err error) {
	var data []byte
	for i := range blob.Chunks {
		chunk, _, err := b.state.get(ctx, blob.chunkKey(i))
		if err != nil {
			return value, fmt.Errorf("read %s: %w", blob.Key, err)
		}
		data = append(data, chunk...)
	}
	return decode[T](data)
}

func (b Blob) chunkKey(i int) string { return fmt.Sprintf("%s.%d", b.Key, i) }
