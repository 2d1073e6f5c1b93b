package mysql

import (
	"regexp"
	"strings"
)

var (
	selectWord    = regexp.MustCompile(`(?i)\bselect\b`)
	givesRowsLate = regexp.MustCompile(`(?i)^\s*(call|show|desc|describe|explain)\b`)
	namePart      = regexp.MustCompile("`(?:[^`]|``)*`|\"(?:[^\"]|\"\")*\"|[^.\\s`\"]+")
)

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// splitName takes a name such as `db`.t apart.
func splitName(name string) []string {
	parts := namePart.FindAllString(name, -1)
	for i, part := range parts {
		if quote := part[:1]; quote == "`" || quote == `"` {
			parts[i] = strings.ReplaceAll(part[1:len(part)-1], quote+quote, quote)
		}
	}
	return parts
}
