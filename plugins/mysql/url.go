package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/clientcert"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

const defaultPort = 3306

// tlsMode has the values of Connector/J's sslMode.
type tlsMode string

const (
	tlsDisabled       tlsMode = "disabled"
	tlsPreferred      tlsMode = "preferred"
	tlsRequired       tlsMode = "required"
	tlsVerifyCA       tlsMode = "verify_ca"
	tlsVerifyIdentity tlsMode = "verify_identity"
)

// address is a JDBC URL and a login, in the driver's terms.
type address struct {
	// config lacks what depends on the host.
	config *gomysql.Config
	hosts  []sqlconn.Host
	// sparesReadOnly keeps a writer from changing a replica that it failed over to.
	sparesReadOnly bool

	tlsMode tlsMode
	roots   *x509.CertPool

	connectTimeout, socketTimeout time.Duration
	// setup is run on each new session.
	setup []string
	// claimedZone is what the URL says the session's time zone is.
	claimedZone string
	// mayLoad and plainSQL are as the URL says, until the server turns out to lack something.
	mayLoad, plainSQL bool
}

func parseAddress(env *engine.Env, login sqlconn.Login) (*address, error) {
	u, err := sqlconn.ParseURL(login.URL)
	if err != nil {
		return nil, err
	}
	product, topology, _ := strings.Cut(u.Scheme, ":")
	if product != "mysql" && product != "mariadb" {
		return nil, errors.New("it must start with jdbc:mysql:// or jdbc:mariadb://")
	}
	options := u.Options
	a := &address{
		config:         gomysql.NewConfig(),
		hosts:          u.Hosts,
		sparesReadOnly: options.Bool("failOverReadOnly", u.Scheme == "mysql" || topology == "replication"),
		tlsMode:        takeTLSMode(options, product),
		connectTimeout: cmp.Or(options.Duration("connectTimeout", time.Millisecond), sqlconn.ConnectTimeout),
		socketTimeout:  options.Duration("socketTimeout", time.Millisecond),
		claimedZone:    options.Take("connectionTimeZone", "serverTimezone"),
		mayLoad:        options.Bool("allowLoadLocalInfile", true),
		plainSQL:       options.Bool("plainSql", false),
		setup:          []string{"SET NAMES utf8mb4"},
	}
	// In Connector/J, unlike other drivers, the job's login outranks the URL's.
	a.config.User, a.config.Passwd = cmp.Or(login.User, u.User), cmp.Or(login.Password, u.Password)
	a.config.DBName, a.config.Logger = u.Database, &gomysql.NopLogger{}
	a.config.MultiStatements = options.Bool("allowMultiQueries", false)
	a.config.MaxAllowedPacket = 1 << 30 // The protocol's limit; the server enforces its own.
	if err := a.takeRoots(env, options); err != nil {
		return nil, err
	}
	if a.claimedZone == "SERVER" || a.claimedZone == "LOCAL" {
		a.claimedZone = ""
	}
	if options.Bool("forceConnectionTimeZoneToSession", false) && a.claimedZone != "" {
		if _, err := engine.LoadZone(a.claimedZone); err != nil {
			return nil, err
		}
		zone := strings.TrimPrefix(strings.TrimPrefix(a.claimedZone, "GMT"), "UTC")
		if strings.IndexAny(zone, "+-") == 0 && len(zone) <= len("+12") {
			zone += ":00"
		}
		a.setup = append(a.setup, "SET time_zone = '"+cmp.Or(zone, "+00:00")+"'")
	}
	if variables := options.Take("sessionVariables"); variables != "" {
		a.setup = append(a.setup, "SET "+variables)
	}
	// Dray always does as DataX sets the first four; the rest tune the Java driver.
	options.Take("yearIsDateType", "zeroDateTimeBehavior", "tinyInt1isBit", "rewriteBatchedStatements",
		"useUnicode", "characterEncoding", "characterSetResults", "autoReconnect", "autoReconnectForPools", "maxReconnects",
		"useCursorFetch", "defaultFetchSize", "allowPublicKeyRetrieval", "useServerPrepStmts", "cachePrepStmts",
		"prepStmtCacheSize", "prepStmtCacheSqlLimit", "useLegacyDatetimeCode", "useJDBCCompliantTimezoneShift", "useTimezone",
		"tcpKeepAlive", "netTimeoutForStreamingResults", "nullCatalogMeansCurrent", "useInformationSchema")
	return a, options.Finish(env)
}

func takeTLSMode(options *sqlconn.Options, product string) tlsMode {
	mode := options.OneOf("sslMode", "disabled", "preferred", "required", "verify_ca", "verify_identity",
		"disable", "trust", "verify-ca", "verify-full")
	if same, ok := map[string]tlsMode{
		"disable": tlsDisabled, "trust": tlsRequired, "verify-ca": tlsVerifyCA, "verify-full": tlsVerifyIdentity,
	}[mode]; ok {
		mode = string(same)
	}
	use := options.OneOf("useSSL", "true", "false")
	require, verify := options.Bool("requireSSL", false), options.Bool("verifyServerCertificate", false)
	trust := options.Bool("trustServerCertificate", false)
	switch {
	case mode != "":
		return tlsMode(mode)
	case use == "false":
		return tlsDisabled
	case use == "true" && product == "mariadb" && !trust:
		return tlsVerifyIdentity
	case verify:
		return tlsVerifyCA
	case require, use == "true" && product == "mariadb":
		return tlsRequired
	}
	return tlsPreferred
}

func (a *address) takeRoots(env *engine.Env, options *sqlconn.Options) error {
	path := strings.TrimPrefix(options.Take("serverSslCert", "trustCertificateKeyStoreUrl"), "file:")
	if path == "" || a.tlsMode != tlsVerifyCA && a.tlsMode != tlsVerifyIdentity {
		return nil
	}
	if err := env.Reach(path); err != nil {
		return err
	}
	certificates, err := os.ReadFile(env.Abs(path))
	if err != nil {
		return fmt.Errorf("read the CA file: %w", err)
	}
	if a.roots = x509.NewCertPool(); !a.roots.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("%s holds no PEM certificate: export a Java key store with `keytool -exportcert -rfc`", path)
	}
	return nil
}

func (a *address) tlsConfig(host string) *tls.Config {
	config := &tls.Config{ServerName: host, RootCAs: a.roots, InsecureSkipVerify: a.tlsMode != tlsVerifyIdentity}
	if a.tlsMode == tlsVerifyCA {
		clientcert.TrustAnyHostName(config)
	}
	return config
}
