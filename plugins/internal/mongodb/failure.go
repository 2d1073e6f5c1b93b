package mongodb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/dray-sync/dray/engine"
)

// The server's error codes.
const (
	codeBadValue             = 2
	codeFailedToParse        = 9
	codeUserNotFound         = 11
	codeUnauthorized         = 13
	codeTypeMismatch         = 14
	codeAuthenticationFailed = 18
	codeIllegalOperation     = 20
	codeInvalidNamespace     = 73
	codeUnknownConcern       = 79
	codeUnsatisfiableConcern = 100
	codeMechanismUnavailable = 334
	codeDuplicateKey         = 11000
)

func codeOf(err error) int {
	if server, ok := errors.AsType[mongo.ServerError](err); ok && len(server.ErrorCodes()) > 0 {
		return server.ErrorCodes()[0]
	}
	handshake, _ := errors.AsType[driver.Error](err)
	return int(handshake.Code)
}

// explain adds the mend to a driver's error, and marks those that a retry would meet again.
func (c *Connection) explain(err error) error {
	if err == nil || engine.IsPermanent(err) || errors.Is(err, context.Canceled) {
		return err
	}
	if selection, ok := errors.AsType[topology.ServerSelectionError](err); ok {
		var causes []string
		for _, server := range selection.Desc.Servers {
			if server.LastError != nil {
				causes = append(causes, fmt.Sprintf("%s: %v", server.Addr, server.LastError))
			}
		}
		err := fmt.Errorf("no server of %s can be used (%s): check address, tls, caFile and replicaSet", c.host(),
			cmp.Or(strings.Join(causes, "; "), "none answers, or has the role that is needed"))
		for _, server := range selection.Desc.Servers {
			if engine.AsUnavailable(engine.Reaching(c.host(), server.LastError)) != nil {
				return &engine.Unavailable{Server: c.host(), How: engine.Unreachable, Err: err}
			}
		}
		return err
	}
	switch codeOf(err) {
	case codeAuthenticationFailed, codeUserNotFound, codeMechanismUnavailable:
		return engine.BadKey("userName", "the login was refused: check the user, its password or certificate, "+
			"authMechanism, and that authDb names the database that has the user (often admin)")
	case codeUnauthorized:
		return engine.BadKey("userName", "%.300v: log in as a user with the role read, or readWrite to write, on %s",
			err, c.DBName)
	case codeUnknownConcern, codeUnsatisfiableConcern:
		return engine.BadKey("writeConcern", "%v: ask for no more members than there are", err)
	case codeBadValue, codeFailedToParse, codeTypeMismatch, codeIllegalOperation, codeInvalidNamespace:
		return engine.Permanent(fmt.Errorf("%s: %w", c.namespace(), err))
	}
	return err
}
