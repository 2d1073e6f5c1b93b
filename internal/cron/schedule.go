package cron

import "time"

// Schedule is a parsed expression, in a time zone.
//
// Where summer time changes, one that fires in every hour follows the real
// clock. Any other fires once in a repeated hour, and makes up for a skipped
// one as the clock jumps.
type Schedule struct {
	seconds, minutes, hours, months, years set
	onDay                                  func(day time.Time) bool
	hourly                                 bool
	zone                                   *time.Location
}

// Next is the first firing after a time, or zero if there is none.
func (s *Schedule) Next(after time.Time) time.Time {
	for from := after.Unix() + 1; ; {
		local := time.Unix(from, 0).In(s.zone)
		start, end := local.ZoneBounds()
		// Past its table of shifts, Go may end a zone at the very time asked about.
		if !end.IsZero() && !end.After(local) {
			end = local.Add(time.Hour)
		}
		offset := s.offset(from)
		wall := from + offset
		if !s.hourly && !start.IsZero() {
			// This is where the clock stood when it was changed.
			if left := start.Unix() + s.offset(start.Unix()-1); from == start.Unix() || left > wall {
				wall = left
			}
		}
		wall, found := s.wallFrom(wall)
		switch at := max(wall-offset, from); {
		case !found:
			return time.Time{}
		case end.IsZero() || at < end.Unix():
			return time.Unix(at, 0).In(s.zone)
		}
		from = end.Unix()
	}
}

func (s *Schedule) offset(unix int64) int64 {
	_, offset := time.Unix(unix, 0).In(s.zone).Zone()
	return int64(offset)
}

// wallFrom finds the first reading of a wall clock that matches, from this one on.
func (s *Schedule) wallFrom(wall int64) (int64, bool) {
	for t := time.Unix(max(wall, 0), 0).UTC(); t.Year() <= lastYear; {
		unit := time.Second
		switch hour, minute, second := t.Clock(); {
		case !s.years[t.Year()] || !s.months[t.Month()] || !s.onDay(t):
			unit = 24 * time.Hour
		case !s.hours[hour]:
			unit = time.Hour
		case !s.minutes[minute]:
			unit = time.Minute
		case s.seconds[second]:
			return t.Unix(), true
		}
		t = t.Truncate(unit).Add(unit)
	}
	return 0, false
}

// Latest is the last firing after one time and up to another, or zero if there is none.
func (s *Schedule) Latest(after, upTo time.Time) (latest time.Time) {
	within := func(t time.Time) bool { return !t.IsZero() && !t.After(upTo) }
	if !within(s.Next(after)) {
		return latest
	}
	// Looking back in growing steps keeps a long outage cheap.
	for back := time.Second; !within(latest); back *= 2 {
		latest = s.Next(upTo.Add(-back))
	}
	for next := s.Next(latest); within(next); next = s.Next(next) {
		latest = next
	}
	return latest
}
