// Package pgfamily is what PostgreSQL and openGauss have in common, whichever driver speaks to them.
package pgfamily

import (
	"context"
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

// SetSearchPath is the statement for a URL's currentSchema.
func SetSearchPath(schemas string) string {
	return "SELECT pg_catalog.set_config('search_path', " + Literal(schemas) + ", false)"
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
