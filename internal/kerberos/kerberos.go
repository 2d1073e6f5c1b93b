// Package kerberos logs in from a keytab or a ticket cache, and keeps the ticket fresh.
package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
)

// ErrUnreachable marks a login that may work later.
var ErrUnreachable = errors.New("no KDC answers")

// Login is one identity. It is safe for concurrent use.
type Login struct {
	// Config is a krb5.conf. The default is KRB5_CONFIG, or the system's.
	Config string
	// Keytab holds the key of Principal. Without one, the ticket is in Cache,
	// whose default is KRB5CCNAME or the user's own.
	Keytab, Principal, Cache string
	// Dir is where relative paths start.
	Dir string

	mu     sync.Mutex
	config *config.Config
	ticket *credentials.Credential
}

// Client returns a client whose ticket has at least half of its life left, if
// the KDC allows. Clients do not renew it: make one for each connection.
func (l *Login) Client() (*client.Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.refresh(); err != nil {
		return nil, fmt.Errorf("log in to Kerberos: %w", err)
	}
	return l.clientOf(l.ticket)
}

func (l *Login) clientOf(ticket *credentials.Credential) (*client.Client, error) {
	cache := &credentials.CCache{DefaultPrincipal: ticket.Client, Credentials: []*credentials.Credential{ticket}}
	return client.NewFromCCache(cache, l.config, client.DisablePAFXFAST(true))
}

// KeepFresh renews a ticket from a cache until ctx ends. A keytab needs no such care.
func (l *Login) KeepFresh(ctx context.Context) {
	for l.Keytab == "" {
		l.mu.Lock()
		_ = l.refresh() // The next use reports what is wrong.
		wait := time.Minute
		if l.ticket != nil {
			wait = max(time.Until(l.ticket.EndTime)/4, time.Second)
		}
		l.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// Authorize proves the identity to an HTTP server, by SPNEGO.
func (l *Login) Authorize(request *http.Request, service string) error {
	c, err := l.Client()
	if err != nil {
		return err
	}
	defer c.Destroy()
	// The client keeps the ticket. SPNEGO would fetch it too, but gives only the text of a failure.
	if _, _, err := serviceTicket(c, service); err != nil {
		return err
	}
	return spnego.SetSPNEGOHeader(c, request, service)
}

func (l *Login) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.Dir, path)
}

func isFresh(t *credentials.Credential) bool {
	return t != nil && time.Until(t.EndTime) > t.EndTime.Sub(cmp.Or(t.StartTime, t.AuthTime))/2
}

