// Package httpretry reads what an HTTP reply says of trying again.
package httpretry

import (
	"net/http"
	"strconv"
	"time"
)

// Passing reports whether a status is worth another try.
func Passing(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// After is the wait that a reply asks for. It is zero if there is none, and below if its date has passed.
func After(reply *http.Response) time.Duration {
	header := reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return (time.Until(at) + time.Second - 1).Truncate(time.Second)
	}
	return 0
}
