package hdfs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/hiveserver"
	"github.com/dray-sync/dray/internal/suggest"
	"github.com/dray-sync/dray/plugins/internal/filesystem"
)

// tableKeys name a Hive table and its server.
type tableKeys struct {
	Table     string            `json:"table" opts:"blank,resolved,usual" help:"A Hive table, perhaps after its database and a dot. Hive then gives the folder, the format and the columns."`
	Partition map[string]string `json:"partition" opts:"blank,resolved" help:"With table: fixed values for some or all of its partition columns."`
	Use       string            `json:"use" login:"use" opts:"blank" help:"A named connection to Hive, in place of jdbcUrl, username and password."`
	JdbcURL   string            `json:"jdbcUrl" login:"url" opts:"blank" help:"The HiveServer2, as jdbc:hive2://..."`
	Username  string            `json:"username" login:"user" opts:"blank" help:"The login to Hive."`
	UserName  string            `json:"userName" login:"user" opts:"blank" help:"Another name for username."`
	Password  string            `json:"password" login:"password" opts:"secret" help:"Its password."`

	name   hiveserver.TableName
	server *hiveserver.URL
	// fileSystems has the keys of each, by its address, so that it is configured once.
	fileSystems sync.Map
}

func (k *tableKeys) parseServer() (err error) {
	k.server, err = hiveserver.ParseURL(k.JdbcURL)
	if err != nil {
		return &engine.KeyError{Key: "jdbcUrl", Err: err}
	}
	return nil
}

func (k *tableKeys) parseName() (err error) {
	k.name, err = hiveserver.ParseTableName(k.Table)
	if err != nil {
		return &engine.KeyError{Key: "table", Err: err}
	}
	return nil
}

// connectToHive logs in to Kerberos as to the file system.
func (k *tableKeys) connectToHive(
	ctx context.Context, env *engine.Env, reach filesystem.Reach,
) (*hiveserver.Session, error) {
	ticket := reach.KerberosLogin(env)
	if err := env.Reach(ticket.Config, ticket.Keytab, strings.TrimPrefix(ticket.Cache, "FILE:")); err != nil {
		return nil, err
	}
	trust, err := env.Trust(cmp.Or(k.server.TrustStore(), reach.CAFile))
	if err != nil {
		return nil, err
	}
	login := hiveserver.Login{User: cmp.Or(k.Username, k.UserName), Password: k.Password, Kerberos: ticket, TLS: trust}
	return hiveserver.Connect(ctx, k.server, login)
}

// blame puts a refusal of Hive's at the key table.
func blame(err error) error {
	if engine.IsPermanent(err) {
		return &engine.KeyError{Key: "table", Err: err}
	}
	return err
}

// locate gives the file system of a location of Hive's, and the path there. A defaultFS of WebHDFS is the job's way
// to reach what Hive has on hdfs://.
func (k *tableKeys) locate(own *filesystem.Keys, location string) (*filesystem.Keys, string) {
	keys, path := own.At(location)
	if isWebHDFS(own.DefaultFS) && strings.HasPrefix(location, "hdfs:") {
		keys.DefaultFS = own.DefaultFS
	}
	known, _ := k.fileSystems.LoadOrStore(keys.DefaultFS, keys)
	return known.(*filesystem.Keys), path
}

func isWebHDFS(address string) bool { return strings.Contains(address, "webhdfs://") }

// checkFileSystem refuses a defaultFS that the table is not on.
func (k *tableKeys) checkFileSystem(own *filesystem.Keys, location string) error {
	plain := func(address string) string {
		return strings.Replace(strings.TrimRight(strings.TrimSpace(address), "/"), "s3://", "s3a://", 1)
	}
	keys, _ := k.locate(own, location)
	if own.DefaultFS != "" && plain(own.DefaultFS) != plain(keys.DefaultFS) {
		return engine.BadKey("defaultFS", "is %s, but Hive has %s at %s: remove the key",
			own.DefaultFS, k.Table, location)
	}
	return nil
}

