package postgresql

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/dray-sync/dray/engine"
)

const (
	// PostgreSQL counts from 2000.
	epochDays     = 10_957
	epochSeconds  = epochDays * 86_400
	modifierStart = 4
	otherType     = "other"
)

// dataType is a built-in type, or one that is known only by its text.
type dataType struct {
	oid      uint32
	modifier int32
}

// field describes the type. Native is otherType if its binary form is unknown.
func (t dataType) field(name string) engine.Field {
	as := func(kind engine.Kind, native string) engine.Field {
		return engine.Field{Name: name, Kind: kind, Native: native}
	}
	switch t.oid {
	case pgtype.BoolOID:
		return as(engine.Bool, "boolean")
	case pgtype.Int2OID:
		return as(engine.Int64, "smallint")
	case pgtype.Int4OID:
		return as(engine.Int64, "integer")
	case pgtype.Int8OID:
		return as(engine.Int64, "bigint")
	case pgtype.Float4OID:
		return as(engine.Float32, "real")
	case pgtype.Float8OID:
		return as(engine.Float64, "double precision")
	case pgtype.NumericOID:
		f := as(engine.Decimal, "numeric")
		if m := t.modifier - modifierStart; m >= 0 {
			f.Precision, f.Scale = int(m>>16), int(m<<21>>21) // The scale is 11 bits, signed.
			f.Native = fmt.Sprintf("numeric(%d,%d)", f.Precision, f.Scale)
		}
		return f
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID:
		return as(engine.Text, "text")
	case pgtype.JSONOID:
		return as(engine.Text, "json")
	case pgtype.JSONBOID:
		return as(engine.Text, "jsonb")
	case pgtype.UUIDOID:
		return as(engine.Text, "uuid")
	case pgtype.ByteaOID:
		return as(engine.Bytes, "bytea")
	case pgtype.DateOID:
		return as(engine.Date, "date")
	case pgtype.TimeOID:
		return as(engine.Time, "time")
	case pgtype.TimestampOID:
		return as(engine.Timestamp, "timestamp")
	case pgtype.TimestamptzOID:
		return as(engine.Instant, "timestamptz")
	case pgtype.BitOID:
		if t.modifier == 1 {
			return as(engine.Bool, "bit")
		} else if t.modifier > 1 && t.modifier <= 64 {
			return as(engine.Uint64, "bit")
		}
	}
	return as(engine.Text, otherType)
}
