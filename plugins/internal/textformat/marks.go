package textformat

import (
	"bytes"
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
