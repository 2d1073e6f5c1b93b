package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Told that its input is utf8mb4, LOAD DATA looks at each character once more as it cuts the fields, which takes an
// eighth of the server's time. Told that it is binary, it only checks and stores the bytes.

// leastAsBytes is how many rows pay for the statement of checkStillBytes.
const leastAsBytes = 2048

// takesBytes reports whether a column makes the same of a field's text, whether that is called binary or utf8mb4.
func takesBytes(definition map[string]string) bool {
	m := typeText.FindStringSubmatch(strings.ToLower(definition["type"]))
	if m == nil {
		return false
	}
	switch m[1] {
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext":
		return strings.HasPrefix(definition["collation"], "utf8mb4_")
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double",
		"date", "time", "datetime", "timestamp", "year",
		"binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return true
	}
	return false
}

// checkStillBytes follows a load of bytes, whose lock now keeps the columns as they were for it. One that was given
// another character set since it was described has garbage, so the attempt must not commit.
func (l *loader) checkStillBytes(ctx context.Context) error {
	definitions, err := l.queryByName(ctx, "SHOW FULL COLUMNS FROM "+l.table)
	if err != nil {
		return err
	}
	for _, definition := range definitions {
		isWritten := func(e encoder) bool { return naming().Same(e.name, definition["field"]) }
		if !takesBytes(definition) && slices.ContainsFunc(l.encoders, isWritten) {
			return fmt.Errorf("column %s of %s has changed while rows were written to it: run the job again",
				definition["field"], l.table)
		}
	}
	return nil
}