// checkPlain refuses a table whose rows are not simply those of its files. The plugin is "reader" or "writer".
func (k *tableKeys) checkPlain(table *hiveserver.Description, plugin string) error {
	handler := table.Properties["storage_handler"]
	var fault string
	switch isTransactional := strings.EqualFold(table.Properties["transactional"], "true"); {
	case strings.HasSuffix(table.Type, "VIEW"):
		fault = "is a view, whose rows only Hive can work out: name a table"
	case strings.EqualFold(table.Properties["table_type"], "iceberg") || strings.Contains(handler, "iceberg"):
		fault = "is an Iceberg table: use iceberg" + plugin
	case handler != "":
		fault = "is kept by " + handler + ", and not in files: use that system's own " + plugin
	case isTransactional && plugin == "reader":
		fault = "is a transactional (ACID) table, whose files are changes that only Hive can merge: " +
			"copy it to an external table with INSERT ... SELECT, and read that"
	case isTransactional:
		fault = "is a transactional (ACID) table, as Hive 3 makes managed ones, and ignores plain files: " +
			"name an external table, and load this one from it with INSERT ... SELECT"
	case plugin == "writer" && (table.Bucketed || table.Skewed):
		fault = "is bucketed or skewed, so Hive expects each row in a certain file, and would give wrong results: " +
			"name a plain table, and load this one from it with INSERT ... SELECT"
	default:
		return nil
	}
	return engine.BadKey("table", "%s %s", k.Table, fault)
}

// fixedValues has, for each of the table's partition columns, the value that the key partition gives it, or nil.
func (k *tableKeys) fixedValues(keys []hiveserver.Field) ([]*string, error) {
	values := make([]*string, len(keys))
	for _, name := range slices.Sorted(maps.Keys(k.Partition)) {
		at := fieldNamed(keys, name)
		switch {
		case at < 0:
			return nil, engine.BadKey("partition", "%s has no partition column %s%s: it is partitioned by (%s)",
				k.Table, name, suggest.Hint(name, fieldNames(keys)), strings.Join(fieldNames(keys), ", "))
		case values[at] != nil:
			return nil, engine.BadKey("partition", "names %s twice: remove one", name)
		case k.Partition[name] == "":
			return nil, engine.BadKey("partition", "has no value for %s: give one", name)
		}
		value, err := partitionValue(keys[at], k.Partition[name])
		if err != nil {
			return nil, &engine.KeyError{Key: "partition", Err: fmt.Errorf("%s is %s: %w", name, keys[at].Type, err)}
		}
		values[at] = &value
	}
	return values, nil
}

func fieldNamed(fields []hiveserver.Field, name string) int {
	name = strings.TrimSpace(name)
	return slices.IndexFunc(fields, func(f hiveserver.Field) bool { return strings.EqualFold(f.Name, name) })
}

func fieldNames(fields []hiveserver.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

func noSuchColumn(key, table, name string, fields []hiveserver.Field) error {
	names := fieldNames(fields)
	return engine.BadKey(key, "%s has no column %s%s: use one of %.500s", table, name, suggest.Hint(name, names),
		strings.Join(names, ", "))
}

// setting is a key of the job that may be absent.
type setting struct {
	key     string
	isGiven bool
}

// refuseWithTable names the first key that the job gives, of those that mean nothing for a table.
func refuseWithTable(settings ...setting) error {
	for _, s := range settings {
		if s.isGiven {
			return engine.BadKey(s.key, "cannot go with table, since Hive says how the table is stored: remove it")
		}
	}
	return nil
}

// requireWithoutTable names the first key that the job lacks, of those that only a table stands in for.
func requireWithoutTable(settings ...setting) error {
	for _, s := range settings {
		if !s.isGiven {
			return engine.BadKey(s.key, "is required, unless the key table names a table in Hive")
		}
	}
	return nil
}

// warnWithoutTable names the keys that a job gives in vain, since it spells its files out.
func warnWithoutTable(env *engine.Env, settings ...setting) {
	for _, s := range settings {
		if s.isGiven {
			env.Warnf("%s is ignored: it is for a job that has table and jdbcUrl or use, and no path or tableName",
				s.key)
		}
	}
}
