package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/hive"
)

const (
	// julianEpoch is the Julian day number of 1970-01-01, by which INT96 counts.
	julianEpoch   = 2_440_588
	secondsPerDay = 86_400
	// maxDecimalBytes keeps a damaged length from making a number that takes minutes to print.
	maxDecimalBytes = 512
)

// converter appends a value from its plain bytes.
type converter func(dst *engine.Column, raw []byte)

func integerOf(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(raw)))
	}
	return int64(binary.LittleEndian.Uint64(raw))
}

func floorDivide(a, b int64) (quotient, remainder int64) {
	if a%b < 0 {
		return a/b - 1, a%b + b
	}
	return a / b, a % b
}

func converterOf(leaf *node, kind engine.Kind, julian bool, zone *time.Location) converter {
	switch {
	case kind == engine.Bool:
		return func(dst *engine.Column, raw []byte) { dst.AppendInt(int64(raw[0])) }
	case kind == engine.Decimal && leaf.isBinary():
		return func(dst *engine.Column, raw []byte) {
			dst.Data = hive.AppendDecimal(dst.Data, raw, leaf.scale)
			dst.EndValue()
		}
	case kind == engine.Decimal:
		return func(dst *engine.Column, raw []byte) {
			dst.Data = hive.AppendShortDecimal(dst.Data, integerOf(raw), leaf.scale)
			dst.EndValue()
		}
	case kind == engine.Timestamp:
		return timestampConverter(leaf, julian, time.UTC)
	case kind == engine.Instant:
		return timestampConverter(leaf, julian, zone)
	case kind == engine.Time:
		nanos := 1e9 / leaf.perSecond()
		return func(dst *engine.Column, raw []byte) { dst.AppendInt(integerOf(raw) * nanos) }
	case kind == engine.Date && julian:
		return func(dst *engine.Column, raw []byte) { dst.AppendInt(hive.FromJulian(integerOf(raw))) }
	case leaf.physical == format.Int32 && leaf.isUnsigned():
		return func(dst *engine.Column, raw []byte) { dst.AppendInt(int64(binary.LittleEndian.Uint32(raw))) }
	case leaf.physical == format.Int32 || leaf.physical == format.Int64:
		return func(dst *engine.Column, raw []byte) { dst.AppendInt(integerOf(raw)) }
	case leaf.physical == format.Float:
		return func(dst *engine.Column, raw []byte) {
			dst.AppendFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))))
		}
	case leaf.physical == format.Double:
		return func(dst *engine.Column, raw []byte) {
			dst.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(raw)))
		}
	case kind == engine.Float32:
		return convertHalf
	case kind == engine.Text && leaf.annotation == "UUID":
		return convertUUID
	}
	return (*engine.Column).AppendBytes
}

func timestampConverter(leaf *node, julian bool, zone *time.Location) converter {
	perSecond := leaf.perSecond()
	return func(dst *engine.Column, raw []byte) {
		var seconds, nanos int64
		if leaf.physical == format.Int96 {
			// Spark's microseconds wrap around on the way in, and so must on the way out.
			micros, rest := floorDivide(integerOf(raw[:8]), 1000)
			seconds, micros = floorDivide((integerOf(raw[8:])-julianEpoch)*secondsPerDay*1e6+micros, 1e6)
			nanos = micros*1000 + rest
		} else {
			seconds, nanos = floorDivide(integerOf(raw), perSecond)
			nanos *= 1e9 / perSecond
		}
		if julian {
			seconds = hive.InstantFromOldJava(zone, seconds)
		}
		dst.AppendTimestamp(seconds, int32(nanos))
	}
}

func convertHalf(dst *engine.Column, raw []byte) {
	half := binary.LittleEndian.Uint16(raw)
	exponent, fraction := int(half>>10&31), float64(half&1023)
	v := math.Ldexp(fraction+1024, exponent-25)
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		v = math.Inf(1)
	case exponent == 31:
		v = math.NaN()
	}
	dst.AppendFloat(math.Copysign(v, float64(int16(half))))
}

func convertUUID(dst *engine.Column, raw []byte) {
	for i := 0; i < len(raw); i += 2 {
		if i >= 4 && i <= 10 {
			dst.Data = append(dst.Data, '-')
		}
		dst.Data = hex.AppendEncode(dst.Data, raw[i:i+2])
	}
	dst.EndValue()
}
