package kerberos

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
)

// The flags and the size of a wrap token's header, from RFC 4121.
const (
	fromAcceptor = 1
	sealed       = 2
	headerSize   = 16
)

// Context is the client's side of a GSS-API context.
type Context struct {
	key    types.EncryptionKey
	cipher etype.EType
	sent   uint64
}

// NewContext also returns the token that starts the context.
func (l *Login) NewContext(service string) (*Context, []byte, error) {
	c, err := l.Client()
	if err != nil {
		return nil, nil, err
	}
	defer c.Destroy()
	ticket, key, err := serviceTicket(c, service)
	if err != nil {
		return nil, nil, err
	}
	cipher, err := crypto.GetEtype(key.KeyType)
	if err != nil {
		return nil, nil, err
	}
	token, err := spnego.NewKRB5TokenAPREQ(c, ticket, key, []int{gssapi.ContextFlagInteg, gssapi.ContextFlagConf}, nil)
	if err != nil {
		return nil, nil, err
	}
	first, err := token.Marshal()
	return &Context{key: key, cipher: cipher}, first, err
}

// Wrap signs a message, and encrypts it if seal is set.
func (c *Context) Wrap(message []byte, seal bool) ([]byte, error) {
	header := binary.BigEndian.AppendUint64([]byte{5, 4, 0, 0xff, 0, 0, 0, 0}, c.sent)
	if c.sent++; seal {
		header[2] = sealed
		_, encrypted, err := c.cipher.EncryptMessage(c.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
		return append(header, encrypted...), err
	}
	signature, err := c.cipher.GetChecksumHash(c.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
	header[5] = byte(len(signature))
	return slices.Concat(header, message, signature), err
}

var errForged = errors.New("a Kerberos message fails its check; the service needs a key of AES")

// Unwrap checks a message from the server.
func (c *Context) Unwrap(token []byte) ([]byte, error) {
	if len(token) <= headerSize || token[0] != 5 || token[1] != 4 || token[2]&fromAcceptor == 0 {
		return nil, errForged
	}
	header, body := slices.Clone(token[:headerSize]), token[headerSize:]
	extra, rotation := int(binary.BigEndian.Uint16(header[4:])), int(binary.BigEndian.Uint16(header[6:]))%len(body)
	body = slices.Concat(body[rotation:], body[:rotation])
	if header[2]&sealed != 0 {
		if len(body) < c.cipher.GetConfounderByteSize()+c.cipher.GetHMACBitLength()/8+extra+headerSize {
			return nil, errForged
		}
		plain, err := c.cipher.DecryptMessage(c.key.KeyValue, body, keyusage.GSSAPI_ACCEPTOR_SEAL)
		if err != nil {
			return nil, errForged
		}
		return plain[:len(plain)-headerSize-extra], nil
	}
	clear(header[4:8])
	end := max(len(body)-extra, 0)
	if !c.cipher.VerifyChecksum(c.key.KeyValue, slices.Concat(body[:end], header), body[end:], keyusage.GSSAPI_ACCEPTOR_SEAL) {
		return nil, errForged
	}
	return body[:end], nil
}
