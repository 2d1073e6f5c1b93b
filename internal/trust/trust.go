// Package trust loads the certificates that a job trusts.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"golang.org/x/crypto/cryptobyte"
)

// Load reads a PEM file, or a Java trust store of type JKS, which needs no password to be read.
func Load(path string) (*tls.Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(data) && !appendJKS(roots, data) {
		return nil, fmt.Errorf("%s has no certificate as PEM or JKS: export one with keytool -exportcert -rfc", path)
	}
	return &tls.Config{RootCAs: roots}, nil
}

func appendJKS(roots *x509.CertPool, store cryptobyte.String) (found bool) {
	const magic, privateKey = 0xfeedfeed, 1
	number := func() (n uint32) {
		store.ReadUint32(&n)
		return n
	}
	var text cryptobyte.String
	if number() != magic || number() != 2 {
		return false
	}
	for entries := number(); entries > 0; entries-- {
		tag, certificates := number(), uint32(1)
		if !store.ReadUint16LengthPrefixed(&text) || !store.Skip(8) {
			break
		}
		if tag == privateKey {
			store.Skip(int(number()))
			certificates = number()
		}
		for der := []byte(nil); certificates > 0 && store.ReadUint16LengthPrefixed(&text) && store.ReadBytes(&der, int(number())); certificates-- {
			if certificate, err := x509.ParseCertificate(der); err == nil {
				roots.AddCert(certificate)
				found = true
			}
		}
	}
	return found
}
