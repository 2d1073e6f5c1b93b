package connections

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/internal/suggest"
	"github.com/dray-sync/dray/messages"
)

const (
	// ShelfKey is where the connections are on a shelf.
	ShelfKey = "connections"
	// maxBookBytes keeps all connections within one NATS message.
	maxBookBytes   = 640 << 10
	lookUpPatience = 20 * time.Second
)

var (
	// ErrUnknown means that no connection has that name.
	ErrUnknown = errors.New("there is no connection")

	validName = lazy.Regexp(`^[\pL\pN_][\pL\pN_.-]{0,63}$`)
	// errName does not quote the name, which may be a URL in the wrong place.
	errName = errors.New("a connection's name is up to 64 letters, digits, _ . and -, " +
		"which `dray connections put NAME URL` gives to a URL")
)

// Store keeps the connections of a fleet, or of one machine. Its errors are permanent unless the shelf failed.
type Store struct {
	WithShelf func(context.Context, func(messages.Shelf) error) error
	// Shared says that others can read the shelf, so secrets are encrypted.
	Shared bool
	// Key opens them. If it is empty, it is read from KeyFile.
	Key, KeyFile string
}

// book is all that is stored.
type book struct {
	PublicKey []byte            `json:"publicKey,omitempty"`
	Records   map[string]record `json:"records"`
}

type record struct {
	System string `json:"system"`
	// URL has *** for its secrets.
	URL   string `json:"url"`
	User  string `json:"user,omitempty"`
	Place string `json:"place"`
	// Reference is the password, if that is only a reference to one.
	Reference string `json:"reference,omitempty"`
	// HasPassword says that one is in Plain or Sealed, of which at most one is set.
	HasPassword bool     `json:"hasPassword,omitempty"`
	Plain       *secrets `json:"plain,omitempty"`
	Sealed      []byte   `json:"sealed,omitempty"`
}

// Listing is all that may be shown of a connection.
type Listing struct {
	Name   string `json:"name"`
	System string `json:"system"`
	URL    string `json:"url"`
	User   string `json:"user"`
	// Password is none, stored, encrypted, or a reference.
	Password string `json:"password"`
	// MovedFrom is set by a Put that gave the name another server, database or user.
	MovedFrom string `json:"movedFrom,omitempty"`
}

func (r record) listing(name string) Listing {
	l := Listing{Name: name, System: r.System, URL: r.URL, User: r.User, Password: cmp.Or(r.Reference, "none")}
	switch {
	case !r.HasPassword:
	case r.Sealed != nil:
		l.Password = "encrypted"
	default:
		l.Password = "stored"
	}
	return l
}

func decode(text string) (*book, error) {
	b := &book{Records: map[string]record{}}
	if json.Unmarshal([]byte(cmp.Or(text, "{}")), b) != nil || b.Records == nil {
		return nil, engine.Permanent(errors.New("the stored connections are damaged"))
	}
	return b, nil
}

func (b *book) names() []string { return slices.Sorted(maps.Keys(b.Records)) }

func (b *book) find(name string) (record, error) {
	r, found := b.Records[name]
	switch {
	case found:
		return r, nil
	case !validName().MatchString(name):
		return r, engine.Permanent(errName)
	}
	return r,
		engine.Permanent(fmt.Errorf("%w %q%s: `dray connections ls` lists them, and `dray connections put` adds one",
			ErrUnknown, name, suggest.Hint(name, b.names())))
}

func (s Store) read(ctx context.Context) (*book, error) {
	var text string
	err := s.WithShelf(ctx, func(shelf messages.Shelf) (err error) {
		text, err = shelf.Get(ctx, ShelfKey)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the connections: %w", err)
	}
	return decode(text)
}

// change may call edit again.
func (s Store) change(ctx context.Context, edit func(*book) error) error {
	var refusal error
	err := s.WithShelf(ctx, func(shelf messages.Shelf) error {
		return shelf.Change(ctx, ShelfKey, func(old string) string {
			var b *book
			if b, refusal = decode(old); refusal == nil {
				refusal = edit(b)
			}
			text, _ := json.Marshal(b) // Plain structs always encode.
			if len(text) > maxBookBytes && len(text) > len(old) {
				refusal = errors.New("there are too many connections to store another: remove some")
			}
			if refusal != nil {
				return old
			}
			return string(text)
		})
	})
	return cmp.Or(err, engine.Permanent(refusal))
}

// Put stores a connection, in place of any that has the name.
func (s Store) Put(ctx context.Context, name string, given Given) (l Listing, _ error) {
	if !validName().MatchString(name) {
		return l, engine.Permanent(errName)
	}
	a, err := Parse(given)
	if err != nil {
		return l, engine.Permanent(err)
	}
	err = s.change(ctx, func(b *book) error {
		r, err := s.recordOf(name, a, b.PublicKey)
		l = r.listing(name)
		if old := b.Records[name]; old.Place != r.Place {
			l.MovedFrom = old.Place
		}
		b.Records[name] = r
		return err
	})
	return l, err
}

func (s Store) recordOf(name string, a *Address, publicKey []byte) (r record, err error) {
	r = record{System: a.System, URL: a.shown(), User: a.User, Place: a.Place()}
	own := secrets{URL: a.URL(), Password: a.Password}
	if isReference(a.Password) {
		r.Reference, own.Password = a.Password, ""
	}
	switch r.HasPassword = own.Password != ""; {
	case !r.HasPassword && own.URL == r.URL:
	case !s.Shared:
		r.Plain = &own
	case publicKey == nil:
		err = errors.New("the fleet has no key to encrypt a password with: set DRAY_CONNECTION_KEY to the same " +
			"`openssl rand -hex 32` for all its processes and restart them, " +
			"or give the password as ${env:NAME} or ${file:PATH}")
	default:
		err = r.seal(name, publicKey, own)
	}
	return r, err
}

// List lists the connections by name.
func (s Store) List(ctx context.Context) ([]Listing, error) {
	b, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	list := []Listing{}
	for _, name := range b.names() {
		list = append(list, b.Records[name].listing(name))
	}
	return list, nil
}

// Get shows one connection.
func (s Store) Get(ctx context.Context, name string) (Listing, error) {
	b, err := s.read(ctx)
	if err != nil {
		return Listing{}, err
	}
	r, err := b.find(name)
	return r.listing(name), err
}

// Remove removes a connection, whoever uses it.
func (s Store) Remove(ctx context.Context, name string) error {
	return s.change(ctx, func(b *book) error {
		_, err := b.find(name)
		delete(b.Records, name)
		return err
	})
}

// LookUp is what a [job.Loader] finds connections with.
func (s Store) LookUp(name string, withSecrets bool) (none job.Connection, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookUpPatience)
	defer cancel()
	b, err := s.read(ctx)
	if err != nil {
		return none, err
	}
	r, err := b.find(name)
	own := secrets{URL: r.URL}
	switch {
	case err != nil || !withSecrets:
	case r.Plain != nil:
		own = *r.Plain
	case r.Sealed != nil:
		own, err = s.open(name, r)
	}
	if err != nil {
		return none, engine.Permanent(err)
	}
	return job.Connection{
		System: r.System, URL: own.URL, User: r.User, Password: cmp.Or(r.Reference, own.Password), Place: r.Place,
	}, nil
}
