package icetable

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/hiveserver"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// greetingTimeout is short, since a server that expects another transport often just stays silent.
const greetingTimeout = 45 * time.Second

var metastoreURI = lazy.Regexp(`^(?i:thrift)://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?/?$`)

// metastores lists the addresses in catalog, which is written as hive.metastore.uris is.
func (k *Keys) metastores() ([]string, error) {
	var addresses []string
	for uri := range strings.SplitSeq(k.Catalog, ",") {
		parts := metastoreURI().FindStringSubmatch(strings.TrimSpace(uri))
		if parts == nil {
			return nil, engine.BadKey("catalog", "is not an address such as thrift://metastore:9083, or several "+
				"with commas between")
		}
		addresses = append(addresses, parts[1]+cmp.Or(parts[2], ":9083"))
	}
	return addresses, nil
}

// hiveSession is a connection to a metastore. It ends with the context in which it was opened.
type hiveSession struct {
	calls thrift.TClient
	close func()
}

// client is made for each call: as a field, it would keep the metastore's hundreds of other methods in the binary.
func (s *hiveSession) client() *hms.ThriftHiveMetastoreClient {
	return hms.NewThriftHiveMetastoreClient(s.calls)
}

// connect takes the first metastore that answers.
func (c *hiveCatalog) connect(ctx context.Context) (*hiveSession, error) {
	addresses, err := c.keys.metastores()
	if err != nil {
		return nil, err
	}
	var failures sqlconn.Failures
	for _, address := range addresses {
		s, err := c.open(ctx, address)
		if err == nil {
			return s, nil
		}
		failures = append(failures, engine.Reaching(address, fmt.Errorf("reach the metastore %s: %w", address, err)))
	}
	return nil, cmp.Or(ctx.Err(), failures.Err())
}

func (c *hiveCatalog) open(ctx context.Context, address string) (*hiveSession, error) {
	socket, err := storage.Dial(ctx, "tcp", address, storage.StallTimeout)
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = socket.Close() }
	release := context.AfterFunc(ctx, hangUp)
	s := &hiveSession{close: func() {
		release()
		hangUp()
	}}
	defer time.AfterFunc(greetingTimeout, hangUp).Stop()
	err = c.greet(ctx, s, socket, address)
	if err == nil {
		return s, nil
	}
	s.close()
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return nil, engine.BadKey("caFile", "%v", err)
	}
	return nil, fmt.Errorf("%w: check the port, and hive.metastore.sasl.enabled, hive.metastore.kerberos.principal "+
		"and hive.metastore.use.SSL in hadoopConfig", err)
}

func (c *hiveCatalog) greet(ctx context.Context, s *hiveSession, conn net.Conn, address string) error {
	if strings.EqualFold(c.setting("use.SSL"), "true") {
		trust, err := c.env.Trust(c.keys.CAFile)
		if err != nil {
			return err
		}
		trust.ServerName, _, _ = net.SplitHostPort(address) // It has just been dialled.
		conn = tls.Client(conn, trust)
	}
	var stream io.ReadWriter = conn
	if c.login != nil {
		var err error
		principal := cmp.Or(c.setting("kerberos.principal"), "hive/_HOST")
		stream, err = hiveserver.LogInToMetastore(conn, address, principal, c.login)
		if err != nil {
			return err
		}
	}
	transport := &thrift.StreamTransport{Reader: bufio.NewReader(stream), Writer: bufio.NewWriterSize(stream, 64<<10)}
	protocol := thrift.NewTBinaryProtocolConf(transport, nil)
	s.calls = thrift.NewTStandardClient(protocol, protocol)
	if c.login != nil {
		return nil
	}
	// The metastore then makes folders as this user.
	_, err := s.client().SetUgi(ctx, c.keys.HadoopUser(c.env), []string{})
	return err
}

// hiveError gives the metastore's own words, in place of the dump that its Go types print.
func hiveError(err error) error {
	var said interface {
		error
		GetMessage() string
	}
	if !errors.As(err, &said) {
		return err
	}
	message := said.GetMessage()
	plain := fmt.Errorf("the metastore says: %.600s", message)
	switch {
	case errors.As(err, new(*hms.InvalidOperationException)), errors.As(err, new(*hms.InvalidObjectException)),
		strings.Contains(message, "AccessControlException"), strings.Contains(message, "Permission denied"):
		return engine.Permanent(plain)
	}
	return plain
}
