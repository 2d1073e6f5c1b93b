package plugins_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
	"github.com/dray-sync/dray/plugins"
)

func (db database) typeOf(kind engine.Kind) string {
	return map[engine.Kind]string{
		engine.Int64: "bigint", engine.Uint64: db.pick("numeric(20)", "bigint unsigned"), engine.Bool: db.pick("boolean", "bit(1)"),
		engine.Float32: db.pick("real", "float"), engine.Float64: "double precision", engine.Decimal: "decimal(38,10)",
		engine.Text: db.pick("text", "longtext"), engine.Bytes: db.pick("bytea", "longblob"), engine.Date: "date", engine.Time: "time(6)",
		engine.Timestamp: db.pick("timestamp", "datetime(6)"), engine.Instant: db.pick("timestamptz", "timestamp(6) NULL"),
	}[kind]
}

func conform(t *testing.T, db database, more ...string) {
	enginetest.Conformance(t, plugins.Builtin(), func(t *testing.T, schema engine.Schema) enginetest.Store {
		db.t = t
		var columns []string
		for _, field := range schema {
			columns = append(columns, field.Name+" "+db.typeOf(field.Kind))
		}
		db.exec("DROP TABLE IF EXISTS t", fmt.Sprintf("CREATE TABLE t (%s, PRIMARY KEY (id))", strings.Join(columns, ", ")))
		return enginetest.Store{
			Writer: db.writer("t", more...), Reader: db.reader("t", `splitPk: "id"`),
			Rows: func() int {
				n, _ := strconv.Atoi(db.value("SELECT count(*) FROM t"))
				return n
			},
			Leftovers: func() (left []string) {
				for _, row := range db.Rows(t, "SELECT step FROM dray_commits") {
					left = append(left, "ledger row "+row[0])
				}
				if !db.await(db.busy(), "0") {
					left = append(left, "a session")
				}
				return left
			},
		}
	})
}

func TestPostgreSQLConforms(t *testing.T) {
	t.Run("copy", func(t *testing.T) { conform(t, postgres(t)) })
	t.Run("upsert", func(t *testing.T) { conform(t, postgres(t), `writeMode: "update (id)"`) })
}

func TestMySQLConforms(t *testing.T) {
	eachMySQLPath(t, func(t *testing.T, db database) { conform(t, db) })
}
