package hadoop

import (
	"crypto/md5"
	"encoding/binary"
	"hash"
	"hash/crc32"
)

const bytesPerCRC = 512

// fileSum is what `hadoop fs -checksum` gives: the MD5 of each block's MD5 of
// its chunks' CRC32C. It depends on the block size, so it is worked out for the target's.
type fileSum struct {
	blockSize int64
	table     *crc32.Table

	size   int64
	crc    uint32
	crcs   []byte
	block  hash.Hash
	blocks []byte
}

func newFileSum(blockSize int64) *fileSum {
	return &fileSum{blockSize: blockSize, table: crc32.MakeTable(crc32.Castagnoli), block: md5.New()}
}

func (s *fileSum) add(p []byte) {
	for len(p) > 0 {
		n := min(len(p), bytesPerCRC-int(s.size%bytesPerCRC))
		s.crc, s.size, p = crc32.Update(s.crc, s.table, p[:n]), s.size+int64(n), p[n:]
		if s.size%bytesPerCRC == 0 {
			s.endChunk()
		}
		if s.size%s.blockSize == 0 {
			s.endBlock()
		}
	}
	s.block.Write(s.crcs)
	s.crcs = s.crcs[:0]
}

func (s *fileSum) endChunk() { s.crcs, s.crc = binary.BigEndian.AppendUint32(s.crcs, s.crc), 0 }

func (s *fileSum) endBlock() {
	s.block.Write(s.crcs)
	s.crcs, s.blocks = s.crcs[:0], s.block.Sum(s.blocks)
	s.block.Reset()
}

func (s *fileSum) finish() []byte {
	if s.size%bytesPerCRC != 0 {
		s.endChunk()
	}
	if s.size%s.blockSize != 0 {
		s.endBlock()
	}
	// Hadoop digests the whole of a buffer that grows by doubling.
	padded := 32
	for padded < len(s.blocks) {
		padded *= 2
	}
	sum := md5.Sum(append(s.blocks, make([]byte, padded-len(s.blocks))...))
	return sum[:]
}
