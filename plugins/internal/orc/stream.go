package orc

import (
	"cmp"
	"encoding/binary"

	"github.com/dray-sync/dray/plugins/internal/columnar"
	"github.com/dray-sync/dray/plugins/internal/compression"
)

// stream gives the plain bytes of one stream. After an error it gives zeros,
// so that decoders need check only once for many values.
type stream struct {
	*reader
	// section is nil if the stripe lacks the stream.
	section       *columnar.Section
	start         int64
	unread, plain []byte
	err           error
}

func (s *stream) fail(err error) { s.err, s.unread = cmp.Or(s.err, err), nil }

// refill replaces unread with the next chunk, which may be empty.
func (s *stream) refill() bool {
	var err error
	switch {
	case s.err != nil:
	case s.section == nil || s.section.Left() == 0:
		err = columnar.ErrCutShort
	case s.blocks.Codec == compression.None:
		s.unread, err = s.section.Take(int(min(s.section.Left(), 32<<10)))
	default:
		err = s.readChunk()
	}
	if err != nil {
		s.fail(err)
	}
	return s.err == nil
}

func (s *stream) readChunk() error {
	head, err := s.section.Take(3)
	if err != nil {
		return err
	}
	header := int(head[0]) | int(head[1])<<8 | int(head[2])<<16
	if s.unread, err = s.section.Take(header >> 1); err != nil || header&1 != 0 {
		return err
	}
	s.plain, err = s.blocks.Expand(s.plain, s.unread, s.blockSize)
	s.unread = s.plain
	return err
}

func (s *stream) byte() byte {
	for len(s.unread) == 0 {
		if !s.refill() {
			return 0
		}
	}
	b := s.unread[0]
	s.unread = s.unread[1:]
	return b
}

// appendBytes grows dst only by what the stream really holds.
func (s *stream) appendBytes(dst []byte, n int64) []byte {
	if n < 0 || n > columnar.MaxBlock {
		s.fail(errDamaged)
		return dst
	}
	for int64(len(s.unread)) < n {
		dst, n = append(dst, s.unread...), n-int64(len(s.unread))
		if !s.refill() {
			return dst
		}
	}
	dst, s.unread = append(dst, s.unread[:n]...), s.unread[n:]
	return dst
}

func (s *stream) littleEndian(size int) (v uint64) {
	if len(s.unread) >= 8 {
		v, s.unread = binary.LittleEndian.Uint64(s.unread)&(1<<(8*size)-1), s.unread[size:]
		return v
	}
	for i := range size {
		v |= uint64(s.byte()) << (8 * i)
	}
	return v
}

func (s *stream) bigEndian(size int) (v uint64) {
	for range size {
		v = v<<8 | uint64(s.byte())
	}
	return v
}

func (s *stream) varint() (v uint64) {
	for shift := 0; shift < 70; shift += 7 {
		b := s.byte()
		if v |= uint64(b&0x7f) << shift; b < 0x80 {
			return v
		}
	}
	s.fail(errDamaged)
	return 0
}
