package fleet

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"

	"github.com/dray-sync/dray/internal/testserver"
)

// NATSPackage is the stock server, for [Build].
const NATSPackage = "github.com/nats-io/nats-server/v2"

// Cluster is one NATS server, or several that replicate.
type Cluster struct {
	URL     string
	fleet   *Fleet
	ports   *testserver.Daemon
	configs []string
	nodes   []*Process
}

// StartNATS starts servers with more lines of configuration, and points the fleet at them.
func (f *Fleet) StartNATS(ctx context.Context, nodes int, more string) (*Cluster, error) {
	c := &Cluster{fleet: f, ports: testserver.NewDaemon(), nodes: make([]*Process, nodes)}
	var clients, routes []string
	for range nodes {
		clients, routes = append(clients, "127.0.0.1:"+c.ports.Port()), append(routes, "127.0.0.1:"+c.ports.Port())
	}
	for i := range nodes {
		config := fmt.Sprintf("server_name: n%d\nlisten: %q\njetstream {store_dir: %q}\n%s\n", i, clients[i], c.ports.Path(fmt.Sprint("store", i)), more)
		if nodes > 1 {
			config += fmt.Sprintf("cluster {name: dray, listen: %q, routes: [\"nats://%s\"]}\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		c.configs = append(c.configs, c.ports.Write(fmt.Sprintf("n%d.conf", i), config))
	}
	c.URL = "nats://" + strings.Join(clients, ",nats://")
	f.Env = append(f.Env, "DRAY_NATS_URL="+c.URL)
	var err error
	for i := range nodes {
		err = errors.Join(err, c.Start(ctx, i))
	}
	return c, err
}

// Size counts the servers.
func (c *Cluster) Size() int { return len(c.nodes) }

// Start runs a server that is not running, on the state that it had.
func (c *Cluster) Start(ctx context.Context, node int) (err error) {
	if c.nodes[node], err = c.fleet.start("nats", exec.Command(c.fleet.NATS, "--config", c.configs[node])); err != nil {
		return err
	}
	return c.nodes[node].Await(ctx, "Server is ready")
}

// End stops a server.
func (c *Cluster) End(node int, signal syscall.Signal) { c.nodes[node].End(signal) }

// Close removes the servers' state. Call it after [Fleet.Close].
func (c *Cluster) Close() { c.ports.Stop() }
