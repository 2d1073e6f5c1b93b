// Package icetable finds an Iceberg table in its catalog, reads its metadata and commits changes to it.
package icetable

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/filesystem"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Keys name a table, and say as whom to reach its catalog and its files.
type Keys struct {
	Catalog     string `json:"catalog" login:"url" opts:"blank,resolved" example:"\"http://catalog:8181\"" help:"http:// or https:// for a REST catalog, thrift:// for a Hive metastore, or the JDBC URL of a SQL catalog."`
	Table       string `json:"table" opts:"required,resolved" example:"\"shop.orders\"" help:"The namespace and the table's name, with dots between. A part that has a dot goes in backquotes."`
	Warehouse   string `json:"warehouse" opts:"blank,resolved,usual" help:"The folder for new tables, where their namespace has none. For a REST catalog, the warehouse to ask it for."`
	CatalogName string `json:"catalogName" opts:"blank,resolved" help:"The name under which engines know a SQL catalog. The default is default."`

	Use      string `json:"use" login:"use" opts:"blank" help:"A named connection to a SQL catalog, in place of catalog, username and password."`
	Username string `json:"username" login:"user" opts:"blank,resolved" help:"The user of a SQL catalog."`
	Password string `json:"password" login:"password" opts:"secret,blank,resolved" help:"That user's password."`

	Token      string `json:"token" opts:"secret,blank,resolved" help:"A bearer token for a REST catalog."`
	Credential string `json:"credential" opts:"secret,blank,resolved" help:"An OAuth2 client's id:secret, with which to get and renew tokens for a REST catalog."`

	CatalogProperties map[string]string `json:"catalogProperties" opts:"secret,blank,usual" help:"Iceberg's own properties, such as s3.endpoint, oauth2-server-uri, scope or header.NAME."`

	filesystem.Reach
}

// Systems are the databases that may hold a SQL catalog, for a plugin's named connections.
func Systems() []string { return []string{"mysql", "postgresql", "sqlite"} }

type catalogKind int

const (
	unknownKind catalogKind = iota
	restKind
	hiveKind
	sqlKind
)

func (k *Keys) kind() catalogKind {
	scheme, _, _ := strings.Cut(k.Catalog, ":")
	switch strings.ToLower(scheme) {
	case "http", "https":
		return restKind
	case "thrift":
		return hiveKind
	case "jdbc":
		return sqlKind
	}
	return unknownKind
}

// Check holds the keys against each other, without any I/O.
func (k *Keys) Check() error {
	_, err := parseName(k.Table)
	if err != nil {
		return err
	}
	_, afterScheme, _ := strings.Cut(k.Warehouse, "://")
	host, _, _ := strings.Cut(afterScheme, "/")
	kind := k.kind()
	switch {
	case k.Catalog == "" && k.Use != "":
		return nil
	case k.Catalog == "":
		return engine.BadKey("catalog", "is required: give an address such as %s", catalogForms)
	case kind == unknownKind:
		return engine.BadKey("catalog", "is not an address such as %s", catalogForms)
	case kind != restKind && strings.Contains(host, "@"):
		return engine.BadKey("warehouse", "must not have a login, which the table's metadata would show to all")
	case kind != restKind && k.Token != "":
		return engine.BadKey("token", "is only for a REST catalog: remove it")
	case kind != restKind && k.Credential != "":
		return engine.BadKey("credential", "is only for a REST catalog: remove it")
	case kind != sqlKind && k.Username+k.Password != "":
		return engine.BadKey("username", "and password are only for a SQL catalog: a REST catalog takes token "+
			"or credential, and a Hive metastore Kerberos")
	case k.HaveKerberos && k.KerberosKeytabFilePath != "" && k.KerberosPrincipal == "":
		return engine.BadKey("kerberosPrincipal", "is required with kerberosKeytabFilePath")
	}
	return k.checkCatalog()
}

const catalogForms = "http://catalog:8181, thrift://metastore:9083 or jdbc:postgresql://db/lake"

func (k *Keys) checkCatalog() error {
	switch k.kind() {
	case sqlKind:
		return k.checkSQL()
	case hiveKind:
		return k.checkHive()
	}
	return k.checkREST()
}

func (k *Keys) name() name {
	table, _ := parseName(k.Table) // Check refuses a bad one.
	return table
}

// Identity names the catalog and the table, without secrets.
func (k *Keys) Identity(env *engine.Env) string {
	table := k.name()
	switch k.kind() {
	case sqlKind:
		catalog := sqlconn.Redact(k.Catalog)
		if file, isFile := strings.CutPrefix(catalog, "jdbc:sqlite:"); isFile {
			catalog = "jdbc:sqlite:" + env.Abs(file)
		}
		return catalog + "/" + k.catalogName() + "/" + table.String()
	case restKind:
		parts := []string{withoutSecrets(k.Catalog), withoutSecrets(k.Warehouse), table.String()}
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
	}
	addresses, _ := k.metastores() // Check refuses bad ones.
	slices.Sort(addresses)
	return "thrift://" + strings.Join(addresses, ",") + "/" + strings.ToLower(table.String())
}

func (k *Keys) catalogName() string { return cmp.Or(k.CatalogName, "default") }

// withoutSecrets drops an address's login and query.
func withoutSecrets(address string) string {
	u, err := url.Parse(address)
	if err == nil && u.Host != "" {
		address = u.Scheme + "://" + u.Host + u.Path
	}
	return strings.TrimRight(address, "/")
}
