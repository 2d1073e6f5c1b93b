package icetype

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

const uuidBytes = 16

// perSecond is how many of a timestamp's units make a second.
func perSecond(t iceberg.Type) int64 {
	switch t.(type) {
	case iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		return 1e9
	}
	return 1e6
}

// Append adds a value in Iceberg's binary form, as bounds have it, to a column of the type's Kind. The value may
// date from before an int became a long, or a float a double.
func Append(dst *engine.Column, t iceberg.Type, value []byte) error {
	_, isUUID := t.(iceberg.UUIDType)
	decimal, isDecimal := t.(iceberg.DecimalType)
	switch kind := Kind(t); {
	case isUUID && len(value) == uuidBytes:
		dst.Data = fmt.Appendf(dst.Data, "%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:])
		dst.EndValue()
	case isDecimal && len(value) <= hive.UnscaledSize:
		dst.Data = hive.AppendDecimal(dst.Data, value, decimal.Scale())
		dst.EndValue()
	case kind <= engine.Bytes && !isUUID:
		dst.AppendBytes(value)
	case kind == engine.Bool && len(value) == 1:
		dst.AppendInt(int64(min(value[0], 1)))
	case (kind == engine.Float32 || kind == engine.Float64) && len(value) == 4:
		dst.AppendFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(value))))
	case kind == engine.Float64 && len(value) == 8:
		dst.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(value)))
	case (kind == engine.Int64 || kind == engine.Date) && len(value) == 4:
		dst.AppendInt(int64(int32(binary.LittleEndian.Uint32(value))))
	case kind == engine.Timestamp && len(value) == 4:
		// Format 3 lets a date become a timestamp.
		const secondsPerDay = 86_400
		dst.AppendTimestamp(int64(int32(binary.LittleEndian.Uint32(value)))*secondsPerDay, 0)
	case (kind == engine.Int64 || kind >= engine.Time) && len(value) == 8:
		AppendNumber(dst, t, int64(binary.LittleEndian.Uint64(value)))
	default:
		return fmt.Errorf("%d bytes are no value of type %s", len(value), t)
	}
	return nil
}

// AppendNumber adds an int, a long, a date, a time or a timestamp, counted in Iceberg's units.
func AppendNumber(dst *engine.Column, t iceberg.Type, n int64) {
	switch Kind(t) {
	case engine.Time:
		dst.AppendInt(n * 1e3)
	case engine.Timestamp, engine.Instant:
		units := perSecond(t)
		seconds, rest := n/units, n%units
		if rest < 0 {
			seconds--
			rest += units
		}
		dst.AppendTimestamp(seconds, int32(rest*(1e9/units)))
	default:
		dst.AppendInt(n)
	}
}

// Literal gives a row that is not NULL, of a column of the type's Kind. It fails unless the type holds the value
// exactly.
func Literal(t iceberg.Type, c *engine.Column, row int) (iceberg.Literal, error) {
	value, ok := Binary(t, c, row)
	if !ok {
		text := engine.Formats{Zone: time.UTC}.Printer(c.Kind)(nil, c, row)
		return nil, fmt.Errorf("%.40q is no value of type %s", text, t)
	}
	return iceberg.LiteralFromBytes(t, value)
}

// Binary is the inverse of Append, for a row that is not NULL. It is false unless the type holds the value exactly.
func Binary(t iceberg.Type, c *engine.Column, row int) ([]byte, bool) {
	le := binary.LittleEndian
	switch t := t.(type) {
	case iceberg.BooleanType:
		return []byte{byte(c.Ints[row])}, true
	case iceberg.Int32Type, iceberg.DateType:
		return le.AppendUint32(nil, uint32(c.Ints[row])), c.Ints[row] == int64(int32(c.Ints[row]))
	case iceberg.Int64Type:
		return le.AppendUint64(nil, uint64(c.Ints[row])), true
	case iceberg.Float32Type:
		return le.AppendUint32(nil, math.Float32bits(float32(c.Floats[row]))), true
	case iceberg.Float64Type:
		return le.AppendUint64(nil, math.Float64bits(c.Floats[row])), true
	case iceberg.TimeType:
		return le.AppendUint64(nil, uint64(c.Ints[row]/1e3)), c.Ints[row]%1e3 == 0
	case iceberg.TimestampType, iceberg.TimestampTzType, iceberg.TimestampNsType, iceberg.TimestampTzNsType:
		units := perSecond(t)
		seconds, nanos := c.Ints[row], int64(c.Nanos[row])
		fits := seconds > math.MinInt64/units && seconds < math.MaxInt64/units && nanos%(1e9/units) == 0
		return le.AppendUint64(nil, uint64(seconds*units+nanos/(1e9/units))), fits
	case iceberg.DecimalType:
		return hive.ExactUnscaled(c.BytesAt(row), t.Precision(), t.Scale())
	case iceberg.UUIDType:
		id, err := hex.DecodeString(strings.ReplaceAll(string(c.BytesAt(row)), "-", ""))
		return id, err == nil && len(id) == uuidBytes
	case iceberg.FixedType:
		return append([]byte{}, c.BytesAt(row)...), len(c.BytesAt(row)) == t.Len()
	case iceberg.StringType, iceberg.BinaryType:
		return append([]byte{}, c.BytesAt(row)...), true
	}
	return nil, false
}
