package compression

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// The codecs that only blocks have, since they have no framing of their own.
const (
	RawSnappy  Codec = "snappy"
	RawLZ4     Codec = "lz4"
	RawDeflate Codec = "zlib"
	Brotli     Codec = "brotli"
)

var errTooLarge = errors.New("it expands past the size that it may have")

// Blocks packs and expands one block at a time, and keeps its codec's tables
// between them. It needs no closing.
type Blocks struct {
	Codec Codec

	source   bytes.Reader
	inflater io.Reader
	unzstd   *zstd.Decoder

	deflater interface {
		io.WriteCloser
		Reset(io.Writer)
	}
	zstd *zstd.Encoder
	lz4  *lz4.Compressor
}

// Expand returns at most limit plain bytes, in dst's memory if that is enough.
func (b *Blocks) Expand(dst, packed []byte, limit int) (plain []byte, err error) {
	switch b.Codec {
	case RawSnappy:
		plain, err = expandSnappy(dst, packed, limit)
	case RawLZ4:
		plain, err = expandLZ4(dst, packed, limit)
	default:
		plain, err = b.expandStream(dst, packed, limit)
	}
	if err != nil {
		return dst[:0], fmt.Errorf("a block of %s data is damaged: %w", b.Codec, err)
	}
	return plain, nil
}

func expandSnappy(dst, packed []byte, limit int) ([]byte, error) {
	// No snappy tag gives more than 64 bytes for 3.
	size, err := s2.DecodedLen(packed)
	if err == nil && size > min(limit, 32*len(packed)) {
		return nil, errTooLarge
	}
	return s2.Decode(dst[:cap(dst)], packed)
}

func expandLZ4(dst, packed []byte, limit int) ([]byte, error) {
	limit = min(limit, 256*len(packed))
	dst = slices.Grow(dst[:0], limit)[:limit]
	n, err := lz4.UncompressBlock(packed, dst)
	return dst[:n], err
}

func (b *Blocks) expandStream(dst, packed []byte, limit int) ([]byte, error) {
	b.source.Reset(packed)
	r, err := b.restart()
	if err != nil {
		return nil, err
	}
	plain := bytes.NewBuffer(dst[:0])
	if _, err = plain.ReadFrom(io.LimitReader(r, int64(limit)+1)); plain.Len() > limit {
		err = errTooLarge
	}
	return plain.Bytes(), err
}

func (b *Blocks) restart() (_ io.Reader, err error) {
	switch r := b.inflater.(type) {
	case *gzip.Reader:
		return r, r.Reset(&b.source)
	case zlib.Resetter: // Raw deflate's readers are this too.
		return b.inflater, r.Reset(&b.source, nil)
	}
	var r io.Reader
	switch b.Codec {
	case Zstd:
		if b.unzstd == nil {
			if b.unzstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)); err != nil {
				return nil, err
			}
		}
		return b.unzstd, b.unzstd.Reset(&b.source)
	case Brotli:
		r = brotli.NewReader(&b.source)
	case RawDeflate:
		r = flate.NewReader(&b.source)
	case Deflate:
		r, err = zlib.NewReader(&b.source) // A block has one member, and this reader can be used again.
	default:
		r, err = b.Codec.NewReader(&b.source)
	}
	if err == nil {
		b.inflater = r
	}
	return r, err
}

// Pack returns the packed block, in dst's memory if that is enough.
func (b *Blocks) Pack(dst, plain []byte) (packed []byte, err error) {
	switch b.Codec {
	case RawSnappy:
		return s2.EncodeSnappy(dst[:cap(dst)], plain), nil
	case RawLZ4:
		if b.lz4 == nil {
			b.lz4 = new(lz4.Compressor)
		}
		dst = slices.Grow(dst[:0], lz4.CompressBlockBound(len(plain)))
		n, err := b.lz4.CompressBlock(plain, dst[:cap(dst)])
		return dst[:n], err
	case Zstd:
		if b.zstd == nil {
			if b.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true)); err != nil {
				return nil, err
			}
		}
		return b.zstd.EncodeAll(plain, dst[:0]), nil
	case Gzip, RawDeflate:
		return b.deflate(dst, plain)
	}
	return append(dst[:0], plain...), nil
}

func (b *Blocks) deflate(dst, plain []byte) ([]byte, error) {
	packed := bytes.NewBuffer(dst[:0])
	switch {
	case b.deflater != nil:
		b.deflater.Reset(packed)
	case b.Codec == Gzip:
		b.deflater = gzip.NewWriter(packed)
	default:
		b.deflater, _ = flate.NewWriter(packed, flate.DefaultCompression) // Only a bad level fails.
	}
	_, err := b.deflater.Write(plain)
	err = errors.Join(err, b.deflater.Close())
	return packed.Bytes(), err
}
