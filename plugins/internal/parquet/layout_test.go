package parquet

import (
	"testing"

	"github.com/dray-sync/dray/plugins/internal/hive"
)

// FuzzLayout holds that whatever parses has columns whose types Dray can write.
func FuzzLayout(f *testing.F) {
	f.Add("message m { required int64 id = 1; optional fixed_len_byte_array(5) d (DECIMAL(10,2)); optional group m (MAP) " +
		"{ repeated group key_value { required binary key (UTF8); repeated int96 value; } } }")
	f.Fuzz(func(t *testing.T, text string) {
		layout, err := ParseLayout(text)
		if err != nil {
			return
		}
		for _, column := range layout.Columns() {
			if _, err := hive.Parse(column.Type.String()); err != nil {
				t.Fatalf("%s: %v", column.Type, err)
			}
		}
	})
}
