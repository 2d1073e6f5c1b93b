package sqlconn

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	sqlServerShape  = regexp.MustCompile(`(?is)^jdbc:(?:jtds:)?sqlserver://([^;\\:/\[]*|\[[0-9a-f:.]+\])(?:\\(\w+))?(?::(\d{1,5}))?(?:/([^;]*))?(;.*)?$`)
	sqlServerOption = regexp.MustCompile(`(?s)^;[;\s]*(?:([\w ]+)=\s*(?:\{((?:[^}]|\}\})*)\}\s*|([^;]*)))?`)

	oracleShape   = regexp.MustCompile(`(?is)^jdbc:oracle:(?:thin|oci8?):(?:([^/@]+)/("[^"]*"|[^@]*))?@\s*(.*)$`)
	oracleSID     = regexp.MustCompile(`^([\w.-]+|\[[0-9A-Fa-f:.]+\]):(\d+):([\w$#.-]+)$`)
	oracleAddress = regexp.MustCompile(`(?i)\(\s*HOST\s*=\s*([\w.:-]+)\s*\)\s*(?:\(\s*PORT\s*=\s*(\d{1,5}))?`)
	oracleService = regexp.MustCompile(`(?i)\(\s*(?:SERVICE_NAME|SID)\s*=\s*([\w$#.-]+)`)
	oracleScheme  = regexp.MustCompile(`(?i)^(tcps?:)?(//)?`)
)

// parseSQLServer leaves an instance in the option instanceName.
func parseSQLServer(raw string) (*URL, error) {
	m := sqlServerShape.FindStringSubmatch(raw)
	if m == nil {
		return nil, errors.New(`it is not of the form jdbc:sqlserver://host[\instance][:port];name=value`)
	}
	u := &URL{Scheme: "sqlserver", Options: newOptions()}
	if m[2] != "" {
		u.Options.set("instanceName", m[2])
	}
	for rest := m[5]; rest != ""; {
		option := sqlServerOption.FindStringSubmatch(rest)
		if option == nil {
			return nil, errors.New("an option is not of the form name=value: put a value that has a ; in { }")
		}
		if rest = rest[len(option[0]):]; option[1] != "" {
			u.Options.set(strings.TrimSpace(option[1]), strings.ReplaceAll(option[2], "}}", "}")+strings.TrimSpace(option[3]))
		}
	}
	port, err := strconv.ParseUint(cmp.Or(m[3], u.Options.Take("portNumber", "port"), "0"), 10, 16)
	if err != nil {
		return nil, errors.New("the port is not a number up to 65535")
	}
	u.Hosts = []Host{{Name: cmp.Or(strings.Trim(m[1], "[]"), u.Options.Take("serverName"), "localhost"), Port: int(port)}}
	u.Database, u.User, u.Password = cmp.Or(u.Options.Take("databaseName", "database"), m[4]), u.Options.Take("user", "userName"), u.Options.Take("password")
	return u, nil
}

// parseOracle leaves the options descriptor, sid or tls, if the URL is of that form.
func parseOracle(raw string) (u *URL, err error) {
	m := oracleShape.FindStringSubmatch(raw)
	if m == nil {
		return nil, errors.New("it is not of the form jdbc:oracle:thin:@//host:port/service")
	}
	switch address, sid := m[3], oracleSID.FindStringSubmatch(m[3]); {
	case strings.HasPrefix(address, "("):
		u = &URL{Options: newOptions()}
		u.Options.set("descriptor", address)
		for _, host := range oracleAddress.FindAllStringSubmatch(address, -1) {
			port, _ := strconv.Atoi(host[2]) // Without it, the default.
			u.Hosts = append(u.Hosts, Host{Name: host[1], Port: port})
		}
		service := oracleService.FindStringSubmatch(address)
		if service == nil || u.Hosts == nil {
			return nil, errors.New("its DESCRIPTION needs a HOST, and a SERVICE_NAME or SID")
		}
		u.Database = service[1]
	case sid != nil:
		if u, err = parseUsual("jdbc:oracle://" + sid[1] + ":" + sid[2] + "/" + sid[3]); err == nil {
			u.Options.set("sid", "true")
		}
	default:
		prefix := oracleScheme.FindString(address)
		if u, err = parseUsual("jdbc:oracle://" + address[len(prefix):]); err == nil && u.Database == "" {
			err = errors.New("it names no service, and Dray reads no tnsnames.ora: write //host:port/service, host:port:SID or the whole DESCRIPTION")
		}
		if err == nil && strings.HasPrefix(strings.ToLower(prefix), "tcps") {
			u.Options.set("tls", "true")
		}
	}
	if err != nil {
		return nil, err
	}
	u.Scheme, u.User, u.Password = "oracle", cmp.Or(m[1], u.User), cmp.Or(strings.Trim(m[2], `"`), u.Password)
	return u, nil
}
