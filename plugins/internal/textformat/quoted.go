package textformat

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dray-sync/dray/internal/swar"
)

// errShort means that the record may go on beyond the buffer.
var errShort = errors.New("more text is needed")

// nextQuoted reads a record that has a quote or an escape.
func (s *scanner) nextQuoted() error {
	for {
		end, err := s.parseRecord()
		if errors.Is(err, errShort) {
			if err := s.fill(); errors.Is(err, errTooLong) {
				return s.tooLong()
			} else if err != nil {
				return err
			}
			continue
		}
		lineEnd := s.lineEndFrom(s.pos)
		switch {
		case err == nil && end == lineEnd:
			s.pass(end, 1)
		case err == nil:
			s.pass(end, 1+s.countLines(s.buf[s.pos:end]))
		case end <= lineEnd || len(bytes.Trim(s.buf[lineEnd:], "\r\n")) == 0:
			s.pass(lineEnd, 1)
		default:
			// Whether the lines after it are rows or part of a value cannot be told.
			return fmt.Errorf("line %d opens a quote that is not properly closed: mend it, or set csvReaderConfig.useTextQualifier to false",
				s.lines+1)
		}
		return err
	}
}

// parseRecord fills fields, and returns where the record ends or its flaw lies.
func (s *scanner) parseRecord() (end int, err error) {
	if s.fields = s.fields[:s.held]; s.held == 0 {
		s.scratch = s.scratch[:0]
	}
	for i := s.pos; ; i += len(s.delimiter) {
		i = s.skipBlanks(i, s.trim)
		if s.quote != 0 && i < len(s.buf) && s.buf[i] == s.quote {
			i, err = s.parseQuoted(i + 1)
		} else {
			i = s.parseBare(i)
		}
		switch {
		case !s.eof && i+len(s.delimiter) >= len(s.buf):
			return 0, errShort
		case err != nil, i == len(s.buf), s.endsLine(s.buf[i]):
			return i, err
		case !s.delimiterAt(i):
			return i, &flaw{"text follows a closing quote: check fieldDelimiter, double the quotes within a value, " +
				"or set csvReaderConfig.useTextQualifier to false"}
		}
	}
}

func (s *scanner) endsLine(c byte) bool { return c == s.lf.want || c == s.cr.want }

func (s *scanner) delimiterAt(i int) bool {
	return s.buf[i] == s.delimiter[0] && (len(s.delimiter) == 1 || bytes.HasPrefix(s.buf[i:], s.delimiter))
}

func (s *scanner) skipBlanks(i int, wanted bool) int {
	for wanted && i < len(s.buf) && isBlank(s.buf[i]) && !s.delimiterAt(i) && !s.endsLine(s.buf[i]) {
		i++
	}
	return i
}

func (s *scanner) parseBare(start int) (end int) {
	if len(s.delimiter) == 1 && s.escape == 0 {
		end = start + swar.IndexAny(s.buf[start:], s.delimiter[0], s.lf.want, s.cr.want)
		s.addBare(s.buf[start:end])
		return end
	}
	escaped := 0 // The end of the last escape, which trimming must spare.
	for end = start; end < len(s.buf) && !s.endsLine(s.buf[end]) && !s.delimiterAt(end); end++ {
		if s.buf[end] == s.escape && s.escape != 0 && end+1 < len(s.buf) {
			end++
			escaped = end + 1
		}
	}
	if escaped == 0 {
		s.addBare(s.buf[start:end])
		return end
	}
	field := s.buf[start:end]
	for s.trim && start+len(field) > escaped && isBlank(field[len(field)-1]) {
		field = field[:len(field)-1]
	}
	if s.isNull(field) {
		s.fields = append(s.fields, nil)
	} else {
		s.fields = append(s.fields, s.unescape(field, s.escape))
	}
	return end
}

// parseQuoted starts after the opening quote, and ends after the closing one.
func (s *scanner) parseQuoted(start int) (end int, err error) {
	doubled := false
	for end = start; ; end++ {
		i := bytes.IndexByte(s.buf[end:], s.quote)
		if i < 0 {
			return len(s.buf), &flaw{"a quote is never closed: close it, or set csvReaderConfig.useTextQualifier to false"}
		}
		end += i
		if s.backslash {
			if before := s.buf[start:end]; (len(before)-len(bytes.TrimRight(before, `\`)))%2 == 0 {
				break
			}
			continue
		}
		if end+1 == len(s.buf) || s.buf[end+1] != s.quote {
			break
		}
		doubled = true
		end++
	}
	field := s.buf[start:end]
	switch {
	case doubled:
		field = s.unescape(field, s.quote)
	case s.backslash && !s.isNull(field):
		field = s.unescape(field, '\\')
	}
	s.add(field)
	return s.skipBlanks(end+1, true), nil
}

// unescape returns a copy of text in which each escape gives way to what follows it.
func (s *scanner) unescape(text []byte, escape byte) []byte {
	start := len(s.scratch)
	for {
		i := bytes.IndexByte(text, escape)
		if i < 0 || i == len(text)-1 {
			s.scratch = append(s.scratch, text...)
			return s.scratch[start:]
		}
		s.scratch = append(s.scratch, text[:i]...)
		text = s.appendEscaped(text[i+1:])
	}
}

// appendEscaped takes what follows an escape, and returns the rest. Hive knows
// only n and r; escapeMode 2 has the rest of Java's letters and numbers.
func (s *scanner) appendEscaped(text []byte) (rest []byte) {
	letters := "nr"
	if s.backslash {
		letters = "nrtbfeva"
		if r, rest, ok := numberedRune(text); ok {
			s.scratch = appendCodePoint(s.scratch, r)
			return rest
		}
	}
	c := text[0]
	if i := strings.IndexByte(letters, c); i >= 0 {
		c = "\n\r\t\b\f\x1b\v\a"[i]
	}
	s.scratch = append(s.scratch, c)
	return text[1:]
}

func numberedRune(text []byte) (r rune, rest []byte, ok bool) {
	skip, digits, base := 1, 3, 8
	switch text[0] {
	case 'u', 'U':
		digits, base = 4, 16
	case 'x', 'X':
		digits, base = 2, 16
	case 'd', 'D':
		base = 10
	case 'o', 'O':
	default:
		skip = 0
	}
	if len(text) < skip+digits || skip == 0 && text[0]-'0' > 7 {
		return 0, nil, false
	}
	number, err := strconv.ParseUint(string(text[skip:skip+digits]), base, 16)
	r, rest = rune(number), text[skip+digits:]
	if err == nil && utf16.IsSurrogate(r) && len(rest) >= 6 && rest[0] == '\\' {
		low, _ := strconv.ParseUint(string(rest[2:6]), 16, 16)
		if pair := utf16.DecodeRune(r, rune(low)); pair != utf8.RuneError {
			return pair, rest[6:], true
		}
	}
	return r, rest, err == nil
}

// appendCodePoint spells half a character as bytes that are not UTF-8, so that its row is dirty.
func appendCodePoint(dst []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(dst, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	}
	return utf8.AppendRune(dst, r)
}
