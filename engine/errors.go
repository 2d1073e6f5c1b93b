package engine

import (
	"errors"
	"fmt"
	"time"
)

// ErrFenced means that another attempt now owns the task or run. Whoever gets
// it stops at once and changes nothing more.
var ErrFenced = errors.New("another attempt has taken over")

// ErrContended marks a deadlock or lock timeout against the run's other tasks.
// The task is rerun alone and spends no attempt.
var ErrContended = errors.New("blocked by another task")

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that another attempt would meet again. All other
// errors are retried.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether retrying is pointless.
func IsPermanent(err error) bool {
	return errors.As(err, new(permanentError)) || errors.As(err, new(*KeyError))
}

// Outage is a passing error that may last this long. A task's last attempt
// waits until it is over, and so does a hook's next.
type Outage struct {
	Err   error
	Lasts time.Duration
}

func (e *Outage) Error() string { return e.Err.Error() }
func (e *Outage) Unwrap() error { return e.Err }

// KeyError is a permanent error that a key of the job file caused. The engine
// adds the file and line.
type KeyError struct {
	// Key is a path below the plugin's "parameter", such as connection[0].table.
	Key string
	Err error
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *KeyError) Unwrap() error { return e.Err }

// BadKey returns a [KeyError]. The message names the cause and the mend.
func BadKey(key, format string, args ...any) error {
	return &KeyError{Key: key, Err: fmt.Errorf(format, args...)}
}

// AlreadyCommitted is returned by Writer.Open or Sink.Commit when the target
// shows that an earlier attempt committed the task. The task then succeeds
// with these counts.
type AlreadyCommitted struct{ Counts Counts }

func (*AlreadyCommitted) Error() string { return "an earlier attempt committed this task" }
