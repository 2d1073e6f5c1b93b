package iceberg_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/testserver"
	"github.com/dray-sync/dray/internal/testserver/hadoop"
	"github.com/dray-sync/dray/internal/testserver/lake"
	"github.com/dray-sync/dray/plugins/internal/iceberg/icetable"
)

func postgresCatalog(t *testing.T) lake.Catalog {
	server := testserver.Shared(t, servers, "postgres", func() (*testserver.Server, error) {
		return testserver.StartPostgres(testserver.Options{})
	})
	return catalogIn(t, server.NewDatabase(t))
}

func mariaDBCatalog(t *testing.T) lake.Catalog {
	server := testserver.Shared(t, servers, "mariadb", func() (*testserver.Server, error) {
		return testserver.StartMySQL(testserver.MariaDB, testserver.Options{})
	})
	return catalogIn(t, server.NewDatabase(t))
}

func catalogIn(t *testing.T, db *testserver.Database) lake.Catalog {
	return lake.Catalog{
		Name: "lake", URI: db.JDBCURL, Warehouse: "file://" + t.TempDir(),
		Properties: map[string]string{"jdbc.user": db.User, "jdbc.password": db.Password},
	}
}

func metastore(t *testing.T, version int) *hadoop.Hive {
	return testserver.Shared(t, servers, "hive"+strconv.Itoa(version), func() (*hadoop.Hive, error) {
		return hadoop.StartHive(hadoop.HiveOptions{Version: version})
	})
}

func metastoreCatalog(t *testing.T, version int) lake.Catalog {
	uri := "thrift://" + metastore(t, version).MetastoreAddress
	return lake.Catalog{Name: "lake", URI: uri, Warehouse: "file://" + t.TempDir()}
}

func hive3Catalog(t *testing.T) lake.Catalog  { return metastoreCatalog(t, 3) }
func hive4Catalog(t *testing.T) lake.Catalog  { return metastoreCatalog(t, 4) }
func servedCatalog(t *testing.T) lake.Catalog { return restCatalog(t, sqliteCatalog(t)) }

// newNamespace is a name that no other test has, since they share a metastore.
func newNamespace() string { return "n" + strconv.FormatUint(rand.Uint64(), 36) }

func catalogKeys(c lake.Catalog, table string) *icetable.Keys {
	return &icetable.Keys{
		Catalog: c.URI, Table: table, Warehouse: c.Warehouse, CatalogName: c.Name,
		Username: c.Properties["jdbc.user"], Password: c.Properties["jdbc.password"],
		CatalogProperties: maps.Clone(c.Properties),
	}
}

func catalogEnv(t *testing.T) *engine.Env {
	return &engine.Env{Dir: t.TempDir(), Warn: func(text string) { t.Errorf("warning: %s", text) }}
}

// catalogClient is Dray's side of a catalog, whose failures end the test.
type catalogClient struct {
	*icetable.Catalog
	t *testing.T
}

func connectCatalog(t *testing.T, keys *icetable.Keys) catalogClient {
	t.Helper()
	c, err := keys.Connect(t.Context(), catalogEnv(t))
	must(t, err)
	t.Cleanup(c.Close)
	return catalogClient{c, t}
}

func (c catalogClient) load() *icetable.Table {
	c.t.Helper()
	table, err := c.Load(c.t.Context())
	must(c.t, err)
	return table
}

// create makes a table of one column, id.
func (c catalogClient) create(properties map[string]string) *icetable.Table {
	c.t.Helper()
	table, err := c.tryCreate(properties)
	must(c.t, err)
	return table
}

func (c catalogClient) tryCreate(properties map[string]string) (*icetable.Table, error) {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	spec := iceberg.NewPartitionSpec(iceberg.PartitionField{
		SourceIDs: []int{1}, FieldID: 1000, Name: "id_bucket", Transform: iceberg.BucketTransform{NumBuckets: 2},
	})
	return c.Create(c.t.Context(), schema, spec, "", properties)
}

func (c catalogClient) commit(base *icetable.Table, change icetable.Change) *icetable.Table {
	c.t.Helper()
	table, err := c.Commit(c.t.Context(), base, change)
	must(c.t, err)
	return table
}

// sameRows is a change that adds a snapshot with the files of the present one.
func sameRows(base *icetable.Table) icetable.Change {
	s := &icetable.Snapshot{
		ID: rand.Int64(), SequenceNumber: base.LastSequenceNumber + 1, TimestampMs: time.Now().UnixMilli(),
		ManifestList: base.MetadataFolder() + "/never-read.avro", Summary: map[string]string{"operation": "append"},
	}
	if head := base.Current(); head != nil {
		s.Parent = &head.ID
		s.ManifestList = head.ManifestList
	}
	return icetable.Change{Snapshot: s}
}

func withTextColumn(base *icetable.Table, name string) *iceberg.Schema {
	added := iceberg.NestedField{ID: base.LastColumnID + 1, Name: name, Type: iceberg.PrimitiveTypes.String}
	return iceberg.NewSchema(0, append(base.Schema().Fields(), added)...)
}

func wantOutcome(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
}

func wantNoSecret(t *testing.T, err error, secret string) {
	t.Helper()
	if err != nil && strings.Contains(err.Error(), secret) {
		t.Errorf("the error shows a secret: %v", err)
	}
}
