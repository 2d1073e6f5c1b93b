package testserver

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Require ends the test unless its server started.
func (p *Pool) Require(t testing.TB, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if !errors.As(err, new(*missingError)) {
		t.Fatal(err)
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%v (with CI=true a missing server is a failure)", err)
	}
	p.skips.add(err.Error(), t.Name())
	t.Skip(err)
}

// skipLog gathers the names of skipped top-level tests by reason.
type skipLog struct {
	mu    sync.Mutex
	tests map[string][]string
}

func (l *skipLog) add(reason, test string) {
	test, _, _ = strings.Cut(test, "/")
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tests == nil {
		l.tests = map[string][]string{}
	}
	if !slices.Contains(l.tests[reason], test) {
		l.tests[reason] = append(l.tests[reason], test)
	}
}

func (l *skipLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var text strings.Builder
	for _, reason := range slices.Sorted(maps.Keys(l.tests)) {
		fmt.Fprintf(&text, "SKIPPED %s\n        in %s\n", reason, strings.Join(l.tests[reason], ", "))
	}
	return text.String()
}

// report prints the skips where they will be seen. Without -v, `go test ./...`
// discards all that a passing package prints, so they go around it.
func (l *skipLog) report() {
	text := l.String()
	if text == "" {
		return
	}
	var out io.Writer = os.Stderr
	if !testing.Verbose() {
		if console := openConsole(); console != nil {
			defer console.Close()
			out = console
		}
	}
	_, _ = io.WriteString(out, text)
}

// openConsole opens the go command's stderr, else the terminal, else returns nil.
func openConsole() *os.File {
	for _, path := range []string{fmt.Sprintf("/proc/%d/fd/2", os.Getppid()), "/dev/tty"} {
		// A regular file would be reopened with an offset of its own, and the
		// go command would write over our lines.
		if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
			continue
		}
		if console, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			return console
		}
	}
	return nil
}
