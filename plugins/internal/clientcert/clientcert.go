// Package clientcert loads the certificate with which a plugin logs in, and says which servers it trusts.
package clientcert

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/dray-sync/dray/engine"
)

// Load gives none if certFile is empty. Without keyFile, the key is in certFile too.
func Load(env *engine.Env, certFile, keyFile string) ([]tls.Certificate, error) {
	if certFile == "" {
		return nil, nil
	}
	if err := env.Reach(certFile, keyFile); err != nil {
		return nil, err
	}
	pair, err := tls.LoadX509KeyPair(env.Abs(certFile), env.Abs(cmp.Or(keyFile, certFile)))
	if err != nil {
		return nil, fmt.Errorf("%w: give a certificate and its key as PEM, without a passphrase", err)
	}
	return []tls.Certificate{pair}, nil
}

// Config is the TLS configuration for the keys caFile, certFile and keyFile.
func Config(env *engine.Env, caFile, certFile, keyFile string) (*tls.Config, error) {
	config, err := env.Trust(caFile)
	if err != nil {
		return nil, err
	}
	config.Certificates, err = Load(env, certFile, keyFile)
	if err != nil {
		return nil, &engine.KeyError{Key: "certFile", Err: err}
	}
	return config, nil
}

// TrustAnyHostName still wants a certificate from a trusted authority.
func TrustAnyHostName(config *tls.Config) {
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}
