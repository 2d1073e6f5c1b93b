package icetable

import (
	"context"
	"errors"
	"net/http"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Siblings lists the Iceberg tables in the table's namespace, without its views. The table itself need not exist.
func (c *Catalog) Siblings(ctx context.Context) ([]string, error) {
	return c.keeper.list(ctx)
}

// Base is the table's name without its namespace.
func (k *Keys) Base() string { return k.name().table }

func (c *sqlCatalog) list(ctx context.Context) (names []string, _ error) {
	db, err := c.connect(ctx, false)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	columns, err := columnsOf(ctx, db, "iceberg_tables")
	if err != nil || len(columns) == 0 {
		return nil, err
	}
	query := "SELECT table_name FROM iceberg_tables WHERE catalog_name = " + db.Literal(c.keys.catalogName()) +
		" AND table_namespace = " + db.Literal(c.name.namespace())
	if hasType(columns) {
		query += " AND COALESCE(iceberg_type, 'TABLE') = 'TABLE'"
	}
	rows, err := db.Query(ctx, query)
	for _, row := range rows {
		names = append(names, sqlconn.Text(row[0]))
	}
	return names, err
}

func (c *restCatalog) list(ctx context.Context) (names []string, _ error) {
	for query := ""; ; {
		var page struct {
			Identifiers []struct{ Name string }
			Next        string `json:"next-page-token"`
		}
		err := c.get(ctx, c.namespacePath()+"/tables"+query, &page)
		if statusOf(err) == http.StatusNotFound {
			return nil, engine.BadKey("table", "the catalog has no namespace %s", c.name.namespace())
		}
		for _, table := range page.Identifiers {
			names = append(names, table.Name)
		}
		if err != nil || page.Next == "" {
			return names, err
		}
		query = "?pageToken=" + escape(page.Next)
	}
}

// list looks at each table, since a database may have plain ones too.
func (c *hiveCatalog) list(ctx context.Context) (names []string, _ error) {
	s, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer s.close()
	all, err := s.client().GetAllTables(ctx, c.database)
	if err != nil {
		return nil, hiveError(err)
	}
	for _, table := range all {
		sibling := *c
		sibling.table = table
		_, err := sibling.get(ctx, s)
		switch {
		case err == nil:
			names = append(names, table)
		case !errors.Is(err, ErrNoTable) && !errors.As(err, new(*engine.KeyError)):
			return nil, err
		}
	}
	return names, nil
}
