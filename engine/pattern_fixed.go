package engine

import (
	"encoding/binary"
	"strings"
)

// fixedPattern is the fast path of a pattern such as yyyy-MM-dd HH:mm:ss. It
// takes only what the general path would read or print the same.
type fixedPattern struct {
	// blank is the text with 0 for every digit, and words covers it.
	blank []byte
	words []fixedWord
	// places has where each of fixedLetters starts, or -1.
	places [len(fixedLetters)]int
}

// fixedWord checks eight bytes at once: after the XOR with blank, adding bias
// sets the top bit of a digit above 9 and of any other byte above 0.
type fixedWord struct {
	at          int
	blank, bias uint64
}

const fixedLetters = "yMdHms"

func fixedOf(parts []patternPart) *fixedPattern {
	f := &fixedPattern{places: [...]int{-1, -1, -1, -1, -1, -1}}
	var bias string
	for _, part := range parts {
		field, width := strings.IndexByte(fixedLetters, part.letter), 2
		if part.letter == 'y' {
			width = 4
		}
		switch {
		case part.letter == 0:
			f.blank, bias = append(f.blank, part.literal...), bias+strings.Repeat("\x7f", len(part.literal))
		case field < 0 || part.count != width || f.places[field] >= 0:
			return nil
		default:
			f.places[field] = len(f.blank)
			f.blank, bias = append(f.blank, "0000"[:width]...), bias+strings.Repeat("\x76", width)
		}
	}
	if len(f.blank) < 8 {
		return nil
	}
	for next := 0; next < len(f.blank); next += 8 {
		at := min(next, len(f.blank)-8)
		f.words = append(f.words, fixedWord{at, binary.LittleEndian.Uint64(f.blank[at:]), binary.LittleEndian.Uint64([]byte(bias[at:]))})
	}
	return f
}

// pairAt is the value of two digits, or absent if the pattern has no such field.
func pairAt(text []byte, at, absent int) int {
	if at < 0 {
		return absent
	}
	return int(text[at+1]) + int(text[at])*10 - '0'*11
}

func (f *fixedPattern) parse(text []byte) (seconds int64, ok bool) {
	if len(text) != len(f.blank) {
		return 0, false
	}
	var wrong uint64
	for _, word := range f.words {
		differs := binary.LittleEndian.Uint64(text[word.at:word.at+8]) ^ word.blank
		wrong |= differs | (differs + word.bias)
	}
	year := 1970
	if at := f.places[0]; at >= 0 {
		year = pairAt(text, at, 0)*100 + pairAt(text, at+2, 0)
	}
	hour, minute, second := pairAt(text, f.places[3], 0), pairAt(text, f.places[4], 0), pairAt(text, f.places[5], 0)
	if wrong&0x8080808080808080 != 0 || year == 0 || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	days, exists := EpochDay(year, pairAt(text, f.places[1], 1), pairAt(text, f.places[2], 1))
	return days*secondsPerDay + int64(hour*3600+minute*60+second), exists
}

// print declines years that do not have four digits.
func (f *fixedPattern) print(dst []byte, wall int64) (text []byte, ok bool) {
	days, seconds := floorDivide(wall, secondsPerDay)
	year, month, day := CivilDay(days)
	if year < 1 || year > 9999 {
		return dst, false
	}
	text = append(dst, f.blank...)
	own, date, clock := text[len(dst):], dateDigits(year, month, day), clockDigits(uint64(seconds))
	if at := f.places[0]; at >= 0 {
		binary.LittleEndian.PutUint32(own[at:], uint32(date))
	}
	for i, pair := range [...]uint64{date >> 32, date >> 48, clock, clock >> 24, clock >> 48} {
		if at := f.places[i+1]; at >= 0 {
			binary.LittleEndian.PutUint16(own[at:], uint16(pair))
		}
	}
	return text, true
}
