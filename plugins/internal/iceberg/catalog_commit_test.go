package iceberg_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/dray-sync/dray/internal/testserver/lake"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetable"
)

type catalogMakers map[string]func(*testing.T) lake.Catalog

// sparksCatalogs leaves out Hive 4, which Spark 3.5's client cannot use, and MariaDB, for which it has no driver.
func sparksCatalogs() catalogMakers {
	return catalogMakers{
		"sqlite": sqliteCatalog, "postgresql": postgresCatalog, "rest": servedCatalog, "hive3": hive3Catalog,
	}
}

func everyCatalog() catalogMakers {
	all := sparksCatalogs()
	all["mariadb"] = mariaDBCatalog
	all["hive4"] = hive4Catalog
	return all
}

func (makers catalogMakers) each(t *testing.T, test func(t *testing.T, l *lakehouse)) {
	for name, newCatalog := range makers {
		t.Run(name, func(t *testing.T) { test(t, lakeOf(t, newCatalog(t))) })
	}
}

func TestCatalogTakesTurnsWithSpark(t *testing.T) {
	sparksCatalogs().each(t, func(t *testing.T, l *lakehouse) {
		db := newNamespace()
		l.sql("CREATE NAMESPACE lake."+db, "CREATE TABLE lake."+db+".sparks (id bigint) USING iceberg")
		connectCatalog(t, catalogKeys(l.Catalog, db+".drays")).create(nil)
		for _, name := range []string{db + ".sparks", db + ".drays"} {
			c := connectCatalog(t, catalogKeys(l.Catalog, name))
			stale := c.load()
			l.sql("INSERT INTO lake." + name + " VALUES (1)")
			_, err := c.Commit(t.Context(), stale, sameRows(stale))
			wantOutcome(t, err, icetable.ErrConflict)

			base := c.load()
			change := sameRows(base)
			change.Schema = withTextColumn(base, "note")
			c.commit(base, change)
			l.sql("INSERT INTO lake." + name + " VALUES (2, 'b')")
			l.want("SELECT * FROM lake."+name+" ORDER BY id", "1|NULL", "2|b")
			if parent := *c.load().Current().Parent; parent != change.Snapshot.ID {
				t.Errorf("Spark has built on %d, want Dray's %d", parent, change.Snapshot.ID)
			}
		}
	})
}

func TestCatalogKeepsWhatSparkHasSetInEveryFormat(t *testing.T) {
	catalogMakers{"sqlite": sqliteCatalog, "rest": servedCatalog}.each(t, func(t *testing.T, l *lakehouse) {
		l.sql("CREATE NAMESPACE lake.db")
		for format := 1; format <= icetable.WrittenFormat; format++ {
			name := fmt.Sprintf("db.v%d", format)
			c := connectCatalog(t, catalogKeys(l.Catalog, name))
			c.create(map[string]string{
				"format-version": strconv.Itoa(format), "write.metadata.compression-codec": "gzip",
			})
			l.sql("INSERT INTO lake."+name+" VALUES (1)",
				"ALTER TABLE lake."+name+" WRITE ORDERED BY id DESC",
				"ALTER TABLE lake."+name+" CREATE TAG first RETAIN 1 DAYS",
				"ALTER TABLE lake."+name+" REPLACE BRANCH main WITH SNAPSHOT RETENTION 9 SNAPSHOTS")
			base := c.load()
			change := sameRows(base)
			change.Schema = withTextColumn(base, "note")
			if got := c.commit(base, change).FormatVersion; got != format {
				t.Errorf("got format %d, want %d", got, format)
			}
			l.want("SELECT * FROM lake."+name, "1|NULL")
			l.want("SHOW TBLPROPERTIES lake."+name+" ('sort-order')", "sort-order|id DESC NULLS LAST")
			l.want("SELECT name, snapshot_id, max_reference_age_in_ms, min_snapshots_to_keep FROM lake."+name+
				".refs ORDER BY name",
				fmt.Sprintf("first|%d|86400000|NULL", base.Current().ID),
				fmt.Sprintf("main|%d|NULL|9", change.Snapshot.ID))
		}
	})
}

