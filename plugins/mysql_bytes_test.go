package plugins_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/enginetest"
)

// untidyRows has a key, text, a decimal and a time. Few of its texts are too long, so most go in large statements.
func untidyRows(seed uint64, count int) *enginetest.Memory {
	random := rand.New(rand.NewPCG(seed, 0))
	pieces := []string{"a", "é", "中", "俓", "😀", "\t", "\n", "\r", `\`, `\N`, "'", `"`, "\x00", " "}
	m := &enginetest.Memory{Schema: make(engine.Schema, 4), Rows: make([][]string, count)}
	for i := range m.Rows {
		var value strings.Builder
		for range random.IntN(5) + 20*(random.IntN(9000)/8999) {
			value.WriteString(pieces[random.IntN(len(pieces))])
		}
		m.Rows[i] = []string{
			fmt.Sprint(i), value.String(), fmt.Sprintf("%.2f", random.NormFloat64()*1e4),
			fmt.Sprintf("2024-02-%02d 01:02:03.%03d", 1+random.IntN(29), random.IntN(1000)),
		}
	}
	return m
}

func TestALargeLoadDataStoresWhatInsertsDo(t *testing.T) {
	eachMySQL(t, func(t *testing.T, db database) {
		for seed, characters := range []string{"utf8mb4", "gb18030", "utf16"} {
			if characters == "gb18030" && strings.Contains(db.value("SELECT VERSION()"), "MariaDB") {
				continue
			}
			columns := "(id int PRIMARY KEY, s varchar(12) CHARACTER SET " + characters + ", d decimal(9,2), at datetime(3))"
			db.exec("DROP TABLE IF EXISTS loaded, inserted", "CREATE TABLE loaded "+columns, "CREATE TABLE inserted "+columns)
			loaded := write(t, untidyRows(uint64(seed), 12_000), db.writer("loaded"))
			inserted := write(t, untidyRows(uint64(seed), 12_000), db.with("allowLoadLocalInfile=false").writer("inserted"))
			if describeDirty(loaded) != describeDirty(inserted) || loaded.Counts.Written < 11_990 {
				t.Errorf("%s: dirty in a load: %s\nin inserts: %s", characters, describeDirty(loaded), describeDirty(inserted))
			}
			db.want("SELECT count(*) FROM loaded a JOIN inserted b USING (id, d, at) WHERE hex(a.s) <=> hex(b.s)",
				fmt.Sprint(inserted.Counts.Written))
		}
	})
}

func TestALoadIntoAColumnThatGetsAnotherCharacterSetIsRepeated(t *testing.T) {
	eachMySQL(t, func(t *testing.T, db database) {
		db.exec("CREATE TABLE t (id int PRIMARY KEY, s varchar(12) CHARACTER SET utf8mb4)")
		m := counting(6000, 1)
		for _, row := range m.Rows {
			row[1] = "é"
		}
		// By the first row, the task has described the table.
		alter := sync.OnceFunc(func() { db.exec("ALTER TABLE t MODIFY s varchar(12) CHARACTER SET latin1") })
		m.BeforeRow = func(context.Context, int) error {
			alter()
			return nil
		}
		d := start(t, m, "", db.writer("t"))
		must(t, d.Prepare(t.Context()))
		_, err := d.Attempt(t.Context(), 0)
		if wantError(t, err, "column s of", "has changed"); engine.IsPermanent(err) {
			t.Error("the task would not be tried again")
		}
		db.want("SELECT count(*) FROM t", "0")
		succeed(t, d.Finish(t.Context()))
		db.want("SELECT hex(s), count(*) FROM t GROUP BY 1", "E9|6000")
	})
}