func (l *Login) refresh() error {
	if isFresh(l.ticket) {
		return nil
	}
	if l.config == nil {
		path := cmp.Or(l.Config, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
		loaded, err := config.Load(l.abs(path))
		if err != nil && !errors.As(err, new(config.UnsupportedDirective)) {
			return fmt.Errorf("%w; name a krb5.conf in kerberosConfFilePath", err)
		}
		l.config = loaded
	}
	login := l.fromKeytab
	if l.Keytab == "" {
		login = l.fromCache
	}
	switch ticket, err := login(); {
	case err == nil:
		l.ticket = ticket
	case l.ticket == nil || time.Now().After(l.ticket.EndTime):
		return markUnreachable(err)
	}
	return nil
}

func markUnreachable(err error) error {
	if failure, ok := errors.AsType[krberror.Krberror](err); ok && failure.RootCause == krberror.NetworkingError {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return err
}

func serviceTicket(c *client.Client, service string) (messages.Ticket, types.EncryptionKey, error) {
	ticket, key, err := c.GetServiceTicket(service)
	if err != nil {
		err = fmt.Errorf("get a ticket for %s: %w", service, markUnreachable(err))
	}
	return ticket, key, err
}

func (l *Login) fromKeytab() (*credentials.Credential, error) {
	// The library's own errors may quote the keys.
	data, err := os.ReadFile(l.abs(l.Keytab))
	keys := keytab.New()
	if err == nil && keys.Unmarshal(data) != nil {
		err = fmt.Errorf("%s is not a keytab", l.Keytab)
	}
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	name, realm, _ := strings.Cut(strings.Replace(l.Principal, "/_HOST", "/"+strings.ToLower(host), 1), "@")
	realm = cmp.Or(realm, l.config.LibDefaults.DefaultRealm)
	var held []string
	var ciphers []int32
	for _, entry := range keys.Entries {
		if held = append(held, entry.Principal.String()); entry.Principal.String() == name+"@"+realm {
			ciphers = append(ciphers, entry.Key.KeyType)
		}
	}
	if ciphers == nil {
		slices.Sort(held)
		return nil, fmt.Errorf("%s has no key of %s@%s, only of %s", l.Keytab, name, realm, strings.Join(slices.Compact(held), ", "))
	}
	// The KDC must answer in a cipher that the keytab has a key for.
	asking := *l.config
	asking.LibDefaults.DefaultTktEnctypeIDs = slices.DeleteFunc(slices.Clone(asking.LibDefaults.DefaultTktEnctypeIDs),
		func(id int32) bool { return !slices.Contains(ciphers, id) })
	c := client.NewWithKeytab(name, realm, keys, &asking, client.DisablePAFXFAST(true))
	request, err := messages.NewASReqForTGT(realm, &asking, c.Credentials.CName())
	if err != nil {
		return nil, err
	}
	reply, err := c.ASExchange(realm, request, 0)
	if err != nil {
		return nil, err
	}
	return credentialOf(reply.KDCRepFields)
}

func (l *Login) fromCache() (*credentials.Credential, error) {
	name := cmp.Or(l.Cache, os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	path := strings.TrimPrefix(name, "FILE:")
	if kind, _, named := strings.Cut(path, ":"); named && len(kind) > 1 {
		return nil, fmt.Errorf("the ticket cache is of type %s, and Dray reads only files: run kinit with KRB5CCNAME=FILE:..., or use a keytab", kind)
	}
	path = l.abs(path)
	cache, err := loadCache(path)
	if err != nil {
		return nil, fmt.Errorf("%w; run kinit, or set kerberosKeytabFilePath and kerberosPrincipal", err)
	}
	realm := cache.GetClientRealm()
	ticket, found := cache.GetEntry(types.PrincipalName{NameString: []string{"krbtgt", realm}})
	switch {
	case !found || time.Now().After(ticket.EndTime):
		return nil, fmt.Errorf("%s has no ticket that is still valid: run kinit, or use a keytab", path)
	case isFresh(ticket) || !ticket.RenewTill.After(ticket.EndTime):
		return ticket, nil
	}
	// One that cannot be renewed now still serves.
	if renewed, err := l.renew(ticket, realm); err == nil {
		*ticket = *renewed
		// As kinit -R would, so that the run's other processes find it.
		_ = saveCache(path, cache)
	}
	return ticket, nil
}

func (l *Login) renew(ticket *credentials.Credential, realm string) (*credentials.Credential, error) {
	var old messages.Ticket
	c, err := l.clientOf(ticket)
	if err = errors.Join(err, old.Unmarshal(ticket.Ticket)); err != nil {
		return nil, err
	}
	_, reply, err := c.TGSREQGenerateAndExchange(ticket.Server.PrincipalName, realm, old, ticket.Key, true)
	if err != nil {
		return nil, err
	}
	return credentialOf(reply.KDCRepFields)
}

func credentialOf(reply messages.KDCRepFields) (c *credentials.Credential, err error) {
	part := reply.DecryptedEncPart
	c = &credentials.Credential{
		Key: part.Key, AuthTime: part.AuthTime, StartTime: cmp.Or(part.StartTime, part.AuthTime), EndTime: part.EndTime, RenewTill: part.RenewTill,
		TicketFlags: part.Flags,
	}
	c.Client.Realm, c.Client.PrincipalName = reply.CRealm, reply.CName
	c.Server.Realm, c.Server.PrincipalName = part.SRealm, part.SName
	c.Ticket, err = reply.Ticket.Marshal()
	return c, err
}
