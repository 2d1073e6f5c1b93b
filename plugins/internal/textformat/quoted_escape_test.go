package textformat

import (
	"testing"
	"unicode/utf8"
)

func TestANumberedEscapeMayBeTheReplacementCharacter(t *testing.T) {
	for text, want := range map[string]string{`a\uFFFDb`: "a\ufffdb", `\ud83d\ude00`: "😀", `\u00e9`: "é"} {
		s := scanner{syntax: syntax{backslash: true}}
		if got := s.unescape([]byte(text), '\\'); string(got) != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestHalfACharacterIsNoText(t *testing.T) {
	for _, text := range []string{`a\ud83db`, `\ude00\ud83d`, `\ud83d\u00e9`} {
		s := scanner{syntax: syntax{backslash: true}}
		if got := s.unescape([]byte(text), '\\'); utf8.Valid(got) {
			t.Errorf("%s is read as %q", text, got)
		}
	}
}
