package messages

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/dray-sync/dray/internal/testserver"
)

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func stockServer(t *testing.T, o *server.Options) string {
	o.Host, o.Port, o.JetStream, o.StoreDir, o.NoSigs = "127.0.0.1", server.RANDOM_PORT, true, t.TempDir(), true
	s := must[*server.Server](t)(server.NewServer(o))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s.ClientURL()
}

// wantEntry expects to be let in if refusal is empty.
func wantEntry(t *testing.T, url string, access Access, refusal string) {
	t.Helper()
	bus, err := Connect(t.Context(), Options{URL: url, Access: access})
	if err == nil {
		defer bus.Close()
		err = bus.Ready(t.Context())
	}
	if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		t.Errorf("%+v gave %v, want %q", access, err, refusal)
	}
}

func newKey(t *testing.T, create func() (nkeys.KeyPair, error)) (pair nkeys.KeyPair, public string, seed []byte) {
	pair = must[nkeys.KeyPair](t)(create())
	return pair, must[string](t)(pair.PublicKey()), must[[]byte](t)(pair.Seed())
}

func TestNKeys(t *testing.T) {
	_, public, seed := newKey(t, nkeys.CreateUser)
	_, _, stranger := newKey(t, nkeys.CreateUser)
	url := stockServer(t, &server.Options{Nkeys: []*server.NkeyUser{{Nkey: public}}})
	wantEntry(t, url, Access{NKeyFile: saved(t, seed)}, "")
	wantEntry(t, url, Access{NKeyFile: saved(t, stranger)}, "refused the login")
	wantEntry(t, url, Access{NKeyFile: saved(t, []byte("no seed"))}, "DRAY_NATS_NKEY")
}

func TestCredentials(t *testing.T) {
	operator, operatorKey, _ := newKey(t, nkeys.CreateOperator)
	account, accountKey, _ := newKey(t, nkeys.CreateAccount)
	_, systemKey, _ := newKey(t, nkeys.CreateAccount)
	_, userKey, seed := newKey(t, nkeys.CreateUser)
	claims, resolver := jwt.NewAccountClaims(accountKey), &server.MemAccResolver{}
	claims.Limits.DiskStorage = -1
	check(t, resolver.Store(accountKey, must[string](t)(claims.Encode(operator))))
	check(t, resolver.Store(systemKey, must[string](t)(jwt.NewAccountClaims(systemKey).Encode(operator))))
	url := stockServer(t, &server.Options{TrustedKeys: []string{operatorKey}, AccountResolver: resolver, SystemAccount: systemKey})
	creds := must[[]byte](t)(jwt.FormatUserConfig(must[string](t)(jwt.NewUserClaims(userKey).Encode(account)), seed))
	wantEntry(t, url, Access{CredsFile: saved(t, creds)}, "")
	wantEntry(t, url, Access{}, "refused the login")
}

func TestTLS(t *testing.T) {
	certificate, key, err := testserver.Certificate()
	check(t, err)
	own := Access{CertFile: saved(t, certificate), KeyFile: saved(t, key)}
	ours := must[*Server](t)(StartServer(t.TempDir(), "127.0.0.1:0", own))
	defer ours.Close()
	must[*Bus](t)(ours.Connect(t.Context(), 0)).Close()
	wantEntry(t, ours.URL(), Access{CAFile: own.CertFile}, "")
	wantEntry(t, ours.URL(), Access{OwnServer: true}, "")
	wantEntry(t, ours.URL(), Access{}, "DRAY_NATS_CA")

	mutual := must[*tls.Config](t)(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: own.CertFile, KeyFile: own.KeyFile, CaFile: own.CertFile, Verify: true}))
	url := stockServer(t, &server.Options{TLS: true, TLSVerify: true, TLSConfig: mutual})
	wantEntry(t, url, Access{CAFile: own.CertFile}, "DRAY_NATS_CERT")
	own.CAFile = own.CertFile
	wantEntry(t, url, own, "")
}
