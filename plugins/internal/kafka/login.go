package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	saslkerberos "github.com/twmb/franz-go/pkg/sasl/kerberos"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/kerberos"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/clientcert"
)

const pemKeyStoreMend = "put the client's certificate and its unencrypted key in one PEM file, " +
	"name that in ssl.keystore.location, and set ssl.keystore.type to PEM"

// login is how a client proves who it is.
type login struct {
	encrypted bool
	// mechanism is empty without SASL.
	mechanism      string
	user, password string
	// jaas has the options of sasl.jaas.config.
	jaas map[string]string
}

func (c *cluster) readLogin() (login, error) {
	protocol, err := c.Properties.choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if err != nil {
		return login{}, err
	}
	l := login{encrypted: strings.HasSuffix(protocol, "SSL"), jaas: jaasOptions(c.Properties["sasl.jaas.config"])}
	l.user = cmp.Or(c.Username, l.jaas["username"])
	l.password = cmp.Or(c.Password, l.jaas["password"])
	keyStore := c.Properties["ssl.keystore.location"]
	switch {
	case !l.encrypted && cmp.Or(c.CAFile, c.Properties["ssl.truststore.location"], keyStore) != "":
		return l, badProperty("security.protocol", "must be SSL or SASL_SSL, since the job names certificates")
	case keyStore != "" && !strings.EqualFold(c.Properties["ssl.keystore.type"], "PEM"):
		return l, badProperty("ssl.keystore.location", "is a Java key store, which Dray cannot read: "+pemKeyStoreMend)
	case !strings.HasPrefix(protocol, "SASL"):
		if l.user != "" || len(l.jaas) > 0 {
			return l, badProperty("security.protocol", "must be SASL_SSL or SASL_PLAINTEXT, since the job has a login")
		}
		return l, nil
	}
	l.mechanism, err = c.Properties.choice("sasl.mechanism", "GSSAPI", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
	switch {
	case err != nil:
		return l, err
	case l.mechanism == "GSSAPI" && l.user != "":
		return l, badProperty("sasl.mechanism", "must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512 for a password")
	case l.mechanism != "GSSAPI" && l.user == "":
		return l, engine.BadKey("username", "is required for %s, unless sasl.jaas.config has it", l.mechanism)
	}
	return l, nil
}

var (
	jaasOption = lazy.Regexp(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))`)
	jaasEscape = lazy.Regexp(`\\(.)`)
)

// jaasOptions reads a line such as: PlainLoginModule required username="a" password="b";
func jaasOptions(config string) map[string]string {
	if config == "" {
		return nil
	}
	options := map[string]string{}
	for _, match := range jaasOption().FindAllStringSubmatch(config, -1) {
		options[match[1]] = jaasEscape().ReplaceAllString(match[2]+match[3], "$1") + match[4]
	}
	return options
}

// security gives the client's options for TLS and SASL.
func (c *cluster) security(env *engine.Env) (options []kgo.Opt, _ error) {
	var config *tls.Config
	if c.login.encrypted {
		var err error
		if config, err = c.tlsConfig(env); err != nil {
			return nil, err
		}
	}
	options = append(options, kgo.Dialer(dialer(config)))
	user, password := c.login.user, c.login.password
	switch c.login.mechanism {
	case "PLAIN":
		options = append(options, kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism()))
	case "SCRAM-SHA-256":
		options = append(options, kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha256Mechanism()))
	case "SCRAM-SHA-512":
		options = append(options, kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha512Mechanism()))
	case "GSSAPI":
		mechanism, err := c.kerberosMechanism(env)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

func (c *cluster) tlsConfig(env *engine.Env) (*tls.Config, error) {
	config, err := env.Trust(cmp.Or(c.CAFile, c.Properties["ssl.truststore.location"]))
	if bad, ok := errors.AsType[*engine.KeyError](err); ok && c.CAFile == "" {
		return nil, badProperty("ssl.truststore.location", "cannot be used: "+bad.Err.Error())
	} else if err != nil {
		return nil, err
	}
	config.Certificates, err = clientcert.Load(env, c.Properties["ssl.keystore.location"], "")
	if err != nil {
		return nil, badProperty("ssl.keystore.location", "cannot be used: "+err.Error())
	}
	if algorithm, found := c.Properties["ssl.endpoint.identification.algorithm"]; found && algorithm == "" {
		clientcert.TrustAnyHostName(config)
	}
	return config, nil
}

func (c *cluster) kerberosMechanism(env *engine.Env) (sasl.Mechanism, error) {
	jaas := c.login.jaas
	identity := &kerberos.Login{
		Config: env.Variables["java.security.krb5.conf"], Dir: env.Dir,
		Keytab: jaas["keyTab"], Principal: jaas["principal"], Cache: jaas["ticketCache"],
	}
	if err := env.Reach(identity.Config, identity.Keytab, strings.TrimPrefix(identity.Cache, "FILE:")); err != nil {
		return nil, badProperty("sasl.jaas.config", "cannot be used: "+err.Error())
	}
	service := cmp.Or(c.Properties["sasl.kerberos.service.name"], jaas["serviceName"], "kafka")
	return saslkerberos.Kerberos(func(context.Context) (saslkerberos.Auth, error) {
		client, err := identity.Client()
		if err != nil && !errors.Is(err, kerberos.ErrUnreachable) {
			err = engine.Permanent(err)
		}
		return saslkerberos.Auth{Client: client, Service: service, PersistAfterAuth: true}, err
	}), nil
}
