package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"

	"github.com/jlaffaye/ftp"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

func (s *server) connectFTP(ctx context.Context, env *engine.Env) (storage.Store, error) {
	if s.ConnectPattern == "PORT" {
		env.Warn("connectPattern PORT is ignored: transfers are passive, so the server's passive ports must be open")
	}
	store := &ftpStore{}
	if s.Protocol == "ftps" {
		trust, err := env.Trust(s.CAFile)
		if err != nil {
			return nil, err
		}
		store.trust = trust
		store.trust.ServerName = s.Host
		// Servers want each transfer to resume the login's session, as proof that it is the same client.
		store.trust.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	}
	store.session = s.newSession(ctx)
	if err := store.logIn(); err != nil {
		store.end()
		return nil, err
	}
	return store, nil
}

func (s *ftpStore) logIn() error {
	isControl := true
	dial := func(_, address string) (net.Conn, error) {
		conn, err := s.dial(address)
		switch {
		case err != nil && !isControl:
			return nil, fmt.Errorf("open a transfer: %w: check that the server's passive ports can be reached", err)
		case err != nil || s.trust == nil || isControl && !s.ImplicitTLS:
			return conn, err
		case isControl:
			return tls.Client(conn, s.trust), nil
		}
		return &securedTransfer{Conn: tls.Client(conn, s.trust)}, nil
	}
	options := []ftp.DialOption{ftp.DialWithDialFunc(dial), ftp.DialWithDebugOutput(&s.replies)}
	if s.ImplicitTLS {
		options = append(options, ftp.DialWithTLS(s.trust))
	} else if s.trust != nil {
		options = append(options, ftp.DialWithExplicitTLS(s.trust))
	}
	conn, err := ftp.Dial(s.address(), options...)
	if isRefusal(err) && s.trust != nil {
		return engine.BadKey("protocol", "%s refuses TLS (%v): turn it on there, or use sftp", s.address(), err)
	} else if err != nil {
		return s.explainFTPLogin(err)
	}
	isControl = false
	if err := conn.Login(s.Username, s.Password); err != nil {
		defer conn.Quit() //nolint:errcheck // The login's error tells more.
		return s.explainFTPLogin(err)
	}
	s.conn = conn
	return nil
}

func (s *ftpStore) explainFTPLogin(err error) error {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return engine.BadKey("caFile", "the certificate of %s is not trusted (%v): set caFile to that of its issuer, "+
			"and host to a name that it has", s.address(), err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return engine.BadKey("implicitTls", "%s does not start with TLS: remove the key, or correct port", s.address())
	case errors.As(err, new(textproto.ProtocolError)):
		return engine.BadKey("protocol", "%s does not speak FTP (%.80v): correct protocol or port", s.address(), err)
	case isRefusal(err) || s.replies.refusedLogin || errors.Is(err, ftp.ErrInvalidCommand):
		return engine.BadKey("username", "%s refuses the login of %s (%v): check username and password, "+
			"and whether it needs the protocol ftps", s.address(), s.Username, err)
	}
	return engine.Reaching(s.address(), fmt.Errorf("connect to %s by FTP: %w", s.address(), err))
}

// isRefusal reports whether the server has replied that a command fails for good.
func isRefusal(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return ok && reply.Code >= 500
}

// replyWatch sees the dialogue with the server, and keeps only what the library does not pass on.
type replyWatch struct {
	// failedToList is how vsftpd reports a folder that it cannot read: as a success, with no names.
	failedToList bool
	// refusedLogin is needed because the library gives the refusal of a user without its code.
	refusedLogin bool
	greeted      bool
}

func (w *replyWatch) Write(p []byte) (int, error) {
	// The library would wait for the rest of this greeting.
	if !w.greeted && bytes.HasPrefix(p, []byte("SSH-")) {
		return 0, textproto.ProtocolError("it speaks SSH, so use sftp")
	}
	w.greeted = true
	w.failedToList = w.failedToList || bytes.Contains(p, []byte("226 Transfer done (but failed to open directory)"))
	w.refusedLogin = bytes.HasPrefix(p, []byte("530"))
	return len(p), nil
}

// securedTransfer is a data connection with TLS.
type securedTransfer struct {
	*tls.Conn
	uploads bool
}

// Handshake is called only for an empty upload.
func (t *securedTransfer) Handshake() error {
	t.uploads = true
	return t.Conn.Handshake()
}

func (t *securedTransfer) Write(p []byte) (int, error) {
	t.uploads = true
	return t.Conn.Write(p)
}

// Close first reads what the server sent during an upload, such as session tickets. To close with those unread
// would reset the connection, and the server would lose the end of the file.
func (t *securedTransfer) Close() error {
	if t.uploads && t.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, t.Conn)
	}
	_ = t.Conn.Close() // The server's reply tells how the transfer went.
	return nil
}
