package kerberos

import (
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/dray-sync/dray/internal/durable"
)

func loadCache(path string) (cache *credentials.CCache, err error) {
	defer func() {
		// The library reads past the end of a file that kinit is still writing.
		if recover() != nil {
			err = fmt.Errorf("%s is not a whole ticket cache", path)
		}
	}()
	return credentials.LoadCCache(path)
}

// saveCache replaces a cache file, in version 4 of MIT's format.
func saveCache(path string, cache *credentials.CCache) error {
	out := cacheBytes{5, 4, 0, 0}.principal(cache.DefaultPrincipal.Realm, cache.DefaultPrincipal.PrincipalName)
	for _, c := range cache.Credentials {
		out = out.principal(c.Client.Realm, c.Client.PrincipalName).principal(c.Server.Realm, c.Server.PrincipalName)
		out = out.typed(c.Key.KeyType, c.Key.KeyValue)
		for _, t := range []time.Time{c.AuthTime, c.StartTime, c.EndTime, c.RenewTill} {
			out = out.number(int(max(t.Unix(), 0)))
		}
		var flags [4]byte
		copy(flags[:], c.TicketFlags.Bytes)
		out = append(append(out, 0), flags[:]...).number(len(c.Addresses))
		for _, address := range c.Addresses {
			out = out.typed(address.AddrType, address.Address)
		}
		out = out.number(len(c.AuthData))
		for _, data := range c.AuthData {
			out = out.typed(data.ADType, data.ADData)
		}
		out = out.data(c.Ticket).data(c.SecondTicket)
	}
	return durable.ReplaceFile(path, 0o600, func(w io.Writer) error {
		_, err := w.Write(out)
		return err
	})
}

type cacheBytes []byte

func (b cacheBytes) number(n int) cacheBytes     { return binary.BigEndian.AppendUint32(b, uint32(n)) }
func (b cacheBytes) data(data []byte) cacheBytes { return append(b.number(len(data)), data...) }

func (b cacheBytes) typed(kind int32, data []byte) cacheBytes {
	return cacheBytes(binary.BigEndian.AppendUint16(b, uint16(kind))).data(data)
}

func (b cacheBytes) principal(realm string, name types.PrincipalName) cacheBytes {
	b = b.number(int(name.NameType)).number(len(name.NameString)).data([]byte(realm))
	for _, part := range name.NameString {
		b = b.data([]byte(part))
	}
	return b
}
