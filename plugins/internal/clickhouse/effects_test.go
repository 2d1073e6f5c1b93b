package clickhouse

import (
	"testing"

	"github.com/dray-sync/dray/engine"
)

func TestOnlyAStatementThatRemovesRowsClearsTheTable(t *testing.T) {
	for statement, want := range map[string]bool{
		"TRUNCATE TABLE trips":               true,
		"ALTER TABLE @table DELETE WHERE 1":  true,
		"alter table trips drop partition 7": true,
		"TRUNCATE TABLE db.`Trips`":          true,
		"":                                   false,
		"DROP TABLE trips_old":               false,
		"TRUNCATE TABLE roadtrips":           false,
		"DROP TABLE @table_old":              false,
		"DELETE FROM other WHERE id IN (SELECT id FROM trips)": false,
		"DROP TABLE other": false,
		"ALTER TABLE trips ADD COLUMN IF NOT EXISTS is_deleted UInt8":  false,
		"ALTER TABLE @table ADD COLUMN IF NOT EXISTS dropoff DateTime": false,
	} {
		w := &writer{PreSQL: []string{statement}, tables: []namedTable{{written: "trips"}}}
		if got := w.Effects().Clears == engine.ClearsByStatement; got != want {
			t.Errorf("%s: got %t", statement, got)
		}
	}
}
