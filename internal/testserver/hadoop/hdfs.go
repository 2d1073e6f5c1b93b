package hadoop

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/internal/testserver"
)

// Options describe a cluster.
type Options struct {
	// Version is 2 or 3.
	Version   int
	DataNodes int
	// KDC, if set, makes the cluster secure, and gives it HTTPS.
	KDC *KDC
	// Properties override the defaults, which have blocks of as many MiB as Version.
	Properties map[string]string
	// JVM has options in place of those that make it start quickly.
	JVM []string
}

// Cluster is an HDFS name service of two NameNodes, the first of which starts as the active one.
type Cluster struct {
	*jvm
	Name string
	// Client has the properties that a client needs, and ConfigDir the same as XML.
	Client    map[string]string
	ConfigDir string
	// CAFile is the certificate of a secure cluster's HTTPS.
	CAFile  string
	kdc     *KDC
	control string
}

// StartCluster returns once the DataNodes have joined.
func StartCluster(o Options) (*Cluster, error) {
	name := fmt.Sprintf("hadoop%d", o.Version)
	home, err := testserver.Installed(name)
	if err != nil {
		return nil, err
	}
	j, err := newJVM(filepath.Join(home, "*"))
	if err != nil {
		return nil, err
	}
	c := &Cluster{jvm: j, Name: name, ConfigDir: j.Path("client"), kdc: o.KDC, control: j.Port()}
	c.Client = map[string]string{
		"fs.defaultFS": "hdfs://" + name, "dfs.nameservices": name, "dfs.ha.namenodes." + name: "nn0,nn1",
		"dfs.client.failover.proxy.provider." + name: "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
	}
	for _, node := range []string{"nn0", "nn1"} {
		for _, kind := range []string{"rpc", "http", "https"} {
			c.Client["dfs.namenode."+kind+"-address."+name+"."+node] = "localhost:" + j.Port()
		}
	}
	server := map[string]string{
		"hadoop.tmp.dir": j.Path("tmp"), "dfs.blocksize": strconv.Itoa(o.Version << 20), "dfs.replication": "1",
		"dfs.datanode.address": "localhost:0", "dfs.datanode.http.address": "localhost:0", "dfs.datanode.https.address": "localhost:0",
		"dfs.datanode.ipc.address": "localhost:0", "dfs.datanode.hostname": "localhost", "dfs.heartbeat.interval": "1",
		"dfs.namenode.safemode.extension": "0", "dfs.ha.tail-edits.period": "1", "dfs.ha.log-roll.period": "1", "dfs.ha.standby.checkpoints": "false",
		"dfs.namenode.replication.considerLoad": "false", "dfs.namenode.redundancy.considerLoad": "false", "dfs.datanode.scan.period.hours": "-1",
		"dfs.client.failover.sleep.base.millis": "10", "ipc.client.connect.max.retries": "0",
	}
	if o.KDC != nil {
		c.secure(server)
	}
	maps.Copy(server, c.Client)
	maps.Copy(server, o.Properties)
	j.writeSite("conf/core-site.xml", server)
	j.writeSite("conf/hdfs-site.xml", server)
	j.writeSite("client/core-site.xml", c.Client)
	// The web servers need these folders, which the jars lack.
	for _, app := range []string{"hdfs", "datanode", "static"} {
		j.Write("conf/webapps/"+app+"/index.html", "")
	}
	j.compile("Cluster")
	if o.JVM == nil {
		o.JVM = []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}
	}
	if err := j.Start(j.java(o.KDC, append(o.JVM, "Cluster", c.control, strconv.Itoa(max(o.DataNodes, 1)))...), nil, c.control); err != nil {
		return nil, err
	}
	if _, err := c.Do("fs", "-chmod", "777", "/"); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) secure(server map[string]string) {
	maps.Copy(c.Client, map[string]string{
		"hadoop.security.authentication": "kerberos", "dfs.namenode.kerberos.principal": "hdfs/_HOST@" + Realm, "dfs.data.transfer.protection": "authentication",
	})
	maps.Copy(server, map[string]string{
		"dfs.namenode.keytab.file": c.kdc.Services, "dfs.datanode.keytab.file": c.kdc.Services, "dfs.datanode.kerberos.principal": "hdfs/localhost@" + Realm,
		"dfs.web.authentication.kerberos.principal": "HTTP/localhost@" + Realm, "dfs.web.authentication.kerberos.keytab": c.kdc.Services,
		"hadoop.http.authentication.type": "kerberos", "hadoop.http.authentication.kerberos.keytab": c.kdc.Services,
		"hadoop.http.authentication.kerberos.principal": "HTTP/localhost@" + Realm, "hadoop.http.authentication.signature.secret.file": c.Write("secret", c.Dir),
		"dfs.block.access.token.enable": "true", "ignore.secure.ports.for.testing": "true", "dfs.http.policy": "HTTP_AND_HTTPS",
		"hadoop.proxyuser.hive.hosts": "*", "hadoop.proxyuser.hive.groups": "*",
	})
	var store string
	store, c.CAFile = c.keyStore()
	c.writeSite("conf/ssl-server.xml", map[string]string{
		"ssl.server.keystore.location": store, "ssl.server.keystore.password": "keystore", "ssl.server.keystore.keypassword": "keystore",
	})
}

// Do runs one of the commands in Cluster.java as the superuser, such as "fs", "-ls", "/".
func (c *Cluster) Do(words ...string) (string, error) {
	conn, err := net.Dial("tcp", "127.0.0.1:"+c.control)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, strings.Join(words, "\t")+"\n"); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	output, succeeded := strings.CutSuffix(string(answer), "\x00")
	if err == nil && !succeeded {
		err = fmt.Errorf("%q failed: %.2000s", words, output)
	}
	return output, err
}

// Shell is `hadoop fs` in a JVM of its own, for a cluster without Kerberos.
func (c *Cluster) Shell(ctx context.Context, args ...string) *exec.Cmd {
	command := c.java(nil, append([]string{"org.apache.hadoop.fs.FsShell"}, args...)...)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = c.Dir
	return cmd
}
