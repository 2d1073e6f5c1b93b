package sqlconn

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// URL is a JDBC URL of the form jdbc:scheme://host:port,host:port/database?key=value.
type URL struct {
	// Scheme is in lower case and lacks "jdbc:", such as mysql:loadbalance.
	Scheme         string
	Hosts          []Host
	Database       string
	User, Password string
	Options        *Options
}

// Host is one server of a [URL]. Port is zero if the URL gives none.
type Host struct {
	Name string
	Port int
}

// Addr is the host as net.Dial takes it.
func (h Host) Addr(defaultPort int) string {
	return net.JoinHostPort(h.Name, strconv.Itoa(cmp.Or(h.Port, defaultPort)))
}

var (
	urlShape  = regexp.MustCompile(`(?s)^(?i:jdbc:([a-z0-9:]+?))://([^/?]*)(?:/([^?]*))?(?:\?(.*))?$`)
	hostShape = regexp.MustCompile(`^(?:([\w.-]*)|\[([0-9A-Fa-f:.]+)\])(?::(\d{1,5}))?$`)
	keyShape  = regexp.MustCompile(`^[\w.;-]+$`)
)

// ParseURL takes a URL apart. Its errors quote nothing, since any part of a
// malformed URL may be a piece of a password.
func ParseURL(raw string) (*URL, error) {
	raw = strings.TrimSpace(raw)
	switch lower := strings.ToLower(raw); {
	case strings.HasPrefix(lower, "jdbc:sqlite:"):
		path, _, _ := strings.Cut(raw[len("jdbc:sqlite:"):], "?")
		return &URL{Scheme: "sqlite", Database: strings.TrimPrefix(path, "file:"), Options: newOptions()}, nil
	case strings.HasPrefix(lower, "jdbc:sqlserver:"), strings.HasPrefix(lower, "jdbc:jtds:sqlserver:"):
		return parseSQLServer(raw)
	case strings.HasPrefix(lower, "jdbc:oracle:"):
		return parseOracle(raw)
	}
	return parseUsual(raw)
}

func parseUsual(raw string) (*URL, error) {
	m := urlShape.FindStringSubmatch(raw)
	if m == nil {
		return nil, errors.New("it is not of the form jdbc:system://host:port/database")
	}
	u := &URL{Scheme: strings.ToLower(m[1]), Options: newOptions()}
	hosts, database, query := m[2], m[3], m[4]
	if at := strings.LastIndexByte(hosts, '@'); at >= 0 {
		user, password, _ := strings.Cut(hosts[:at], ":")
		u.User, u.Password, hosts = unescape(user), unescape(password), hosts[at+1:]
	}
	for host := range strings.SplitSeq(hosts, ",") {
		h := hostShape.FindStringSubmatch(strings.TrimSpace(host))
		if h == nil {
			return nil, errors.New("a host is not of the form name:port or [IPv6]:port")
		}
		port, err := strconv.ParseUint(cmp.Or(h[3], "0"), 10, 16)
		if err != nil {
			return nil, errors.New("a port is past 65535")
		}
		u.Hosts = append(u.Hosts, Host{Name: cmp.Or(h[1], h[2], "localhost"), Port: int(port)})
	}
	if strings.ContainsAny(database, "@;=&") {
		return nil, errors.New("the database name has one of @;=&: start options with ?, and percent-encode the rest")
	}
	u.Database = unescape(database)
	for pair := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); key == "" {
			continue
		}
		if !keyShape.MatchString(key) {
			return nil, errors.New("an option is not of the form name=value: percent-encode any & or ? in a value")
		}
		u.Options.set(key, unescape(strings.TrimSpace(value)))
	}
	u.User, u.Password = cmp.Or(u.Options.Take("user"), u.User), cmp.Or(u.Options.Take("password"), u.Password)
	return u, nil
}

// unescape keeps text that is not percent-encoded as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// Redact returns a URL without its login and options.
func Redact(raw string) string {
	u, err := ParseURL(raw)
	if err != nil {
		return "the JDBC URL"
	}
	if u.Hosts == nil {
		return "jdbc:" + u.Scheme + ":" + u.Database
	}
	hosts := make([]string, len(u.Hosts))
	for i, h := range u.Hosts {
		hosts[i] = strings.TrimSuffix(h.Addr(0), ":0")
	}
	if instance := u.Options.Take("instanceName"); instance != "" {
		hosts[0] += `\` + instance
	}
	return "jdbc:" + u.Scheme + "://" + strings.Join(hosts, ",") + "/" + url.PathEscape(u.Database)
}
