package engine

const (
	secondsPerDay  = 86_400
	nanosPerSecond = 1_000_000_000
	// Days from 0000-03-01, where the 400-year cycles start, to 1970-01-01.
	epochShift   = 719_468
	daysPerCycle = 146_097
	// Adding this many cycles makes every year positive, and unsigned division is the quicker.
	cycleShift = 1 << 32
)

// EpochDay is the Date of a day in the proleptic Gregorian calendar, in which
// year 0 is 1 BC. ok is false for a day that does not exist.
func EpochDay(year, month, day int) (days int64, ok bool) {
	if uint(month-1) > 11 || uint(day-1) > 27 && (day < 1 || day > daysIn(year, month)) {
		return 0, false
	}
	// Years start in March. early is 1 before that, without a branch to mispredict.
	early := uint64(int64(month)-3) >> 63
	y, m := uint64(year)+400*cycleShift-early, uint64(month)+12*early
	centuries := y / 100
	return int64(1461*y/4-centuries+centuries/4+(979*m-2919)/32) + int64(day) - 1 - epochShift - daysPerCycle*cycleShift, true
}

// CivilDay is the inverse of [EpochDay].
func CivilDay(days int64) (year, month, day int) {
	// The method of Neri and Schneider, "Euclidean affine functions and their application to calendar algorithms".
	quarters := 4*uint64(days+epochShift+daysPerCycle*cycleShift) + 3
	century := quarters / daysPerCycle
	ofCentury := uint32(quarters-century*daysPerCycle) | 3
	dayOfYear := ofCentury % 1461 / 4
	monthAndDay, early := 2141*dayOfYear+197_913, (305-dayOfYear)>>31
	year = int(int64(100*century+uint64(ofCentury/1461+early)) - 400*cycleShift)
	return year, int(monthAndDay>>16 - 12*early), int(monthAndDay&0xffff/2141) + 1
}

func daysIn(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month/8)%2
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// floorDivide rounds down, so that the remainder is never negative.
func floorDivide(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func isInfinite(v int64) bool { return v == Infinity || v == -Infinity }
