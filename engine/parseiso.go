package engine

// scanner reads the fields of a date. After a failure, it stays failed.
type scanner struct {
	rest   []byte
	failed bool
}

// number reads from least to most digits.
func (s *scanner) number(least, most int) int {
	v, n := 0, 0
	for n < most && n < len(s.rest) && s.rest[n]-'0' <= 9 {
		v = v*10 + int(s.rest[n]-'0')
		n++
	}
	s.failed = s.failed || n < least
	s.rest = s.rest[n:]
	return v
}

func (s *scanner) accept(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) acceptText(text string) bool {
	if len(s.rest) < len(text) || string(s.rest[:len(text)]) != text {
		return false
	}
	s.rest = s.rest[len(text):]
	return true
}

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }
func (s *scanner) done() bool      { return !s.failed && len(s.rest) == 0 }

// fraction reads up to most digits after a decimal point, as nanoseconds.
func (s *scanner) fraction(most int) int32 {
	before := len(s.rest)
	v := s.number(1, most)
	for n := before - len(s.rest); n < 9; n++ {
		v *= 10
	}
	return int32(v)
}

// offset reads Z, +8, +08, +0800, +08:00 or +08:00:00, if one is next.
func (s *scanner) offset() (seconds int64, found bool) {
	if s.accept('Z') {
		return 0, true
	}
	named := s.acceptText("GMT") || s.acceptText("UTC")
	negative := s.accept('-')
	if !negative && !s.accept('+') {
		return 0, named
	}
	hours, minutes, extra := s.number(1, 2), 0, 0
	if s.accept(':') || len(s.rest) > 0 && s.rest[0]-'0' <= 9 {
		minutes = s.number(2, 2)
		if s.accept(':') {
			extra = s.number(2, 2)
		}
	}
	s.require(hours < 24 && minutes < 60 && extra < 60)
	seconds = int64(hours*3600 + minutes*60 + extra)
	if negative {
		seconds = -seconds
	}
	return seconds, true
}

// clock reads what follows the hour: minutes, and perhaps seconds and a fraction.
func (s *scanner) clock(hours int) (seconds int64, nanos int32) {
	s.require(s.accept(':'))
	minutes, second := s.number(1, 2), 0
	if s.accept(':') {
		second = s.number(1, 2)
		if s.accept('.') {
			nanos = s.fraction(9)
		}
	}
	s.require(minutes < 60 && second < 60)
	return int64(hours*3600 + minutes*60 + second), nanos
}

// parseISO reads what databases print and the like: a time, or a date with the
// year first and perhaps a time and an offset.
func parseISO(text []byte) (m moment, ok bool) {
	s := scanner{rest: text}
	negative := s.accept('-')
	if s.acceptText("infinity") {
		m.seconds = Infinity
		if negative {
			m.seconds = -Infinity
		}
		return m, s.done()
	}
	before := len(s.rest)
	first := s.number(1, 7)
	if len(s.rest) > 0 && s.rest[0] == ':' {
		seconds, nanos := s.clock(first)
		total := seconds*nanosPerSecond + int64(nanos)
		if negative {
			total = -total
		}
		seconds, rest := floorDivide(total, nanosPerSecond)
		return moment{seconds: seconds, nanos: int32(rest), clockOnly: true}, s.done() && first < 1_000_000
	}
	if negative || before-len(s.rest) < 4 || len(s.rest) == 0 || s.rest[0] != '-' && s.rest[0] != '/' {
		return m, false
	}
	separator := s.rest[0]
	s.rest = s.rest[1:]
	year, month := first, s.number(1, 2)
	s.require(s.accept(separator))
	day := s.number(1, 2)
	if len(s.rest) > 0 && string(s.rest) != " BC" {
		s.require(s.accept(' ') || s.accept('T'))
		hours := s.number(1, 2)
		s.require(hours < 24)
		m.seconds, m.nanos = s.clock(hours)
		if len(s.rest) > 0 && string(s.rest) != " BC" {
			s.accept(' ')
			var offset int64
			offset, m.instant = s.offset()
			s.require(m.instant)
			m.seconds -= offset
		}
	}
	if s.acceptText(" BC") {
		year = 1 - year
	}
	days, exists := EpochDay(year, month, day)
	m.seconds += days * secondsPerDay
	return m, exists && first != 0 && s.done()
}