func TestCatalogTakesTurnsWithPyIceberg(t *testing.T) {
	catalogMakers{"sqlite": sqliteCatalog, "rest": servedCatalog}.each(t, func(t *testing.T, l *lakehouse) {
		const name = "a.b c.订单's 1"
		c := connectCatalog(t, catalogKeys(l.Catalog, name))
		c.create(nil)
		l.python(fmt.Sprintf(`
			catalog.load_table(%q).transaction().set_properties(by="python").commit_transaction()
			catalog.create_table("a.b c.theirs", pa.schema([("id", pa.int64())])).append(pa.table({"id": [1]}))`, name))
		if by := c.load().Properties["by"]; by != "python" {
			t.Errorf("got the property %q", by)
		}
		theirs := connectCatalog(t, catalogKeys(l.Catalog, "a.b c.theirs"))
		base := theirs.load()
		change := sameRows(base)
		change.Schema = withTextColumn(base, "note")
		theirs.commit(base, change)
		wantRows(t, l.python(`
			table = catalog.load_table("a.b c.theirs")
			emit(table.current_snapshot().snapshot_id)
			emit(table.scan().to_arrow())`), strconv.FormatInt(change.Snapshot.ID, 10), "1|NULL")
	})
}

func TestCatalogLosesNothingOfWritersAtOnce(t *testing.T) {
	const writers, commits = 3, 4
	all := everyCatalog()
	delete(all, "hive4") // On Derby, its own statements for locks deadlock when several clients call at once.
	all.each(t, func(t *testing.T, l *lakehouse) {
		keys := catalogKeys(l.Catalog, newNamespace()+".t")
		first := connectCatalog(t, keys)
		_, err := first.Load(t.Context())
		wantOutcome(t, err, icetable.ErrNoTable)
		first.create(nil)
		_, err = first.tryCreate(nil)
		wantOutcome(t, err, icetable.ErrExists)

		var group errgroup.Group
		landed := make([][]int64, writers)
		for i := range writers {
			c := connectCatalog(t, keys)
			group.Go(func() error {
				for len(landed[i]) < commits {
					base, err := c.Load(t.Context())
					if err != nil {
						return err
					}
					change := sameRows(base)
					_, err = c.Commit(t.Context(), base, change)
					if err == nil {
						landed[i] = append(landed[i], change.Snapshot.ID)
					} else if !errors.Is(err, icetable.ErrConflict) {
						return err
					}
				}
				return nil
			})
		}
		must(t, group.Wait())
		table := first.load()
		var kept []int64
		for s := range table.Ancestors(table.Current()) {
			kept = append(kept, s.ID)
		}
		slices.Sort(kept)
		want := slices.Sorted(slices.Values(slices.Concat(landed...)))
		if !slices.Equal(kept, want) {
			t.Errorf("the table has the snapshots\n%d\nand the writers have committed\n%d", kept, want)
		}
	})
}

func TestCatalogLetsOneOfManyCreateATable(t *testing.T) {
	all := everyCatalog()
	delete(all, "rest") // There the server decides, and this one's SQLite answers a race with an error.
	delete(all, "hive4")
	all.each(t, func(t *testing.T, l *lakehouse) {
		keys := catalogKeys(l.Catalog, newNamespace()+".t")
		var group errgroup.Group
		var created atomic.Int32
		for range 3 {
			c := connectCatalog(t, keys)
			group.Go(func() error {
				_, err := c.tryCreate(nil)
				if err == nil {
					created.Add(1)
				} else if !errors.Is(err, icetable.ErrExists) {
					return err
				}
				return nil
			})
		}
		must(t, group.Wait())
		if created.Load() != 1 {
			t.Errorf("%d writers have created the table", created.Load())
		}
	})
}
