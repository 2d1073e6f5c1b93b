// Package infer finds the names and types of columns in files that have no schema.
// A column gets a type only if that type holds every one of its values exactly.
package infer

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// sorts is a set of the sorts of value that a column has been shown.
type sorts uint16

const (
	integer sorts = 1 << iota
	fraction
	// scientific is text such as 1e-05, which is no number among integers alone: there it is what a
	// spreadsheet leaves of a long id.
	scientific
	boolean
	date
	clock
	timestamp
	instant
	yearFirst
	yearLast
	// commaNumber is text such as 1,5 or 1.234,5.
	commaNumber
	// word is any other text, of which one value is kept. text says that there are several.
	word
	text
)

const (
	// Decimals get the lesser of these precisions that leaves spareDigits for tomorrow's values.
	narrowPrecision = 18
	widePrecision   = 38
	spareDigits     = 6

	longestWord = 32
)

// Column widens as it is shown values. The zero value has seen none. It does not allocate for a value.
// NULLs are not shown to it.
type Column struct {
	seen sorts
	// whole and scale are the most digits before and after the point.
	whole, scale int
	// declared says that some numbers were given as such, and surePoint that a point cannot be one between thousands.
	declared, surePoint bool
	// notDMY and notMDY say that some date does not exist in that order.
	notDMY, notMDY bool
	word           string
}

// Add takes text that may stand for anything, as a field of CSV does. Empty text says nothing of the type.
func (c *Column) Add(value []byte) {
	if len(value) == 0 || c.IsText() || c.addDigits(value) {
		return
	}
	if _, ok := parseBool(value); ok {
		c.seen |= boolean
		return
	}
	if isCommaNumber(value) {
		c.seen |= commaNumber
		return
	}
	c.AddString(value)
}

// AddString takes text that its format tells from numbers and booleans. It may still be a date or a time.
func (c *Column) AddString(value []byte) {
	if c.IsText() {
		return
	}
	if !c.addMoment(value) {
		c.addWord(value)
	}
}

// AddKind takes a value that its format gives as a Bool, Date, Time or Timestamp.
// Any other kind makes the column text.
func (c *Column) AddKind(kind engine.Kind) {
	switch kind {
	case engine.Bool:
		c.seen |= boolean
	case engine.Date:
		c.seen |= date
	case engine.Time:
		c.seen |= clock
	case engine.Timestamp:
		c.seen |= timestamp
	default:
		c.seen |= text
	}
}

func (c *Column) addWord(value []byte) {
	switch {
	case len(value) > longestWord, c.seen&word != 0 && c.word != string(value):
		c.seen |= text
	case c.seen&word == 0:
		c.seen |= word
		c.word = string(value)
	}
}

// Merge widens c by all that other has seen. The order of merging does not change the type.
func (c *Column) Merge(other *Column) {
	if c.seen&other.seen&word != 0 && c.word != other.word {
		c.seen |= text
	}
	c.seen |= other.seen
	c.word = cmp.Or(c.word, other.word)
	c.whole = max(c.whole, other.whole)
	c.scale = max(c.scale, other.scale)
	c.declared = c.declared || other.declared
	c.surePoint = c.surePoint || other.surePoint
	c.notDMY = c.notDMY || other.notDMY
	c.notMDY = c.notMDY || other.notMDY
}

// IsText reports whether no further value could change anything, so that a caller may stop showing them.
func (c *Column) IsText() bool { return c.seen&text != 0 }

// IsEmpty reports whether the column has seen no value. Its field is then text.
func (c *Column) IsEmpty() bool { return c.seen == 0 }

// Field gives the narrowest type that holds all the values. [Parser] reads them as that.
func (c *Column) Field(name string, order DateOrder) engine.Field {
	field := c.fieldFor(c.seen, order)
	field.Name = name
	return field
}

func (c *Column) fieldFor(seen sorts, order DateOrder) engine.Field {
	switch {
	case seen == integer:
		return engine.Field{Kind: engine.Int64}
	case seen == scientific, seen&fraction != 0 && seen&^(integer|fraction|scientific) == 0:
		return c.decimal()
	case seen == boolean:
		return engine.Field{Kind: engine.Bool}
	case seen == clock:
		return engine.Field{Kind: engine.Time}
	}
	field := engine.Field{Kind: momentKind(seen)}
	if field.Kind == engine.Text || seen&yearLast == 0 {
		return field
	}
	switch c.order(order) {
	case DayFirst:
		field.Native = dayFirstType
	case MonthFirst:
		field.Native = monthFirstType
	default:
		field.Kind = engine.Text
	}
	return field
}

func (c *Column) decimal() engine.Field {
	field := engine.Field{Kind: engine.Decimal, Scale: c.scale}
	switch digits := c.whole + c.scale; {
	case digits+spareDigits <= narrowPrecision:
		field.Precision = narrowPrecision
	case digits <= widePrecision:
		field.Precision = widePrecision
	case c.declared:
		field.Scale = 0 // It is unbounded.
	default:
		return engine.Field{}
	}
	return field
}

func momentKind(seen sorts) engine.Kind {
	switch seen &^ (yearFirst | yearLast) {
	case date:
		return engine.Date
	case timestamp, date | timestamp:
		return engine.Timestamp
	case instant:
		return engine.Instant
	}
	return engine.Text
}

// order is the one in which all the dates are read, or "" if there is not just one.
func (c *Column) order(given DateOrder) DateOrder {
	mayBeDMY := !c.notDMY && given != MonthFirst
	mayBeMDY := !c.notMDY && given != DayFirst
	switch {
	case mayBeDMY == mayBeMDY:
		return ""
	case mayBeDMY:
		return DayFirst
	}
	return MonthFirst
}

// HasDecimalCommas reports whether the values are numbers, of which some have a comma.
func (c *Column) HasDecimalCommas() bool {
	return c.seen&commaNumber != 0 && c.seen&^(commaNumber|integer|fraction) == 0
}

// MayBeThousands reports whether every point in the column's numbers could stand between thousands, as in 1.234.
func (c *Column) MayBeThousands() bool { return c.seen&^integer == fraction && !c.surePoint }

// Doubt is a warning for a column that stays text though it looks like more, or else "".
func (c *Column) Doubt(name string, order DateOrder) string {
	if c.Field(name, order).Kind != engine.Text {
		return ""
	}
	var reason string
	switch isDate := momentKind(c.seen) != engine.Text; {
	case isDate && c.notDMY && c.notMDY:
		reason = "some of its dates have the day first and some the month"
	case isDate && order != "":
		reason = fmt.Sprintf("some of its dates do not exist in the order %s: check dateOrder (--date-order)", order)
	case isDate:
		reason = `its dates may have the day or the month first: set dateOrder (--date-order of dray copy) ` +
			`to "dmy" or "mdy" to make it a date`
	case c.seen&^(yearFirst|yearLast|date) == timestamp|instant:
		reason = "some of its times have an offset and some have none"
	case c.HasDecimalCommas():
		reason = "its numbers have commas, which may mark decimals or thousands: save them as 1234.5"
	case c.seen&word != 0 && c.fieldFor(c.seen&^word, order).Kind != engine.Text:
		reason = fmt.Sprintf("it has the value %q", c.word)
		if !strings.ContainsAny(c.word, "0123456789") {
			reason += ": if that stands for NULL, set nullFormat to it"
		}
	default:
		return ""
	}
	return fmt.Sprintf("column %s stays text, since %s", name, reason)
}
