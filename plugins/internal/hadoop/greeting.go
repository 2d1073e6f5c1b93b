package hadoop

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/storage"
)

// greeting is what a NameNode says of its security before any login.
type greeting struct {
	// service and host make its principal. They are empty if it has no Kerberos.
	service, host string
	// private says that it wants RPC encrypted, and offers nothing less.
	private bool
}

// negotiate is the header of Hadoop's RPC with SASL, and a NEGOTIATE as call -33.
const negotiate = "hrpc\x09\x00\xdf" + "\x00\x00\x00\x0e" + "\x0a\x08\x02\x10\x00\x18\x41\x22\x00\x28\x01" + "\x02\x10\x01"

// onlyPrivacy is in the SASL challenge of a NameNode that offers no other protection.
const onlyPrivacy = `qop="auth-conf"`

// greet asks the NameNode itself, since jobs rarely carry the cluster's whole configuration.
func (s *session) greet(ctx context.Context, address string) (g greeting, err error) {
	conn, err := storage.Dial(ctx, "tcp", address, s.stall)
	if err != nil {
		return g, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var size [4]byte
	if _, err = io.WriteString(conn, negotiate); err == nil {
		_, err = io.ReadFull(conn, size[:])
	}
	if err != nil {
		return g, err
	}
	if binary.BigEndian.Uint32(size[:]) > 1<<20 {
		return g, engine.BadKey("defaultFS", "%s is not a NameNode's RPC port: name that, or use webhdfs:// with its HTTP port", address)
	}
	reply := make([]byte, binary.BigEndian.Uint32(size[:]))
	if _, err := io.ReadFull(conn, reply); err != nil {
		return g, err
	}
	_, n := protowire.ConsumeBytes(reply)
	body, m := protowire.ConsumeBytes(reply[max(n, 0):])
	if n < 0 || m < 0 {
		return g, fmt.Errorf("%s refuses the greeting of Hadoop's RPC: %.200q", address, reply)
	}
	const auths, method, protocol, server, challenge = 4, 1, 3, 4, 5
	for _, auth := range bytesFields(body)[auths] {
		fields := bytesFields([]byte(auth))
		first := func(field protowire.Number) string { return append(fields[field], "")[0] }
		if g.private = g.private || strings.Contains(first(challenge), onlyPrivacy); first(method) == "KERBEROS" {
			g.service, g.host = first(protocol), first(server)
		}
	}
	return g, nil
}

func bytesFields(message []byte) map[protowire.Number][]string {
	fields := map[protowire.Number][]string{}
	for len(message) > 0 {
		field, wire, n := protowire.ConsumeField(message)
		if n < 0 {
			break
		}
		if wire == protowire.BytesType {
			value, _ := protowire.ConsumeString(message[protowire.SizeTag(field):])
			fields[field] = append(fields[field], value)
		}
		message = message[n:]
	}
	return fields
}

// checkSecurity holds the job's way in against the cluster's, and returns the NameNodes' principal.
func (s *session) checkSecurity(ctx context.Context) (principal string, err error) {
	var g greeting
	var failures error
	for _, address := range s.addresses {
		if g, err = s.greet(ctx, address); err == nil {
			break
		}
		failures = errors.Join(failures, err)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("reach %s: %w", s.Name(""), failures)
	case g.service != "" && s.Login == nil:
		return "", engine.BadKey("haveKerberos", "%s needs Kerberos: set it to true, with kerberosKeytabFilePath and kerberosPrincipal", s.Name(""))
	case g.service == "" && s.Login != nil:
		return "", engine.BadKey("haveKerberos", "%s has no Kerberos: set it to false", s.Name(""))
	case (g.private || s.Config.Get("hadoop.rpc.protection") == "privacy") && s.Login != nil && !s.AllowPlainRequests:
		return "", engine.BadKey("defaultFS", "%s wants its RPC encrypted (hadoop.rpc.protection), and Dray would send its requests in the clear: "+
			"use swebhdfs://, or set allowPlainRequests", s.Name(""))
	case len(s.addresses) > 1:
		g.host = "_HOST"
	}
	return g.service + "/" + g.host, nil
}
