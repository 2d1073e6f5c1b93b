package messages

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"

	"github.com/nats-io/nats.go"
)

// Access is how a process proves itself to NATS, and NATS to it. Every field is optional.
type Access struct {
	Token string
	// CredsFile holds a user's JWT and seed, and NKeyFile a seed alone.
	CredsFile, NKeyFile string
	// CAFile verifies the server. CertFile and KeyFile are the process's own certificate.
	CAFile, CertFile, KeyFile string
	// OwnServer says that the server is the parent process, on loopback, whose certificate names other addresses.
	OwnServer bool
}

func (a Access) options() ([]nats.Option, error) {
	var options []nats.Option
	if a.Token != "" {
		options = append(options, nats.Token(a.Token))
	}
	if a.OwnServer {
		return append(options, func(o *nats.Options) error {
			o.TLSConfig = &tls.Config{InsecureSkipVerify: true}
			return nil
		}), nil
	}
	if a.CredsFile != "" {
		options = append(options, nats.UserCredentials(a.CredsFile))
	}
	if a.NKeyFile != "" {
		option, err := nats.NkeyOptionFromSeed(a.NKeyFile)
		if err != nil {
			return nil, fmt.Errorf("DRAY_NATS_NKEY must name a file with a user's seed: %w", err)
		}
		options = append(options, option)
	}
	if a.CAFile != "" {
		options = append(options, nats.RootCAs(a.CAFile))
	}
	if a.CertFile != "" {
		options = append(options, nats.ClientCert(a.CertFile, a.KeyFile))
	}
	return options, nil
}

// ErrUnreachable marks a failure to connect that may pass by itself.
var ErrUnreachable = errors.New("cannot reach NATS")

func explainConnect(err error) error {
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return errors.New("NATS refused the login: check DRAY_NATS_TOKEN, DRAY_NATS_CREDS, DRAY_NATS_NKEY, or the credentials in DRAY_NATS_URL")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("NATS's certificate is not trusted: set DRAY_NATS_CA, and use a name that it has in DRAY_NATS_URL: %w", err)
	case errors.Is(err, nats.ErrTLS), network != nil && network.Op == "remote error":
		return fmt.Errorf("TLS with NATS failed: if it wants a client certificate, set DRAY_NATS_CERT and DRAY_NATS_KEY: %w", err)
	case errors.Is(err, nats.ErrNoServers), errors.As(err, new(interface{ Temporary() bool })) && !errors.As(err, new(*fs.PathError)):
		return fmt.Errorf("%w: start `dray serve`, or check DRAY_NATS_URL: %w", ErrUnreachable, err)
	}
	return fmt.Errorf("connect to NATS: check the DRAY_NATS_ settings: %w", err)
}
