package testserver

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

const (
	certificateFile = "tls.crt"
	keyFile         = "tls.key"
)

// Certificate makes a self-signed one for loopback, and its key, as PEM.
func Certificate() (certificatePEM, keyPEM []byte, err error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Dray test server"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(0, 1, 0),
		IPAddresses:           []net.IP{net.ParseIP(loopback)},
		DNSNames:              []string{"localhost"},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), err
}

func (s *Server) writeCertificate() error {
	certificate, key, err := Certificate()
	if err != nil {
		return err
	}
	s.caFile = s.path(certificateFile)
	return errors.Join(s.writeFile(certificateFile, certificate), s.writeFile(keyFile, key))
}

// writeCertificate returns the paths of a new certificate and its key.
func (d *Daemon) writeCertificate() (certificatePath, keyPath string) {
	certificate, key, err := Certificate()
	d.Check(err)
	return d.Write(certificateFile, string(certificate)), d.Write(keyFile, string(key))
}
