package engine

import "time"

// moment is a date or time of any kind, on its way to another kind.
type moment struct {
	seconds int64
	nanos   int32
	// instant says that seconds is Unix time rather than a wall clock.
	instant bool
	// clockOnly says that there was no date: seconds counts from midnight.
	clockOnly bool
}

func momentAt(c *Column, row int) moment {
	v := c.Ints[row]
	switch {
	case c.Kind.hasNanos():
		return moment{seconds: v, nanos: c.Nanos[row], instant: c.Kind == Instant}
	case c.Kind == Time:
		seconds, nanos := floorDivide(v, nanosPerSecond)
		return moment{seconds: seconds, nanos: int32(nanos), clockOnly: true}
	case isInfinite(v):
		return moment{seconds: v}
	}
	return moment{seconds: v * secondsPerDay}
}

func (m moment) wall(zone *time.Location) int64 {
	if m.instant {
		return WallClock(zone, m.seconds)
	}
	return m.seconds
}

func (m moment) unix(zone *time.Location) int64 {
	if m.instant {
		return m.seconds
	}
	return UnixTime(zone, m.seconds)
}

// appendTo adds the moment to a column of dates or times. cut tells that the
// column's kind had no room for the date or the time of day.
func (m moment) appendTo(c *Column, zone *time.Location) (cut bool, err error) {
	if c.Kind == Instant {
		c.AppendTimestamp(m.unix(zone), m.nanos)
		return false, nil
	}
	wall := m.wall(zone)
	days, clock := floorDivide(wall, secondsPerDay)
	switch {
	case c.Kind == Timestamp:
		c.AppendTimestamp(wall, m.nanos)
	case c.Kind == Date && m.clockOnly, c.Kind == Time && isInfinite(wall):
		return false, errOutOfRange
	case isInfinite(wall):
		c.AppendInt(wall)
	case c.Kind == Date:
		c.AppendInt(days)
		cut = clock != 0 || m.nanos != 0
	case m.clockOnly:
		c.AppendInt(wall*nanosPerSecond + int64(m.nanos))
	default:
		c.AppendInt(clock*nanosPerSecond + int64(m.nanos))
		cut = days != 0
	}
	return cut, nil
}
