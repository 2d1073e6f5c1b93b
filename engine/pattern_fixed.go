package engine

import "strings"

// fixedPattern is the fast path of a pattern such as yyyy-MM-dd HH:mm:ss. It
// takes only text that the general path would read the same.
type fixedPattern struct {
	length int
	// literals has the bytes that are no digits, each with its place.
	literals []fixedLiteral
	// places has where each field starts, or -1.
	places [len(fixedLetters)]int
}

type fixedLiteral struct {
	at int
	is byte
}

const fixedLetters = "yMdHms"

func fixedOf(parts []patternPart) *fixedPattern {
	f := &fixedPattern{places: [...]int{-1, -1, -1, -1, -1, -1}}
	for _, part := range parts {
		field, width := strings.IndexByte(fixedLetters, part.letter), 2
		if part.letter == 'y' {
			width = 4
		}
		switch {
		case part.letter == 0:
			for i := range len(part.literal) {
				f.literals = append(f.literals, fixedLiteral{f.length + i, part.literal[i]})
			}
			f.length += len(part.literal)
		case field < 0 || part.count != width || f.places[field] >= 0:
			return nil
		default:
			f.places[field], f.length = f.length, f.length+width
		}
	}
	return f
}

// pairAt is the value of two digits, or else so far below zero that a year made with it is too.
func pairAt(text []byte, at int) int {
	tens, units := text[at]-'0', text[at+1]-'0'
	if tens > 9 || units > 9 {
		return -1 << 20
	}
	return int(tens)*10 + int(units)
}

func (f *fixedPattern) parse(text []byte) (seconds int64, ok bool) {
	if len(text) != f.length {
		return 0, false
	}
	for _, literal := range f.literals {
		if text[literal.at] != literal.is {
			return 0, false
		}
	}
	v := [...]int{1970, 1, 1, 0, 0, 0}
	for field, at := range &f.places {
		if at >= 0 {
			v[field] = pairAt(text, at)
		}
	}
	if at := f.places[0]; at >= 0 {
		v[0] = v[0]*100 + pairAt(text, at+2)
	}
	if v[0] <= 0 || v[3]|v[4]|v[5] < 0 || v[1] < 1 || v[1] > 12 || v[3] > 23 || v[4] > 59 || v[5] > 59 {
		return 0, false
	}
	days, exists := EpochDay(v[0], v[1], v[2])
	return days*secondsPerDay + int64(v[3]*3600+v[4]*60+v[5]), exists
}
