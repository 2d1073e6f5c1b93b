package sqlwrite

import (
	"fmt"
	"slices"

	"github.com/dray-sync/dray/engine"
)

// Sized is a type with a length if the field has one up to most, and otherwise the unbounded one.
// A key has to be bounded, at forKeys.
func Sized(f engine.Field, bounded, unbounded string, most, forKeys int) string {
	length := f.Length
	if f.Key > 0 && (length == 0 || length > most) {
		length = forKeys
	}
	if length == 0 || length > most {
		return unbounded
	}
	return fmt.Sprintf(bounded, length)
}

// Digits gives the precision and scale that hold a field's numbers. They are zero if it has no bound.
func Digits(f engine.Field) (precision, scale int) {
	switch f.Kind {
	case engine.Uint64:
		return 20, 0
	case engine.Integer:
		return 38, 0
	}
	if f.Precision == 0 {
		return 0, 0
	}
	return max(f.Precision-min(f.Scale, 0), f.Scale), max(f.Scale, 0)
}

// IsSmallInteger reports whether a field is known to fit 32 bits.
func IsSmallInteger(f engine.Field) bool {
	return f.Kind == engine.Int64 && slices.Contains([]string{"int", "integer", "smallint", "tinyint", "year", "int2", "int4"}, f.Native)
}
