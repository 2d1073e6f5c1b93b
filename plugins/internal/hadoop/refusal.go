package hadoop

import (
	"io/fs"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// refusal is an exception from a NameNode.
type refusal struct{ class, message string }

func (r *refusal) Error() string {
	first, _, _ := strings.Cut(r.message, "\n")
	return r.class + ": " + first
}

func (r *refusal) Is(target error) bool {
	return target == map[string]error{
		"FileNotFoundException": fs.ErrNotExist, "AccessControlException": fs.ErrPermission, "FileAlreadyExistsException": fs.ErrExist,
	}[r.class]
}

// refusalOf is permanent, unless the exception is one of a failover or of the network.
func refusalOf(class, message string) error {
	r := &refusal{class[strings.LastIndexAny(class, ".$")+1:], message}
	switch r.class {
	case "StandbyException", "RetriableException", "SafeModeException", "NotReplicatedYetException", "IOException", "InvalidToken",
		"ObserverRetryOnActiveException", "ConnectException", "EOFException", "SocketTimeoutException":
		return r
	}
	return engine.Permanent(r)
}
