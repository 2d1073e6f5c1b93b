package hive

import (
	"time"

	"github.com/dray-sync/dray/engine"
)

// FirstGregorianDay is 1582-10-15. Hive 2 and Spark 2 count the days before it
// by the Julian calendar, and everything newer by the Gregorian.
const FirstGregorianDay = -141_427

// FromJulian turns a day of old Hive into the day that has the same date now.
func FromJulian(day int64) int64 {
	const (
		// marchOfYearZero is the Julian 0000-03-01, which starts a cycle of four years.
		marchOfYearZero = -719_470
		cycle           = 4*365 + 1
	)
	if day >= FirstGregorianDay || day < marchOfYearZero {
		return day
	}
	n := int(day - marchOfYearZero)
	year := (4*n + 3) / cycle
	march, _ := engine.EpochDay(year, 3, 1)
	return march + int64(n-cycle*year/4)
}

// SecondFromJulian is FromJulian for a time in seconds.
func SecondFromJulian(second int64) int64 {
	if second >= FirstGregorianDay*secondsPerDay {
		return second
	}
	day := (second - secondsPerDay + 1) / secondsPerDay
	return second + (FromJulian(day)-day)*secondsPerDay
}

const year1900 = -2_208_988_800

// JavaWallClock follows java.util.TimeZone, which has today's standard time
// for all times before 1900, and no local mean time.
func JavaWallClock(zone *time.Location, unix int64) int64 {
	const january, july = 1_420_070_400, 1_435_708_800
	if unix >= year1900 {
		return engine.WallClock(zone, unix)
	}
	return unix + min(engine.WallClock(zone, january)-january, engine.WallClock(zone, july)-july)
}

// InstantFromOldJava turns an instant of old Hive into the one that has the same wall clock now.
func InstantFromOldJava(zone *time.Location, unix int64) int64 {
	if unix >= year1900 {
		return unix
	}
	return engine.UnixTime(zone, SecondFromJulian(JavaWallClock(zone, unix)))
}
