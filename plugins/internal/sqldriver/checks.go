package sqldriver

import (
	"fmt"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

// WholeDigits refuses decimals that are not finite, or have too many digits before the point or far too many after it.
func WholeDigits(most int, native string) sqlwrite.Check {
	const smallest = -1000
	return func(c *engine.Column, row int) string {
		d, _ := engine.SplitDecimal(c.BytesAt(row))
		if highest, lowest := d.Span(); d.NaN || d.Infinite || highest >= max(most, 0) || lowest < smallest {
			return fmt.Sprintf("%.64s is out of range for %s", c.BytesAt(row), native)
		}
		return ""
	}
}

// Years refuses the dates and timestamps from before a year's start, or after 9999.
func Years(first int, kind engine.Kind, native string) sqlwrite.Check {
	least, _ := engine.EpochDay(first, 1, 1)
	most, _ := engine.EpochDay(9999, 12, 31)
	if kind != engine.Date {
		least, most = least*day, (most+1)*day-1
	}
	return sqlwrite.Between(least, most, native)
}

// EmptyIsNull warns of the values that a database cannot tell from NULL.
func EmptyIsNull(c *engine.Column, row int) string {
	if len(c.BytesAt(row)) == 0 {
		return "this database stores empty values as NULL"
	}
	return ""
}
