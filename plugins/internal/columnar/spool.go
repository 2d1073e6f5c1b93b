package columnar

import (
	"io"
)

const (
	// GroupBytes is the memory that a row group or stripe may take before it is written.
	GroupBytes = 32 << 20
	// Each column leaves a block part empty.
	spoolBlock = 8 << 10
)

// Arena lends memory to the spools of one file, so that each group reuses the last one's.
type Arena struct {
	free [][]byte
	// Held counts the bytes in all spools.
	Held int
}

func (a *Arena) take() (block []byte) {
	if len(a.free) == 0 {
		return make([]byte, 0, spoolBlock)
	}
	block, a.free = a.free[len(a.free)-1], a.free[:len(a.free)-1]
	return block
}

// Spool gathers bytes until their place in the file is reached.
type Spool struct {
	Arena  *Arena
	blocks [][]byte
	Size   int64
}

// Add copies p.
func (s *Spool) Add(p []byte) {
	a := s.Arena
	s.Size, a.Held = s.Size+int64(len(p)), a.Held+len(p)
	for len(p) > 0 {
		if n := len(s.blocks); n == 0 || len(s.blocks[n-1]) == spoolBlock {
			s.blocks = append(s.blocks, a.take())
		}
		last := &s.blocks[len(s.blocks)-1]
		n := min(len(p), spoolBlock-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
}

// Drain writes all to w, and empties the spool.
func (s *Spool) Drain(w io.Writer) (err error) {
	for _, block := range s.blocks {
		if err == nil {
			_, err = w.Write(block)
		}
		s.Arena.free = append(s.Arena.free, block[:0])
	}
	s.Arena.Held -= int(s.Size)
	s.blocks, s.Size = s.blocks[:0], 0
	return err
}
