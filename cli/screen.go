package cli

import (
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"

	"github.com/dray-sync/dray/engine"
)

// screen serialises stdout and stderr, and keeps a progress bar out of their way.
type screen struct {
	stdout, stderr io.Writer

	mu       sync.Mutex
	terminal *os.File
	barShown bool
}

func newScreen(stdout, stderr *os.File) *screen {
	s := &screen{}
	s.stdout, s.stderr = screenWriter{s, stdout}, screenWriter{s, stderr}
	if term.IsTerminal(int(stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal = stderr
	}
	return s
}

const eraseLine = "\r\x1b[K"

// showBar draws ASCII text on the terminal's last line; "" removes it.
func (s *screen) showBar(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if text == "" && !s.barShown {
		return
	}
	if width, _, err := term.GetSize(int(s.terminal.Fd())); err == nil && width > 0 && len(text) >= width {
		text = text[:width-1]
	}
	_, _ = s.terminal.WriteString(eraseLine + text)
	s.barShown = text != ""
}

type screenWriter struct {
	screen *screen
	file   *os.File
}

func (w screenWriter) Write(p []byte) (int, error) {
	w.screen.mu.Lock()
	defer w.screen.mu.Unlock()
	if w.screen.barShown {
		_, _ = w.screen.terminal.WriteString(eraseLine)
		w.screen.barShown = false
	}
	n, err := w.file.Write(p)
	return n, engine.Permanent(err)
}

// printable escapes the control characters by which a row's value, quoted in a
// message, could steer the terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
