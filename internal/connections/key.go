package connections

import (
	"context"
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/dray-sync/dray/internal/durable"
)

// ShortestKey is the fewest characters of a fleet's key. Its public half is stored, so it could be guessed offline.
const ShortestKey = 32

const whereKeyIs = "set DRAY_CONNECTION_KEY to the fleet's; `dray serve` keeps the one that it made in " +
	"connections.key in its data folder"

// secrets are what is encrypted on a fleet.
type secrets struct {
	URL      string `json:"url"`
	Password string `json:"password"`
}

func kem() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

// binding keeps encrypted secrets from being moved to a record that would send them to another server.
func (r record) binding(name string) []byte {
	return fmt.Appendf(nil, "dray connection %q %q %q", name, r.URL, r.User)
}

// seal needs only the public half of the key, so whoever stores a password need not be able to read any.
func (r *record) seal(name string, public []byte, s secrets) error {
	key, err := kem().NewPublicKey(public)
	if err != nil {
		return err
	}
	plain, _ := json.Marshal(s) // Plain structs always encode.
	r.Sealed, err = hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), r.binding(name), plain)
	return err
}

func (s Store) open(name string, r record) (opened secrets, _ error) {
	key, err := s.privateKey()
	if err != nil {
		return opened, fmt.Errorf("the password of the connection %s is encrypted: %w", name, err)
	}
	plain, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), r.binding(name), r.Sealed)
	if err != nil {
		return opened, fmt.Errorf("the password of the connection %s was encrypted with another key than this "+
			"process has: put the connection again, or %s", name, whereKeyIs)
	}
	return opened, json.Unmarshal(plain, &opened)
}

func (s Store) privateKey() (hpke.PrivateKey, error) {
	text := s.Key
	if text == "" {
		data, err := os.ReadFile(s.KeyFile)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errors.New("this process has no key: " + whereKeyIs)
		} else if err != nil {
			return nil, err
		}
		text = string(data)
	}
	if text = strings.TrimSpace(text); len(text) < ShortestKey {
		return nil, fmt.Errorf("the key for connections is shorter than %d characters: %s", ShortestKey, whereKeyIs)
	}
	return kem().DeriveKeyPair([]byte(text))
}

// MakeKey writes a new KeyFile, unless there is a key already. Only one process may call it at a time.
func (s Store) MakeKey() error {
	if _, err := os.Stat(s.KeyFile); s.Key != "" || err == nil {
		return nil
	}
	return durable.ReplaceFile(s.KeyFile, 0o600, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, rand.Text()+rand.Text())
		return err
	})
}

// NeedsKey reports whether a password cannot be stored, since no process of the fleet has shown a key.
func (s Store) NeedsKey(ctx context.Context) (bool, error) {
	b, err := s.read(ctx)
	return err == nil && s.Shared && b.PublicKey == nil, err
}

// PublishKey has passwords encrypted for this process's key from now on. It names the connections that the key
// does not open.
func (s Store) PublishKey(ctx context.Context) (unreadable []string, _ error) {
	key, err := s.privateKey()
	if err != nil {
		return nil, err
	}
	err = s.change(ctx, func(b *book) error {
		b.PublicKey, unreadable = key.PublicKey().Bytes(), nil
		for _, name := range b.names() {
			if _, err := s.open(name, b.Records[name]); err != nil && b.Records[name].Sealed != nil {
				unreadable = append(unreadable, name)
			}
		}
		return nil
	})
	return unreadable, err
}
