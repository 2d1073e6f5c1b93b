package digest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// To find rows that differ, each row is added to three cells of one level. Between
// two sides the rows that agree cancel, and a cell with one row left gives its key's hash.
// Each level has an eighth of the rows of the one before, so some level is sparse
// enough however many rows differ.
const (
	levels        = 9
	cellsPerRow   = 3
	cellsPerLevel = cellsPerRow * 16
	keysShown     = 10
)

// cell has a count, and the sums of the keys' hashes, of the rows' and of a check on both.
type cell [4]int64

// Sum stands for a set of rows.
type Sum struct {
	Rows int64 `json:"rows"`
	// Columns has the sum of the hashes of each column's values, and Whole that of the rows'.
	Columns []uint64   `json:"columns"`
	Whole   uint64     `json:"whole"`
	Cells   []cell     `json:"cells,omitempty"`
	Shown   []shownRow `json:"shown,omitempty"`
}

type shownRow struct {
	Key    uint64   `json:"key"`
	Values []string `json:"values"`
	Hashes []uint16 `json:"hashes"`
}

func checkOf(key, row int64) uint64 { return mix(uint64(key<<32 | row)) }

func (s *Sum) note(keyHash, rowHash uint64) {
	level := min(bits.TrailingZeros64(keyHash)/3, levels-1)
	key, row := int64(keyHash>>32), int64(rowHash>>32)
	check := checkOf(key, row)
	for i := range cellsPerRow {
		const width = cellsPerLevel / cellsPerRow
		c := &s.Cells[level*cellsPerLevel+i*width+int(check>>(8*i)%width)]
		c[0], c[1], c[2], c[3] = c[0]+1, c[1]+key, c[2]+row, c[3]+int64(check)
	}
}

// Add adds a task's receipt.
func (s *Sum) Add(receipt json.RawMessage) error {
	var more Sum
	if err := json.Unmarshal(receipt, &more); err != nil {
		return err
	}
	s.widenTo(&more)
	s.Rows, s.Whole, s.Shown = s.Rows+more.Rows, s.Whole+more.Whole, append(s.Shown, more.Shown...)
	for i, sum := range more.Columns {
		s.Columns[i] += sum
	}
	for i, c := range more.Cells {
		for j := range c {
			s.Cells[i][j] += c[j]
		}
	}
	return nil
}

// widenTo is for a side that has had no task.
func (s *Sum) widenTo(other *Sum) {
	if s.Columns == nil {
		s.Columns, s.Cells = make([]uint64, len(other.Columns)), make([]cell, len(other.Cells))
	}
}

// ColumnsUnlike lists the columns whose values differ.
func (s *Sum) ColumnsUnlike(other *Sum) (columns []int) {
	s.widenTo(other)
	other.widenTo(s)
	for i := range s.Columns {
		if s.Columns[i] != other.Columns[i] {
			columns = append(columns, i)
		}
	}
	return columns
}

// KeysUnlike gives the hashes of some keys whose rows differ. Call ColumnsUnlike first.
func (s *Sum) KeysUnlike(other *Sum) (keys []uint32) {
	for i, own := range s.Cells {
		count, key, row, check := own[0]-other.Cells[i][0], own[1]-other.Cells[i][1], own[2]-other.Cells[i][2], own[3]-other.Cells[i][3]
		if count != 0 && int64(checkOf(key/count, row/count))*count == check && !slices.Contains(keys, uint32(key/count)) && len(keys) < keysShown {
			keys = append(keys, uint32(key/count))
		}
	}
	return keys
}

// Describe says how the rows that a source and a target have shown differ.
func (s *Sum) Describe(target *Sum, schema engine.Schema, key []int) (lines []string) {
	byKey := map[uint64][2][]shownRow{}
	for side, sum := range []*Sum{s, target} {
		for _, row := range sum.Shown {
			both := byKey[row.Key]
			both[side] = append(both[side], row)
			byKey[row.Key] = both
		}
	}
	for both := range maps.Values(byKey) {
		var name []string
		for _, i := range key {
			name = append(name, schema.Label(i)+" "+slices.Concat(both[0], both[1])[0].Values[i])
		}
		if how := howUnlike(both[0], both[1], schema); how != "" {
			lines = append(lines, strings.Join(name, ", ")+": "+how)
		}
	}
	slices.Sort(lines)
	return lines
}

func howUnlike(source, target []shownRow, schema engine.Schema) string {
	switch {
	case target == nil:
		return "missing in the target"
	case source == nil:
		return "only in the target"
	case len(source) != len(target):
		return fmt.Sprintf("%d in the source, but %d in the target", len(source), len(target))
	}
	var changes []string
	for i, hash := range source[0].Hashes {
		if len(source) == 1 && hash != target[0].Hashes[i] {
			changes = append(changes, fmt.Sprintf("%s is %s in the source, but %s in the target", schema.Label(i), source[0].Values[i], target[0].Values[i]))
		}
	}
	return fmt.Sprintf("%.1000s", strings.Join(changes, "; "))
}
