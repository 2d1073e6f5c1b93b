package postgresql

import (
	"fmt"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlread"
)

var _ sqlread.Summer = (*conn)(nil)

// SumForm has the server's version, since only one version is sure to hash as another does.
func (c *conn) SumForm() string {
	const firstWithLongHashes = 11
	major := c.majorVersion()
	if major < firstWithLongHashes {
		return ""
	}
	return fmt.Sprint(system, major, c.pg.ParameterStatus("server_encoding"))
}

// HashSQL seeds each value's hash with the row's key and the column's place, so that no value can move unnoticed.
// The ending keeps the server from sorting whole rows before it hashes them.
func (*conn) HashSQL(columns []string, schema engine.Schema, key string) (hash, ending string) {
	var hashes []string
	for i, column := range columns {
		forms := hashForms(schema[i])
		if column == key {
			forms = forms[:1]
		}
		for n, form := range forms {
			seed := fmt.Sprintf("(%s # %d)", key, uint64(2*i+n+1)*0x9e3779b97f4a7c15>>1)
			hashes = append(hashes, "COALESCE("+fmt.Sprintf(form, "("+column+"\n)", seed)+", 0)")
		}
	}
	return strings.Join(hashes, " # "), "OFFSET 0"
}

// hashForms avoids the server's own hash where that takes different values for one: numeric's ignores the sign, and
// bigint's folds one half of the number into the other.
func hashForms(f engine.Field) []string {
	switch {
	case f.Kind == engine.Int64 && f.Native == "bigint":
		return []string{"hashint8extended(%s, %s)", "hashint8extended(%s >> 32, %s)"}
	case f.Kind == engine.Int64:
		return []string{"hashint8extended(%s, %s)"}
	case f.Native == "boolean":
		return []string{"hashint4extended(%s::int, %s)"}
	case f.Kind == engine.Float32 || f.Kind == engine.Float64:
		return []string{"hashfloat8extended(%s, %s)"}
	case f.Kind == engine.Timestamp:
		return []string{"timestamp_hash_extended(%s, %s)"}
	case f.Kind == engine.Instant:
		return []string{"timestamp_hash_extended(%s AT TIME ZONE INTERVAL '0', %s)"}
	case f.Kind == engine.Date:
		return []string{"hashint4extended(CASE WHEN isfinite(%[1]s) THEN %[1]s - DATE '2000-01-01' " +
			"ELSE length(%[1]s::text) - 2000000000 END, %[2]s)"}
	case f.Kind == engine.Decimal && f.Precision > 0 && f.Shape != engine.Money:
		return []string{"hash_numeric_extended(%[1]s, %[2]s # (%[1]s < 0)::int)"}
	case f.Kind == engine.Bytes:
		return []string{"hash_array_extended(ARRAY[%s], %s)"}
	}
	return []string{`hashtextextended(%s::text COLLATE "C", %s)`}
}
