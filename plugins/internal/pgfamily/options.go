package pgfamily

import (
	"fmt"
	"strings"

	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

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
