package engine

import "github.com/dray-sync/dray/internal/swar"

// quickCast casts the rows from one on, and stops at the first that is NULL,
// narrowed, dirty or just unusual, which it leaves to the column's [cast].
type quickCast func(dst, src *Column, from int) (stopped int)

// quickCastOf returns nil for all but the commonest casts of text files.
func quickCastOf(from, to Kind) quickCast {
	switch {
	case to == Int64 && (from == Text || from == Integer || from == Decimal):
		return digitsToInts
	case to == Bool && from == Integer:
		return digitsToBools
	case to == Date && from == Timestamp:
		return midnightsToDates
	}
	return nil
}

// digitsToInts stops at a NULL because its text is empty.
func digitsToInts(dst, src *Column, row int) int {
	ints, data, start := dst.Ints, src.Data, src.startOf(row)
	for _, end := range src.Ends[row:] {
		v, ok := swar.Int(data[start:end])
		if !ok {
			break
		}
		ints, start = append(ints, v), end
	}
	dst.Ints = ints
	return len(ints)
}

func digitsToBools(dst, src *Column, row int) int {
	stopped := digitsToInts(dst, src, row)
	for i, v := range dst.Ints[row:] {
		dst.Ints[row+i] = int64(min(uint64(v), 1))
	}
	return stopped
}

// midnightsToDates stops at infinity because that is no midnight.
func midnightsToDates(dst, src *Column, row int) int {
	for ; row < len(src.Ints) && src.Ints[row]%secondsPerDay == 0 && src.Nanos[row] == 0 && !src.IsNull(row); row++ {
		dst.AppendInt(src.Ints[row] / secondsPerDay)
	}
	return row
}
