package job

import (
	"bytes"
	"crypto/des"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	property    = regexp.MustCompile(`(?m)^[ \t]*([\w.]+)[ \t]*[=:][ \t]*([^\r\n]*)`)
	escaped     = regexp.MustCompile(`\\(.)`)
	errWrongKey = errors.New("it was not encrypted with this key")
)

type decrypter func(sealed []byte) ([]byte, error)

// unseal decrypts keys such as *password, if the job names a keyVersion. Only
// the tree in memory changes: what is stored of the job stays encrypted.
func unseal(root *node, keyFile string) error {
	version := root.member("job").member("setting").member("keyVersion")
	if version == nil || strings.TrimSpace(version.text) == "" {
		return nil
	}
	decrypt, err := loadKey(keyFile, version.text)
	if err != nil {
		return version.problem("", "%v", err)
	}
	return unsealBelow(root, decrypt)
}

func unsealBelow(n *node, decrypt decrypter) error {
	for i, name := range n.keys {
		child := n.members[name]
		if plainName, sealed := strings.CutPrefix(name, "*"); sealed && child.kind == stringNode && strings.Trim(plainName, "*") != "" {
			plain, err := base64.StdEncoding.DecodeString(child.text)
			if err == nil {
				plain, err = decrypt(plain)
			}
			if err != nil || !utf8.Valid(plain) {
				return child.problem("", "cannot be decrypted: check that keyVersion names the key that encrypted it")
			}
			child.text, n.keys[i], n.members[plainName] = string(plain), plainName, child
		}
		if err := unsealBelow(child, decrypt); err != nil {
			return err
		}
	}
	for _, item := range n.items {
		if err := unsealBelow(item, decrypt); err != nil {
			return err
		}
	}
	return nil
}

func loadKey(keyFile, version string) (decrypter, error) {
	if keyFile == "" {
		return nil, errors.New("needs DataX's keys: set DRAY_KEY_FILE to its conf/.secret.properties")
	}
	data, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, fmt.Errorf("read DRAY_KEY_FILE: %w", err)
	}
	values := map[string]string{}
	for _, m := range property.FindAllStringSubmatch(string(data), -1) {
		values[m[1]] = escaped.ReplaceAllString(m[2], "$1")
	}
	for _, age := range []string{"current.", "last."} {
		switch version {
		case values[age+"keyVersion"]:
			return rsaDecrypter(values[age+"privateKey"])
		case values[age+"service.username"]:
			return tripleDESDecrypter(values[age+"service.password"])
		}
	}
	return nil, fmt.Errorf("%s has no key of version %q", keyFile, version)
}

func rsaDecrypter(encoded string) (decrypter, error) {
	der, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	if err != nil {
		return nil, fmt.Errorf("the private key is not base64: %w", err)
	}
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	private, isRSA := parsed.(*rsa.PrivateKey)
	if err != nil || !isRSA {
		return nil, errors.New("the private key is not an RSA key in PKCS #8 form")
	}
	return func(sealed []byte) ([]byte, error) {
		return rsa.DecryptPKCS1v15(nil, private, sealed) //nolint:staticcheck // DataX chose the padding.
	}, nil
}

// tripleDESDecrypter reads ECB with PKCS #5 padding, keyed by the password cut
// or filled with the digit 0 to 24 bytes.
func tripleDESDecrypter(password string) (decrypter, error) {
	key := bytes.Repeat([]byte{'0'}, 24)
	copy(key, password)
	block, err := des.NewTripleDESCipher(key)
	return func(data []byte) ([]byte, error) {
		if len(data) == 0 || len(data)%des.BlockSize != 0 {
			return nil, errWrongKey
		}
		for i := 0; i < len(data); i += des.BlockSize {
			block.Decrypt(data[i:], data[i:])
		}
		pad := data[len(data)-1]
		plain, padded := bytes.CutSuffix(data, bytes.Repeat([]byte{pad}, int(pad)))
		if !padded || pad == 0 || pad > des.BlockSize {
			return nil, errWrongKey
		}
		return plain, nil
	}, err
}
