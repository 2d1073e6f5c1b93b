package sqlconn

import (
	"regexp"
	"strings"
)

var namePart = regexp.MustCompile("`(?:[^`]|``)*`|\"(?:[^\"]|\"\")*\"|\\[(?:[^\\]]|\\]\\])*\\]|[^.\\s`\"\\[]+")

// Naming is how a database spells names.
type Naming struct {
	// Open and Close are its quotes.
	Open, Close string
	// Fold, if set, is what it does to a name without quotes.
	Fold func(string) string
	// Longest, if set, is the number of bytes to which it cuts a longer name without an error.
	Longest int
}

// Quote makes SQL of a name.
func (n Naming) Quote(name string) string {
	return n.Open + strings.ReplaceAll(name, n.Close, n.Close+n.Close) + n.Close
}

// QuoteAll is Quote for each name.
func (n Naming) QuoteAll(names []string) (quoted []string) {
	for _, name := range names {
		quoted = append(quoted, n.Quote(name))
	}
	return quoted
}

// Bare is the name that the database takes an unquoted one for.
func (n Naming) Bare(name string) string {
	if n.Fold == nil {
		return name
	}
	return n.Fold(name)
}

// Split takes a name such as dw."Orders" apart, as the database would read it.
func (n Naming) Split(name string) []string {
	parts := namePart.FindAllString(name, -1)
	for i, part := range parts {
		if end := part[len(part)-1:]; strings.ContainsAny(part[:1], "`\"[") {
			parts[i] = strings.ReplaceAll(part[1:len(part)-1], end+end, end)
		} else {
			parts[i] = n.Bare(part)
		}
	}
	return parts
}

// Qualified splits a table's name into its schema, which may be "", and the rest.
func (n Naming) Qualified(name string) (schema, table string) {
	parts := append([]string{"", ""}, n.Split(name)...)
	return parts[len(parts)-2], parts[len(parts)-1]
}

// Same reports whether a name as a job writes it is this column's.
func (n Naming) Same(wanted, have string) bool {
	_, name := n.Qualified(wanted)
	return name == have || strings.TrimSpace(wanted) == have || n.Fold == nil && strings.EqualFold(name, have)
}
