package pending

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/dray-sync/dray/internal/lazy"
)

// State is what a server does about a statement.
type State int

// The states.
const (
	Unknown State = iota // The server does not say.
	Working
	Locked // It waits for another session's lock.
	Silent // It does not answer, or has nothing to do for the session.
)

// Sight is what a [Peer] said when it was asked.
type Sight struct {
	State State
	// Note says more, as a clause.
	Note     string
	Blockers []Session
	// Guessed says that Blockers are only the likeliest.
	Guessed bool
}

// Session is someone else's. All but ID may be empty.
type Session struct {
	ID, User, Application, State string
	// Age is that of its transaction, or else of its state.
	Age   time.Duration
	Query string
}

const (
	blockersShown = 3
	queryRunes    = 120
	atWork        = "the server is working on it"
)

func (s Sight) describe(peer Peer) string {
	var clauses []string
	switch {
	case len(s.Blockers) > 0:
		var sessions []string
		for _, b := range s.Blockers[:min(len(s.Blockers), blockersShown)] {
			sessions = append(sessions, b.describe(peer))
		}
		verb := "blocked by "
		if s.Guessed {
			verb = "it waits for a lock, perhaps that of "
		}
		clauses = append(clauses, verb+strings.Join(sessions, ", "))
	case s.State == Locked:
		clauses = append(clauses, "it waits for a lock")
	case s.State == Working:
		clauses = append(clauses, atWork)
	}
	if s.Note != "" {
		clauses = append(clauses, s.Note)
	}
	return strings.Join(clauses, "; ")
}

func (s Session) describe(peer Peer) string {
	var facts []string
	add := func(label, value string) {
		if value != "" {
			facts = append(facts, label+oneLine(value))
		}
	}
	add("user ", s.User)
	add("application ", s.Application)
	add("", s.State)
	if s.Age > 0 {
		add("for ", s.Age.String())
	}
	add("last query: ", peer.shown(s.Query))
	if facts == nil {
		return "session " + s.ID
	}
	return fmt.Sprintf("session %s (%s)", s.ID, strings.Join(facts, ", "))
}

var (
	leadingComments = lazy.Regexp(`(?s)^(\s|/\*.*?\*/|--[^\n]*\n)+`)
	mayBeSecret     = lazy.Regexp(`(?i)'|\$([^\d\s$][^\s$]*)?\$|/\*|--|#|\b(identified|password)\b`)
)

// shown cuts a statement before its first text or comment. Where one ends depends on settings of its session,
// so nothing after it is safe to show.
func (p Peer) shown(statement string) string {
	statement = leadingComments().ReplaceAllString(statement, "")
	end := len(statement)
	if at := mayBeSecret().FindStringIndex(statement); at != nil {
		end = at[0]
	}
	if at := strings.IndexByte(statement[:end], '"'); at >= 0 && p.QuotesText {
		end = at
	}
	whole := oneLine(statement[:end])
	cut := fmt.Sprintf("%.*s", queryRunes, whole)
	if end < len(statement) || cut != whole {
		return cut + " …"
	}
	return cut
}

func oneLine(text string) string {
	breaks := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), breaks), " ")
}
