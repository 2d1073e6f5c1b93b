package icetable

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/apache/iceberg-go"

	"github.com/dray-sync/dray/engine"
)

// The outcomes that callers act on.
var (
	ErrNoTable  = errors.New("the table does not exist")
	ErrExists   = errors.New("the table exists")
	ErrConflict = errors.New("another writer has changed the table")
)

// Catalog reaches one table. Its methods are called one at a time, and any may follow an error.
type Catalog struct {
	name   name
	files  *Files
	keeper keeper
}

// keeper is one kind of catalog.
type keeper interface {
	load(ctx context.Context) (*Table, error)
	create(ctx context.Context, d draft) (*Table, error)
	commit(ctx context.Context, base *Table, change Change) (*Table, error)
	list(ctx context.Context) ([]string, error)
	close()
}

// draft is a table that is to be created. An empty location leaves that to the catalog.
type draft struct {
	format     int
	schema     *iceberg.Schema
	spec       iceberg.PartitionSpec
	location   string
	properties map[string]string
}

// Connect prepares to use the table. A catalog that is away may first show in a later call.
func (k *Keys) Connect(ctx context.Context, env *engine.Env) (*Catalog, error) {
	err := k.Check()
	if err != nil {
		return nil, err
	}
	c := &Catalog{name: k.name(), files: k.Files(env)}
	switch k.kind() {
	case sqlKind:
		c.keeper = pointed{&sqlCatalog{keys: k, env: env, name: c.name}, c.files}
	case restKind:
		c.keeper, err = connectREST(ctx, k, env)
	case hiveKind:
		var metastore *hiveCatalog
		metastore, err = newHiveCatalog(k, env)
		c.keeper = pointed{metastore, c.files}
	default:
		err = engine.BadKey("catalog", "is not an address such as %s", catalogForms)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Load reads the table's newest version. It fails with [ErrNoTable] if there is none.
func (c *Catalog) Load(ctx context.Context) (*Table, error) {
	t, err := c.keeper.load(ctx)
	if errors.Is(err, ErrNoTable) {
		return nil, engine.Permanent(fmt.Errorf("%s: %w", c.name, err))
	}
	return t, err
}

// Create makes the table, and its namespace if that is missing. It fails with [ErrExists] if the table is there.
// The format is 2, unless the properties have a format-version. A REST catalog may give the fields other ids.
func (c *Catalog) Create(
	ctx context.Context, schema *iceberg.Schema, spec iceberg.PartitionSpec, location string,
	properties map[string]string,
) (*Table, error) {
	d := draft{format: 2, schema: schema, spec: spec, properties: map[string]string{}}
	maps.Copy(d.properties, properties)
	if format, given := d.properties["format-version"]; given {
		d.format, _ = strconv.Atoi(format) // Zero is refused.
		delete(d.properties, "format-version")
	}
	if d.format < 1 || d.format > WrittenFormat {
		return nil, engine.Permanent(fmt.Errorf("the property format-version must be from 1 to %d", WrittenFormat))
	}
	if location != "" {
		d.location = qualified(c.files.env, location)
	}
	t, err := c.keeper.create(ctx, d)
	if err != nil {
		return nil, fmt.Errorf("create %s: %w", c.name, err)
	}
	return t, nil
}

// Commit tries once to change the table. After [ErrConflict] the change has not happened: load the table, and try
// again. After any other error it may have happened: load the table, and look.
func (c *Catalog) Commit(ctx context.Context, base *Table, change Change) (*Table, error) {
	change, err := change.fitted(base)
	if err != nil {
		return nil, err
	}
	t, err := c.keeper.commit(ctx, base, change)
	if err != nil {
		return nil, fmt.Errorf("commit to %s: %w", c.name, err)
	}
	return t, nil
}

// Files reaches the table's files, until the catalog is closed.
func (c *Catalog) Files() *Files { return c.files }

// Close ends the connections to the catalog and to the storage.
func (c *Catalog) Close() {
	c.keeper.close()
	c.files.Close()
}
