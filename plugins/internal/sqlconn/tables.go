package sqlconn

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/engine"
)

var tableRange = regexp.MustCompile(`\[(\d+)-(\d+)\]`)

// ExpandTables lists the tables that a connection's "table" names. An entry may
// hold several, with commas between, and each may have one inclusive range, as
// in orders_[00-99]. It refuses more than [engine.MaxTasks] tables.
func ExpandTables(entries []string) ([]string, error) {
	var tables []string
	for _, entry := range entries {
		for _, name := range splitAtCommas(entry) {
			if name = strings.TrimSpace(name); name == "" {
				continue
			}
			expanded, err := expandRange(name, engine.MaxTasks-len(tables))
			if err != nil {
				return nil, err
			}
			tables = append(tables, expanded...)
		}
	}
	if len(tables) == 0 {
		return nil, errors.New("names no table: list at least one")
	}
	return tables, nil
}

// splitAtCommas spares the commas in quoted names and in subqueries.
func splitAtCommas(entry string) []string {
	var names []string
	var quote rune
	start, depth := 0, 0
	for i, c := range entry {
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '`' || c == '"' || c == '\'':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			names, start = append(names, entry[start:i]), i+1
		}
	}
	return append(names, entry[start:])
}

func expandRange(name string, room int) ([]string, error) {
	tooMany := func() error {
		return fmt.Errorf("%s brings the number of tables past the limit of %d: divide the job", name, engine.MaxTasks)
	}
	ranges := tableRange.FindAllStringSubmatchIndex(name, 2)
	switch {
	case room == 0:
		return nil, tooMany()
	case len(ranges) == 0:
		return []string{name}, nil
	case len(ranges) > 1:
		return nil, fmt.Errorf("%s has more than one range: write an entry for each value of the first", name)
	}
	at := ranges[0]
	lowText, highText := name[at[2]:at[3]], name[at[4]:at[5]]
	low, lowErr := strconv.ParseUint(lowText, 10, 63)
	high, highErr := strconv.ParseUint(highText, 10, 63)
	if low > high {
		low, high, lowText = high, low, highText
	}
	if lowErr != nil || highErr != nil || high-low >= uint64(room) {
		return nil, tooMany()
	}
	var tables []string
	for n := low; n <= high; n++ {
		tables = append(tables, fmt.Sprintf("%s%0*d%s", name[:at[0]], len(lowText), n, name[at[1]:]))
	}
	return tables, nil
}
