package engine

import "strings"

// fixedPattern is the fast path of a pattern such as yyyy-MM-dd HH:mm:ss. It
// takes only text that the general path would read the same.
type fixedPattern struct {
	// literals has what each byte must be, and fields its field, or -1 for a literal.
	literals []byte
	fields   []int8
	// start has the fields before any digit: zero, or the default of one that is absent.
	start [len(fixedLetters)]int
}

const fixedLetters = "yMdHms"

func fixedOf(parts []patternPart) *fixedPattern {
	f := &fixedPattern{start: [...]int{1970, 1, 1, 0, 0, 0}}
	seen := map[int]bool{}
	for _, part := range parts {
		field, width := strings.IndexByte(fixedLetters, part.letter), 2
		if part.letter == 'y' {
			width = 4
		}
		switch {
		case part.letter == 0:
			f.literals = append(f.literals, part.literal...)
		case field < 0 || part.count != width || seen[field]:
			return nil
		default:
			f.literals, f.start[field], seen[field] = append(f.literals, make([]byte, width)...), 0, true
		}
		for len(f.fields) < len(f.literals) {
			f.fields = append(f.fields, int8(field))
		}
	}
	return f
}

func (f *fixedPattern) parse(text []byte) (seconds int64, ok bool) {
	if len(text) != len(f.fields) {
		return 0, false
	}
	v := f.start
	for i, field := range f.fields {
		if c := text[i]; field >= 0 && c-'0' <= 9 {
			v[field] = v[field]*10 + int(c-'0')
		} else if field >= 0 || c != f.literals[i] {
			return 0, false
		}
	}
	if v[0] == 0 || v[1] < 1 || v[1] > 12 || v[3] > 23 || v[4] > 59 || v[5] > 59 {
		return 0, false
	}
	days, exists := EpochDay(v[0], v[1], v[2])
	return days*secondsPerDay + int64(v[3]*3600+v[4]*60+v[5]), exists
}
