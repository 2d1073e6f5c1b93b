package engine

import (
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
