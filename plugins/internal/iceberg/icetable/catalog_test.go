package icetable

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func idSchema(more ...iceberg.NestedField) *iceberg.Schema {
	id := iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64}
	return iceberg.NewSchema(0, append([]iceberg.NestedField{id}, more...)...)
}

func testEnv(t *testing.T) *engine.Env {
	return &engine.Env{Dir: t.TempDir(), Warn: func(text string) { t.Errorf("warning: %s", text) }}
}

func localCatalog(t *testing.T, env *engine.Env) *Catalog {
	keys := &Keys{Catalog: "jdbc:sqlite:catalog.db", Table: "shop.orders", Warehouse: "lake"}
	c := must(keys.Connect(t.Context(), env))
	t.Cleanup(c.Close)
	return c
}

func snapshotOn(base *Table, id int64) *Snapshot {
	s := &Snapshot{
		ID: id, SequenceNumber: base.LastSequenceNumber + 1, TimestampMs: base.LastUpdatedMs,
		ManifestList: base.MetadataFolder() + "/list.avro", Summary: map[string]string{"operation": "append"},
	}
	if base.Current() != nil {
		s.Parent = &base.Current().ID
	}
	return s
}

func TestACommitOnAnOldVersionIsAConflict(t *testing.T) {
	ctx := t.Context()
	c := localCatalog(t, testEnv(t))
	_, err := c.Load(ctx)
	if !errors.Is(err, ErrNoTable) {
		t.Fatalf("load before create: %v", err)
	}
	base := must(c.Create(ctx, idSchema(), iceberg.NewPartitionSpec(), "", nil))
	_, err = c.Create(ctx, idSchema(), iceberg.NewPartitionSpec(), "", nil)
	if !errors.Is(err, ErrExists) {
		t.Fatalf("second create: %v", err)
	}
	must(c.Commit(ctx, base, Change{Snapshot: snapshotOn(base, 7)}))
	_, err = c.Commit(ctx, base, Change{Snapshot: snapshotOn(base, 8)})
	if !errors.Is(err, ErrConflict) {
		t.Fatalf("stale commit: %v", err)
	}
	got := must(c.Load(ctx))
	if got.Current().ID != 7 || len(got.Snapshots) != 1 {
		t.Errorf("snapshots: %+v", got.Snapshots)
	}
}

func TestLookingCreatesNoCatalog(t *testing.T) {
	env := testEnv(t)
	_, err := localCatalog(t, env).Load(t.Context())
	if !errors.Is(err, ErrNoTable) || len(must(os.ReadDir(env.Dir))) > 0 {
		t.Errorf("got %v, and the files %v", err, must(os.ReadDir(env.Dir)))
	}
}

func TestAForgottenCatalogNameCreatesNoTwin(t *testing.T) {
	env := testEnv(t)
	keys := &Keys{Catalog: "jdbc:sqlite:catalog.db", Table: "shop.orders", Warehouse: "lake", CatalogName: "prod"}
	named := must(keys.Connect(t.Context(), env))
	defer named.Close()
	must(named.Create(t.Context(), idSchema(), iceberg.NewPartitionSpec(), "", nil))
	_, err := localCatalog(t, env).Create(t.Context(), idSchema(), iceberg.NewPartitionSpec(), "", nil)
	wantError(t, err, "catalogName", `"prod"`)
}

func TestACatalogCannotLeadOutOfTheAllowedFolders(t *testing.T) {
	env := testEnv(t)
	outside := t.TempDir()
	table := must(localCatalog(t, env).Create(t.Context(), idSchema(), iceberg.NewPartitionSpec(), outside, nil))
	env.Folders = engine.Folders{env.Dir}
	c := localCatalog(t, env)
	_, err := c.Load(t.Context())
	wantError(t, err, "DRAY_LOCAL_DIRS")
	_, err = c.Commit(t.Context(), table, Change{Schema: idSchema(noteColumn())})
	wantError(t, err, "DRAY_LOCAL_DIRS")
	climbing := "file://" + env.Dir + "/../" + filepath.Base(outside) + "/x"
	wantError(t, c.Files().Put(t.Context(), climbing, nil), "DRAY_LOCAL_DIRS")
	wantError(t, c.Files().Remove(t.Context(), table.MetadataLocation), "DRAY_LOCAL_DIRS")
}

func TestAStorageThatDrayLacksIsNamed(t *testing.T) {
	files := localCatalog(t, testEnv(t)).Files()
	_, _, err := files.Store(t.Context(), "gs://bucket/t/data")
	wantError(t, err, "gs://bucket", "s3a://BUCKET")
	_, _, err = files.Store(t.Context(), "t/data")
	wantError(t, err, "neither a URL nor a whole path")
}
