package engine

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Pattern is a compiled Java date pattern, such as yyyy-MM-dd HH:mm:ss.
//
// It differs from SimpleDateFormat where that bends values: the whole text
// must match, 30 February does not roll over, S is a fraction of a second
// rather than a count of milliseconds, and Y is the calendar year.
type Pattern struct {
	text    string
	parts   []patternPart
	hasZone bool
	hasDate bool
	// fixed is nil unless all parts have a usual width.
	fixed *fixedPattern
}

// patternPart is count repeats of a letter, or else a literal.
type patternPart struct {
	letter  byte
	count   int
	literal string
}

const patternLetters = "yYMdDHkKhmsSaEzZX"

func (p patternPart) numeric() bool {
	return strings.IndexByte("yYdDHkKhmsS", p.letter) >= 0 || p.letter == 'M' && p.count < 3
}

// CompilePattern reads a Java date pattern.
func CompilePattern(text string) (*Pattern, error) {
	p := &Pattern{text: text}
	quoted := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case strings.HasPrefix(text[i:], "''"):
			p.addLiteral("'")
			i++
		case c == '\'':
			quoted = !quoted
		case quoted || (c|0x20)-'a' >= 26:
			p.addLiteral(text[i : i+1])
		case strings.IndexByte(patternLetters, c) < 0:
			return nil, fmt.Errorf("the date format %q has the unknown letter %c: use letters of %s, and put other text in single quotes",
				text, c, patternLetters)
		default:
			count := len(text[i:]) - len(strings.TrimLeft(text[i:], text[i:i+1]))
			if count > 9 {
				return nil, fmt.Errorf("the date format %q repeats %c more than 9 times", text, c)
			}
			p.parts = append(p.parts, patternPart{letter: c, count: count})
			p.hasZone = p.hasZone || strings.IndexByte("zZX", c) >= 0
			p.hasDate = p.hasDate || strings.IndexByte("yYMdD", c) >= 0
			i += count - 1
		}
	}
	if quoted {
		return nil, fmt.Errorf("the date format %q has a quote that is not closed", text)
	}
	p.fixed = fixedOf(p.parts)
	return p, nil
}

// HasZone reports whether text in this pattern is an instant.
func (p *Pattern) HasZone() bool { return p.hasZone }

// Format writes a time as it is in its own zone.
func (p *Pattern) Format(t time.Time) string {
	_, offset := t.Zone()
	return string(p.print(nil, t.Unix()+int64(offset), int32(t.Nanosecond()), offset))
}

func (p *Pattern) addLiteral(text string) {
	if n := len(p.parts); n > 0 && p.parts[n-1].letter == 0 {
		p.parts[n-1].literal += text
		return
	}
	p.parts = append(p.parts, patternPart{literal: text})
}

func (p *Pattern) print(dst []byte, wall int64, nanos int32, offset int) []byte {
	if p.fixed != nil {
		if text, ok := p.fixed.print(dst, wall); ok {
			return text
		}
	}
	t := time.Unix(wall, 0).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	for _, part := range p.parts {
		switch n := part.count; part.letter {
		case 0:
			dst = append(dst, part.literal...)
		case 'y', 'Y':
			if n == 2 {
				dst = appendPadded(dst, year%100, n)
			} else {
				dst = appendPadded(dst, year, n)
			}
		case 'M':
			if n < 3 {
				dst = appendPadded(dst, int(month), n)
			} else {
				dst = appendName(dst, month.String(), n)
			}
		case 'd':
			dst = appendPadded(dst, day, n)
		case 'D':
			dst = appendPadded(dst, t.YearDay(), n)
		case 'H':
			dst = appendPadded(dst, hour, n)
		case 'k':
			dst = appendPadded(dst, (hour+23)%24+1, n)
		case 'K':
			dst = appendPadded(dst, hour%12, n)
		case 'h':
			dst = appendPadded(dst, (hour+11)%12+1, n)
		case 'm':
			dst = appendPadded(dst, minute, n)
		case 's':
			dst = appendPadded(dst, second, n)
		case 'S':
			dst = appendPadded(dst, int(nanos), 9)
			dst = dst[:len(dst)-9+max(n, 3)]
		case 'a':
			dst = append(dst, "AP"[hour/12], 'M')
		case 'E':
			dst = appendName(dst, t.Weekday().String(), n)
		default:
			dst = appendOffset(dst, offset, part)
		}
	}
	return dst
}

func appendPadded(dst []byte, v, width int) []byte {
	if v < 0 {
		dst, v = append(dst, '-'), -v
	}
	for limit := 10; width > 1; width, limit = width-1, limit*10 {
		if v < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(v), 10)
}

func appendName(dst []byte, name string, count int) []byte {
	if count < 4 {
		name = name[:3]
	}
	return append(dst, name...)
}

func appendOffset(dst []byte, offset int, part patternPart) []byte {
	if part.letter == 'X' && offset == 0 {
		return append(dst, 'Z')
	}
	if part.letter == 'z' {
		dst = append(dst, "GMT"...)
	}
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = appendPadded(append(dst, sign), offset/3600, 2)
	switch {
	case part.letter == 'X' && part.count == 1 && offset%3600 == 0:
		return dst
	case part.letter == 'z' || part.letter == 'X' && part.count > 2:
		dst = append(dst, ':')
	}
	return appendPadded(dst, offset/60%60, 2)
}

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
