package textformat

import "testing"

func TestANumberedEscapeMayBeTheReplacementCharacter(t *testing.T) {
	for text, want := range map[string]string{`a\uFFFDb`: "a\ufffdb", `\ud83d\ude00`: "😀", `\u00e9`: "é"} {
		s := scanner{syntax: syntax{backslash: true}}
		if got := s.unescape([]byte(text), '\\'); string(got) != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
