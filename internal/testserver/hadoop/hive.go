package hadoop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"

	"github.com/beltran/gohive"

	"github.com/dray-sync/dray/internal/testserver"
)

// HiveOptions describe a HiveServer2.
type HiveOptions struct {
	// Cluster, if set, can hold tables. It has no Kerberos.
	Cluster *Cluster
	// KDC makes clients log in with Kerberos, and TLS encrypts their connections.
	KDC *KDC
	TLS bool
	// Discovery registers the server with a ZooKeeper of its own.
	Discovery  bool
	Properties map[string]string
}

// Hive is HiveServer2 1.2, from the jars of Spark 2.4.
type Hive struct {
	*jvm
	Address, ZooKeeper, CAFile string
	port                       int
}

// StartHive returns once the server listens.
func StartHive(o HiveOptions) (*Hive, error) {
	home, err := testserver.Installed("hive")
	if err != nil {
		return nil, err
	}
	j, err := newJVM(filepath.Join(home, "*"))
	if err != nil {
		return nil, err
	}
	port := j.Port()
	h := &Hive{jvm: j, Address: "localhost:" + port}
	h.port, _ = strconv.Atoi(port)
	core := map[string]string{"hadoop.tmp.dir": j.Path("tmp"), "mapreduce.framework.name": "local"}
	site := map[string]string{
		"hive.server2.thrift.port": port, "hive.server2.thrift.http.port": port, "hive.server2.thrift.bind.host": "localhost",
		"javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true", "hive.server2.enable.doAs": "false",
		"hive.metastore.warehouse.dir": "file://" + j.Path("warehouse"), "hive.exec.scratchdir": "file://" + j.Path("scratch"),
		"hive.exec.local.scratchdir": j.Path("local"), "hive.downloaded.resources.dir": j.Path("resources"),
		"hive.server2.logging.operation.enabled": "false", "hive.exec.submit.local.task.via.child": "false", "hive.stats.autogather": "false",
		"hive.exec.counters.pull.interval": "50", "hive.merge.mapfiles": "false", "hive.jar.path": j.Write("empty.jar", ""),
	}
	if o.Cluster != nil {
		maps.Copy(core, o.Cluster.Client)
		core["fs.defaultFS"], core["dfs.client.failover.sleep.base.millis"] = "file:///", "10"
	}
	h.configure(o, core, site)
	maps.Copy(site, o.Properties)
	j.writeSite("conf/core-site.xml", core)
	j.writeSite("conf/hive-site.xml", site)
	j.compile("Hive")
	return h, j.Start(j.java(o.KDC, "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.io.tmpdir="+j.Dir, "Hive"), nil, port)
}

func (h *Hive) configure(o HiveOptions, core, site map[string]string) {
	if o.KDC != nil {
		core["hadoop.security.authentication"], core["ipc.client.fallback-to-simple-auth-allowed"] = "kerberos", "true"
		maps.Copy(site, map[string]string{
			"hive.server2.authentication":                 "KERBEROS",
			"hive.server2.authentication.kerberos.keytab": o.KDC.Services, "hive.server2.authentication.kerberos.principal": "hive/localhost@" + Realm,
			"hive.server2.authentication.spnego.keytab": o.KDC.Services, "hive.server2.authentication.spnego.principal": "HTTP/localhost@" + Realm,
		})
	}
	if o.TLS {
		site["hive.server2.use.SSL"], site["hive.server2.keystore.password"] = "true", "keystore"
		site["hive.server2.keystore.path"], h.CAFile = h.keyStore()
	}
	if o.Discovery {
		port := h.Port()
		h.ZooKeeper = "localhost:" + port
		maps.Copy(site, map[string]string{
			"hive.server2.support.dynamic.service.discovery": "true", "hive.zookeeper.quorum": "localhost", "hive.zookeeper.client.port": port,
		})
	}
}

// Query runs statements in one session of a server without Kerberos or TLS. It
// returns the last one's rows, with \N for NULL.
func (h *Hive) Query(ctx context.Context, statements ...string) (rows [][]string, err error) {
	config := gohive.NewConnectConfiguration()
	config.Username, config.Password, config.PollIntervalInMillis, config.FetchSize = "tester", "secret", 10, 10_000
	conn, err := gohive.Connect("localhost", h.port, "NONE", config)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	cursor := conn.Cursor()
	defer cursor.Close()
	for _, statement := range statements {
		if cursor.Exec(ctx, statement); cursor.Err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", statement, cursor.Err, h.LogTail())
		}
	}
	columns := cursor.Description()
	for len(columns) > 0 && cursor.HasMore(ctx) && cursor.Err == nil {
		values, row := cursor.RowMap(ctx), make([]string, len(columns))
		for i, column := range columns {
			if row[i] = fmt.Sprint(values[column[0]]); values[column[0]] == nil {
				row[i] = `\N`
			}
		}
		rows = append(rows, row)
	}
	if len(columns) > 0 {
		err = errors.Join(err, cursor.Err)
	}
	return rows, err
}
