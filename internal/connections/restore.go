package connections

import (
	"bytes"
	"context"
	"maps"
)

// Arrival is the connections of a backup, made ready for this fleet.
type Arrival struct {
	book *book
	// Count is of them all. Locked names those whose passwords this fleet's key does not open.
	Count  int
	Locked []string
	// NeedsKey says that the fleet has shown no key yet, and must get the old one.
	NeedsKey bool
}

// Receive reads what another fleet had on its shelf. If the two have different keys, and this process has the old one,
// the passwords are encrypted anew. It changes nothing.
func (s Store) Receive(ctx context.Context, shelved string) (a Arrival, err error) {
	own, err := s.read(ctx)
	if err == nil {
		a.book, err = decode(shelved)
	}
	if err != nil {
		return a, err
	}
	a.Count = len(a.book.Records)
	for _, name := range a.book.names() {
		r := a.book.Records[name]
		if r.Sealed == nil || bytes.Equal(own.PublicKey, a.book.PublicKey) {
			continue
		}
		if own.PublicKey == nil {
			a.NeedsKey = true
			continue
		}
		opened, err := s.open(name, r)
		if err != nil || r.seal(name, own.PublicKey, opened) != nil {
			a.Locked = append(a.Locked, name)
			continue
		}
		a.book.Records[name] = r
	}
	return a, nil
}

// Restore stores those of the connections that the fleet lacks.
func (s Store) Restore(ctx context.Context, a Arrival) error {
	return s.change(ctx, func(b *book) error {
		records := maps.Clone(a.book.Records)
		maps.Copy(records, b.Records)
		b.Records = records
		if b.PublicKey == nil && a.NeedsKey {
			b.PublicKey = a.book.PublicKey
		}
		return nil
	})
}
