package orc

import (
	"github.com/dray-sync/dray/plugins/internal/columnar"
	"github.com/dray-sync/dray/plugins/internal/compression"
)

// sink is a stream being written.
type sink struct {
	*writer
	plain []byte
	spool columnar.Spool
}

// pack compresses the full chunks, or all.
func (s *sink) pack(all bool) error {
	rest := s.plain
	for len(rest) >= writtenBlock || all && len(rest) > 0 {
		chunk := rest[:min(len(rest), writtenBlock)]
		rest = rest[len(chunk):]
		if s.blocks.Codec == compression.None {
			s.spool.Add(chunk)
			continue
		}
		var err error
		if s.packed, err = s.blocks.Pack(s.packed, chunk); err != nil {
			return err
		}
		header := len(chunk)<<1 | 1
		if len(s.packed) < len(chunk) {
			header, chunk = len(s.packed)<<1, s.packed
		}
		s.spool.Add([]byte{byte(header), byte(header >> 8), byte(header >> 16)})
		s.spool.Add(chunk)
	}
	s.plain = s.plain[:copy(s.plain, rest)]
	return nil
}
