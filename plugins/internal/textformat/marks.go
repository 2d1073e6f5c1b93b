package textformat

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/dray-sync/dray/engine"
)

// markRows sets marked for the rows of a column that hold one of these bytes. A
// search over all of the column's data is far quicker than one for each value.
func markRows(marked []bool, c *engine.Column, wanted []byte) []bool {
	marked = slices.Grow(marked[:0], len(c.Ends))[:len(c.Ends)]
	clear(marked)
	for _, b := range wanted {
		for from, row := 0, 0; row < len(c.Ends); from, row = c.Ends[row], row+1 {
			at := bytes.IndexByte(c.Data[from:c.Ends[len(c.Ends)-1]], b)
			if at < 0 {
				break
			}
			for c.Ends[row] <= from+at {
				row++
			}
			marked[row] = true
		}
	}
	return marked
}

// appendPlaces appends the index of each such byte. It goes a word at a time,
// since fields are mostly too short to repay a call of bytes.IndexByte each.
func appendPlaces(places []int, text []byte, wanted byte) []int {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	i := 0
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:]) ^ ones*uint64(wanted)
		for zeros := ^((word&low + low) | word | low); zeros != 0; zeros &= zeros - 1 {
			places = append(places, i+bits.TrailingZeros64(zeros)>>3)
		}
	}
	for ; i < len(text); i++ {
		if text[i] == wanted {
			places = append(places, i)
		}
	}
	return places
}
