package engine

import (
	"bytes"
	"time"
)

// dateFields collects what the parts of a pattern have read.
type dateFields struct {
	year, month, day, dayOfYear int
	hour, minute, second        int
	nanos                       int32
	halfDayClock, afternoon     bool
	offset                      int64
}

func (p *Pattern) parse(text []byte) (moment, bool) {
	if p.fixed != nil {
		if seconds, ok := p.fixed.parse(text); ok {
			return moment{seconds: seconds, clockOnly: !p.hasDate}, true
		}
	}
	s := scanner{rest: text}
	f := dateFields{year: 1970, month: 1, day: 1}
	for i, part := range p.parts {
		var next patternPart
		if i+1 < len(p.parts) {
			next = p.parts[i+1]
		}
		// Between numbers with nothing to part them, only the width tells.
		packed := next.numeric() || i > 0 && p.parts[i-1].numeric()
		f.read(&s, part, packed)
		// DataX takes, and drops, a fraction that the pattern does not mention.
		if part.letter == 's' && i == len(p.parts)-1 && s.accept('.') {
			f.nanos = s.fraction(9)
		}
		if s.failed {
			return moment{}, false
		}
	}
	days, exists := EpochDay(f.year, f.month, f.day)
	if f.dayOfYear > 0 && exists {
		first, _ := EpochDay(f.year, 1, 1)
		days = first + int64(f.dayOfYear-1)
		year, _, _ := CivilDay(days)
		exists = year == f.year
	}
	if f.halfDayClock && f.afternoon && f.hour < 12 {
		f.hour += 12
	}
	seconds := days*secondsPerDay + int64(f.hour*3600+f.minute*60+f.second) - f.offset
	return moment{seconds: seconds, nanos: f.nanos, instant: p.hasZone, clockOnly: !p.hasDate && !p.hasZone},
		exists && s.done()
}

func (f *dateFields) read(s *scanner, part patternPart, packed bool) {
	number := func(usualWidth, lowest, highest int) int {
		least, most := 1, max(usualWidth, part.count)
		if packed {
			least, most = part.count, part.count
		}
		v := s.number(least, most)
		s.require(v >= lowest && v <= highest)
		return v
	}
	switch part.letter {
	case 0:
		s.require(s.acceptText(part.literal))
	case 'y', 'Y':
		before := len(s.rest)
		f.year = number(4, 0, 9999)
		if digits := before - len(s.rest); digits == 2 && part.count <= 2 {
			// Java's rule: from 80 years ago to 20 years on.
			earliest := time.Now().Year() - 80
			f.year = earliest + (f.year-earliest%100+100)%100
		} else {
			s.require(digits >= 4 && f.year > 0)
		}
	case 'M':
		if part.count < 3 {
			f.month = number(2, 1, 12)
		} else {
			f.month = 1 + s.name(12, func(i int) string { return time.Month(i + 1).String() })
		}
	case 'd':
		f.day = number(2, 1, 31)
	case 'D':
		f.dayOfYear = number(3, 1, 366)
	case 'H':
		f.hour = number(2, 0, 23)
	case 'k':
		f.hour = number(2, 1, 24) % 24
	case 'K', 'h':
		// Java takes 13 to 23 here too, and jobs that meant HH rely on it.
		f.hour, f.halfDayClock = number(2, 0, 23), true
	case 'm':
		f.minute = number(2, 0, 59)
	case 's':
		f.second = number(2, 0, 59)
	case 'S':
		f.nanos = s.fraction(9)
	case 'a':
		f.afternoon = s.name(2, func(i int) string { return [...]string{"AM", "PM"}[i] }) == 1
		if !f.afternoon && f.halfDayClock && f.hour == 12 {
			f.hour = 0
		}
	case 'E':
		s.name(7, func(i int) string { return time.Weekday(i).String() })
	default:
		var found bool
		f.offset, found = s.offset()
		s.require(found)
	}
}

// name reads one of count English names, whole or by its first three letters.
func (s *scanner) name(count int, nameOf func(int) string) int {
	for i := range count {
		name := nameOf(i)
		for _, n := range [...]int{len(name), min(len(name), 3)} {
			if len(s.rest) >= n && bytes.EqualFold(s.rest[:n], []byte(name[:n])) {
				s.rest = s.rest[n:]
				return i
			}
		}
	}
	s.failed = true
	return 0
}
