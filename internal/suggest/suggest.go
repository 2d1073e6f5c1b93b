// Package suggest finds what a mistyped word was meant to be.
package suggest

import (
	"fmt"
	"strings"
)

// Nearest returns the candidate closest to word, ignoring case, or "" if none
// is close.
func Nearest(word string, candidates []string) string {
	const longestWord = 256
	if len(word) > longestWord {
		return ""
	}
	typed := []rune(strings.ToLower(word))
	best, bestDistance := "", len(typed)/3+2
	for _, candidate := range candidates {
		if d := distance(typed, []rune(strings.ToLower(candidate))); d < bestDistance && d < len(typed) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Hint is ` (did you mean "x"?)` for the nearest candidate, or "".
func Hint(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	}
	return ""
}

// distance counts the insertions, deletions and replacements from a to b.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
