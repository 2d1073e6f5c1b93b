// Package pgfamily is what PostgreSQL and openGauss have in common, whichever driver speaks to them.
package pgfamily

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// PortableText makes values print in full, and in a form that any session reads back.
const PortableText = "SET client_encoding = 'UTF8'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3"

// Literal quotes text, whatever the session's settings.
func Literal(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}

// Zone is the zone of a session whose TimeZone has this name.
func Zone(ctx context.Context, c sqlconn.Conn, name string) (string, error) {
	// To PostgreSQL, UTC+8 lies west of Greenwich; and "localtime" is the server's own.
	if _, err := engine.LoadZone(name); err == nil && !strings.ContainsAny(name, "+-") && name != "localtime" {
		return name, nil
	}
	shifts, err := sqlconn.ProbeZone(ctx, c, "extract(timezone FROM to_timestamp(%[1]s))::int")
	if err != nil {
		return "", err
	}
	return engine.ZoneFromShifts(shifts), nil
}

// Settings writes a driver's connection string.
func Settings(settings map[string]string) string {
	var text strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for key, value := range settings {
		fmt.Fprintf(&text, "%s='%s' ", key, quote.Replace(value))
	}
	return strings.TrimSpace(text.String())
}

// JavaOptions tune the Java driver, and mean nothing here.
func JavaOptions() []string {
	return []string{
		"stringtype", "reWriteBatchedInserts", "prepareThreshold", "preferQueryMode", "defaultRowFetchSize",
		"binaryTransfer", "tcpKeepAlive", "assumeMinServerVersion", "loadBalanceHosts", "hostRecheckSeconds", "loggerLevel",
		"charSet", "allowEncodingChanges", "useUnicode", "characterEncoding", "autoReconnect", "useCursorFetch",
	}
}

// IsContended reports whether an SQLSTATE is a deadlock's or a lock timeout's.
func IsContended(code string) bool { return code == "40P01" || code == "55P03" }

func startsWithAny(code string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(code, prefix) })
}

// IsPassing reports whether an SQLSTATE is worth another attempt.
func IsPassing(code string) bool {
	return startsWithAny(code,
		"08",    // connection
		"40",    // deadlock, serialization, conflict with recovery
		"53",    // out of resources
		"57",    // shutdown, cancelled
		"58",    // I/O
		"55006", // object in use
		"25006", // read only, as during a failover
		"25P03", // idle in a transaction for too long
		"72000", // snapshot too old
	)
}

// IsDataError reports whether an SQLSTATE blames a row.
func IsDataError(code string) bool {
	const badCopyFormat = "22P04"
	return code != badCopyFormat && startsWithAny(code,
		"21000", // an upsert has one key twice
		"22",    // a bad value
		"23",    // a constraint
		"42601", // a type's own syntax
		"44000", // a view's check option
		"54000", // too large for an index
		"P0001", // raised by a trigger
	)
}

// SSLMode takes a URL's TLS options, and gives libpq's sslmode.
func SSLMode(options *sqlconn.Options) string {
	mode := options.OneOf("sslmode", "disable", "allow", "prefer", "require", "verify-ca", "verify-full")
	trusting := strings.HasSuffix(options.Take("sslfactory"), ".NonValidatingFactory")
	switch ssl := options.Bool("ssl", false); {
	case mode != "":
		return mode
	case ssl && trusting:
		return "require"
	case ssl:
		return "verify-full"
	}
	return "prefer"
}

// ServerType takes targetServerType, and gives libpq's target_session_attrs.
func ServerType(options *sqlconn.Options) string {
	switch options.OneOf("targetServerType", "any", "primary", "master", "secondary", "slave", "prefersecondary", "preferslave") {
	case "primary", "master":
		return "read-write"
	case "secondary", "slave":
		return "read-only"
	case "prefersecondary", "preferslave":
		return "prefer-standby"
	}
	return "any"
}
