package textformat

import (
	"bytes"
	"slices"
)

// guard keeps a value from being read as more than one field.
type guard struct {
	delimiter, lineEnd []byte
	// quote and escape are zero if there is none. In CSV, the escape is usually the quote.
	quote, escape byte
	always        bool
	// special marks the bytes that call for a closer look.
	special  [256]bool
	specials []byte
}

func (g *guard) markSpecial() {
	for _, c := range slices.Concat([]byte("\r\n"), g.delimiter[:min(1, len(g.delimiter))], g.lineEnd[:1]) {
		g.special[c] = true
	}
	for _, c := range []byte{g.quote, g.escape} {
		g.special[c] = g.special[c] || c != 0
	}
	for c, special := range g.special {
		if special {
			g.specials = append(g.specials, byte(c))
		}
	}
}

// isPlain is the quick test that most values pass.
func (g *guard) isPlain(value []byte) bool {
	for _, c := range value {
		if g.special[c] {
			return false
		}
	}
	return g.hasPlainEnds(value)
}

// hasPlainEnds matters because readers of CSV trim what is not quoted.
func (g *guard) hasPlainEnds(value []byte) bool {
	return g.quote == 0 || !g.always && (len(value) == 0 || !isBlank(value[0]) && !isBlank(value[len(value)-1]))
}

// collides also sees a value that makes a delimiter with the one that follows it.
func (g *guard) collides(value []byte) bool {
	for i := range value {
		if g.special[value[i]] && g.collidesAt(value[i:]) {
			return true
		}
	}
	return false
}

func (g *guard) collidesAt(rest []byte) bool {
	for _, mark := range [][]byte{g.delimiter, g.lineEnd} {
		n := min(len(mark), len(rest))
		if n > 0 && bytes.Equal(rest[:n], mark[:n]) && bytes.HasPrefix(mark, mark[n:]) {
			return true
		}
	}
	// With a line end of the user's own, line breaks are ordinary text.
	return (rest[0] == '\n' || rest[0] == '\r') && (g.quote != 0 || g.escape != 0 || bytes.ContainsAny(g.lineEnd, "\r\n"))
}

// protect quotes or escapes the value that line holds from start on. It is
// false if the value needs that and there is no way to.
func (g *guard) protect(line []byte, start int) ([]byte, bool) {
	value := line[start:]
	switch {
	case g.isPlain(value):
		return line, true
	case g.escape == 0:
		return line, !g.collides(value)
	case g.quote != 0:
		return g.quoted(line, start), true
	}
	end := len(line)
	for i, c := range value {
		if c == g.escape || g.special[c] && g.collidesAt(value[i:]) {
			line = append(line, g.escape)
			switch c {
			case '\n':
				c = 'n'
			case '\r':
				c = 'r'
			}
		}
		line = append(line, c)
	}
	return append(line[:start], line[end:]...), true
}

// quoted builds the new value after the old, then moves it down.
func (g *guard) quoted(line []byte, start int) []byte {
	value, end := line[start:], len(line)
	line = append(line, g.quote)
	for _, c := range value {
		if c == g.quote || c == g.escape {
			line = append(line, g.escape)
		}
		line = append(line, c)
	}
	line = append(line, g.quote)
	return append(line[:start], line[end:]...)
}
