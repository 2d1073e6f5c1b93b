package messages

import (
	"crypto/rand"
	"regexp"
	"strings"
	"time"
)

var runID = regexp.MustCompile(`^[\w-]{1,64}$`)

const runIDTime = "20060102-150405-"

// NewRunID returns an id that sorts by time.
func NewRunID() string {
	return time.Now().UTC().Format(runIDTime) + strings.ToLower(rand.Text()[:10])
}

// TimeOfRunID is the second in which an id was made, or zero if [NewRunID] did not make it.
func TimeOfRunID(id string) time.Time {
	made, _ := time.Parse(runIDTime, id[:min(len(id), len(runIDTime))]) // It gives zero with its error.
	return made
}

// IsRunID reports whether text is safe as a run's key or file name.
func IsRunID(text string) bool { return runID.MatchString(text) }
