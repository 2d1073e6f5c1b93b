package hadoop

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/dray-sync/dray/internal/testserver"
)

// HiveOptions describe a HiveServer2.
type HiveOptions struct {
	// Version is 3 for Hive 3.1, 4 for Hive 4.0, and 0 for Hive 1.2.
	Version int
	// Cluster, if set, can hold tables. It has Kerberos if the server does.
	Cluster *Cluster
	// KDC makes clients log in with Kerberos, and TLS encrypts their connections.
	KDC *KDC
	TLS bool
	// Discovery registers the server with a ZooKeeper of its own.
	Discovery  bool
	Properties map[string]string
}

// Hive is a HiveServer2. Without Kerberos, any user's password is "secret".
type Hive struct {
	*jvm
	// Address takes binary connections, and HTTPAddress those over HTTP, without TLS.
	Address, HTTPAddress, ZooKeeper string
	// MetastoreAddress is the Thrift port of the metastore, with no login. Hive 1.2 has none.
	MetastoreAddress string
	// CAFile and KeyStore have the certificate, as PEM and as JKS.
	CAFile, KeyStore string
}

// StartHive returns once the server listens.
func StartHive(o HiveOptions) (*Hive, error) {
	launcher := "Hive"
	if o.Version != 0 {
		launcher = fmt.Sprint("Hive", o.Version)
	}
	home, err := testserver.Installed(strings.ToLower(launcher))
	if err != nil {
		return nil, err
	}
	j, err := newJVM(filepath.Join(home, "*"))
	if err != nil {
		return nil, err
	}
	port, httpPort := j.Port(), j.Port()
	h := &Hive{jvm: j, Address: "localhost:" + port, HTTPAddress: "localhost:" + httpPort}
	core := map[string]string{"hadoop.tmp.dir": j.Path("tmp"), "mapreduce.framework.name": "local"}
	site := map[string]string{
		"hive.server2.thrift.port": port, "hive.server2.thrift.http.port": httpPort, "hive.server2.thrift.bind.host": "localhost",
		"javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true", "hive.server2.enable.doAs": "false",
		"hive.metastore.warehouse.dir": "file://" + j.Path("warehouse"), "hive.exec.scratchdir": "file://" + j.Path("scratch"),
		"hive.exec.local.scratchdir": j.Path("local"), "hive.downloaded.resources.dir": j.Path("resources"),
		"hive.server2.logging.operation.enabled": "false", "hive.exec.submit.local.task.via.child": "false", "hive.stats.autogather": "false",
		"hive.server2.authentication": "CUSTOM", "hive.server2.custom.authentication.class": "Passwords",
		"hive.exec.counters.pull.interval": "50", "hive.merge.mapfiles": "false", "hive.jar.path": j.Write("empty.jar", ""),
	}
	if o.Cluster != nil {
		maps.Copy(core, o.Cluster.Client)
		core["fs.defaultFS"], core["dfs.client.failover.sleep.base.millis"] = "file:///", "10"
	}
	h.configure(o, core, site)
	if o.Version != 0 {
		h.configureModern(o.Version, home, site)
	}
	maps.Copy(site, o.Properties)
	j.writeSite("conf/core-site.xml", core)
	j.writeSite("conf/hive-site.xml", site)
	j.compile(launcher, "Passwords", "Queries")
	command := j.java(o.KDC, "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xverify:none",
		"-Djava.io.tmpdir="+j.Dir, launcher)
	return h, j.Start(command, nil, httpPort)
}

func (h *Hive) configure(o HiveOptions, core, site map[string]string) {
	if o.KDC != nil {
		core["hadoop.security.authentication"], core["ipc.client.fallback-to-simple-auth-allowed"] = "kerberos", "true"
		core["yarn.resourcemanager.principal"] = "hive/localhost@" + Realm
		core["mapreduce.jobtracker.kerberos.principal"] = "hive/localhost@" + Realm
		maps.Copy(site, map[string]string{
			"hive.server2.authentication":                 "KERBEROS",
			"hive.server2.authentication.kerberos.keytab": o.KDC.Services, "hive.server2.authentication.kerberos.principal": "hive/localhost@" + Realm,
			"hive.server2.authentication.spnego.keytab": o.KDC.Services, "hive.server2.authentication.spnego.principal": "HTTP/localhost@" + Realm,
		})
	}
	if o.TLS {
		site["hive.server2.use.SSL"], site["hive.server2.keystore.password"] = "true", "keystore"
		h.KeyStore, h.CAFile = h.keyStore()
		site["hive.server2.keystore.path"] = h.KeyStore
	}
	if o.Discovery {
		port := h.Port()
		h.ZooKeeper = "localhost:" + port
		maps.Copy(site, map[string]string{
			"hive.server2.support.dynamic.service.discovery": "true", "hive.zookeeper.quorum": "localhost", "hive.zookeeper.client.port": port,
		})
	}
}

// Query runs statements in one session inside the server, and returns the last one's rows.
func (h *Hive) Query(ctx context.Context, statements ...string) (rows [][]string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+h.HTTPAddress+"/query", strings.NewReader(strings.Join(statements, "\x00")))
	if err != nil {
		return nil, err
	}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%q: %.1000s\n%s", statements, text, h.LogTail())
	}
	for row := range strings.SplitAfterSeq(string(text), "\x00\x01") {
		if values, whole := strings.CutSuffix(row, "\x00\x01"); whole {
			rows = append(rows, strings.Split(values, "\x00"))
		}
	}
	return rows, err
}
