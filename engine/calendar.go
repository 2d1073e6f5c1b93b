package engine

const (
	secondsPerDay  = 86_400
	nanosPerSecond = 1_000_000_000
	// Days from 0000-03-01, where the 400-year cycles start, to 1970-01-01.
	epochShift   = 719_468
	daysPerCycle = 146_097
)

// EpochDay is the Date of a day in the proleptic Gregorian calendar, in which
// year 0 is 1 BC. ok is false for a day that does not exist.
func EpochDay(year, month, day int) (days int64, ok bool) {
	if month < 1 || month > 12 || day < 1 || day > 28 && day > daysIn(year, month) {
		return 0, false
	}
	y := int64(year)
	if month <= 2 {
		y--
	}
	cycle, yearOfCycle := floorDivide(y, 400)
	dayOfYear := int64((153*((month+9)%12)+2)/5 + day - 1)
	return cycle*daysPerCycle + yearOfCycle*365 + yearOfCycle/4 - yearOfCycle/100 + dayOfYear - epochShift, true
}

// CivilDay is the inverse of [EpochDay].
func CivilDay(days int64) (year, month, day int) {
	cycle, rest := floorDivide(days+epochShift, daysPerCycle)
	dayOfCycle := uint32(rest)
	yearOfCycle := (dayOfCycle - dayOfCycle/1460 + dayOfCycle/36524 - dayOfCycle/146096) / 365
	dayOfYear := dayOfCycle - (365*yearOfCycle + yearOfCycle/4 - yearOfCycle/100)
	sinceMarch := (5*dayOfYear + 2) / 153
	year, month, day = int(cycle*400)+int(yearOfCycle), int(sinceMarch)+3, int(dayOfYear-(153*sinceMarch+2)/5)+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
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
