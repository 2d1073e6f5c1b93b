package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// Formats says how values become text and back. The zero value uses ISO dates,
// UTC and UTF-8.
type Formats struct {
	// DateTime, Date and Time print their kinds and are tried in this order,
	// then Extra, then the ISO forms, when parsing. Nil prints the ISO form with
	// any fraction of a second.
	DateTime, Date, Time *Pattern
	Extra                []*Pattern
	// Zone converts between instants and wall clocks.
	Zone *time.Location
	// Encoding converts between Text and Bytes.
	Encoding encoding.Encoding

	onlyPattern bool
}

// Only returns formats that print and parse every date and time with p alone,
// as a plugin's own "format" key asks.
func (f Formats) Only(p *Pattern) Formats {
	f.DateTime, f.Date, f.Time, f.Extra, f.onlyPattern = p, p, p, nil, true
	return f
}

// Moment gives a date, time or timestamp that is not NULL as a time in the zone.
func (f Formats) Moment(c *Column, row int) time.Time {
	m := momentAt(c, row)
	return time.Unix(m.unix(f.Zone), int64(m.nanos)).In(cmp.Or(f.Zone, time.UTC))
}

// LoadEncoding finds a character set by the names that Java knows it by. It
// returns nil for UTF-8, which needs no conversion.
func LoadEncoding(name string) (encoding.Encoding, error) {
	// IANA's meaning comes first: to browsers, ISO-8859-1 is windows-1252.
	enc, _ := ianaindex.IANA.Encoding(strings.TrimSpace(name))
	if enc == nil {
		enc, _ = htmlindex.Get(name)
	}
	switch enc {
	case nil, encoding.Replacement:
		return nil, fmt.Errorf("unknown encoding %q: use a name such as UTF-8, GBK, GB18030, Big5, UTF-16 or ISO-8859-1", name)
	case unicode.UTF8:
		return nil, nil
	}
	return enc, nil
}
