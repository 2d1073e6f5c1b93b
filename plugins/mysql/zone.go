package mysql

import (
	"context"
	"slices"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/plugins/internal/sqlconn"
)

// Zone gives the server's answer. A URL's serverTimezone does not set the zone:
// it tells the Java driver what the zone is, and is often wrong.
func (c *conn) Zone(ctx context.Context) (string, error) {
	name, err := c.askZone(ctx)
	if err != nil || c.address.claimedZone == "" {
		return name, err
	}
	actual, err := engine.LoadZone(name)
	if err != nil {
		return "", err
	}
	now := time.Now()
	if claimed, err := engine.LoadZone(c.address.claimedZone); err != nil || offsetAt(claimed, now.Unix()) != offsetAt(actual, now.Unix()) {
		c.env.Warnf("serverTimezone=%s is ignored, since the session's clock is at %s: to convert times in another zone, set common.column.timeZone",
			c.address.claimedZone, now.In(actual).Format("-07:00"))
	}
	return name, nil
}

func (c *conn) askZone(ctx context.Context) (string, error) {
	rows, err := c.Query(ctx, "SELECT @@session.time_zone, @@system_time_zone")
	if err != nil {
		return "", err
	}
	name, system := sqlconn.Text(rows[0][0]), sqlconn.Text(rows[0][1])
	if name == "SYSTEM" && system == "UTC" {
		return system, nil
	}
	if _, err := engine.LoadZone(name); err == nil {
		return name, nil
	}
	// The system's zone is known only by an abbreviation, and CST alone has three meanings.
	shifts, err := sqlconn.ProbeZone(ctx, c, "(TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(%[1]s)) - %[1]s)")
	if err != nil {
		return "", err
	}
	// A name that fits also covers the years that cannot be probed.
	if claimed, err := engine.LoadZone(c.address.claimedZone); err == nil &&
		!slices.ContainsFunc(shifts, func(s engine.ZoneShift) bool { return offsetAt(claimed, s.From) != int64(s.Offset) }) && len(shifts) > 1 {
		return c.address.claimedZone, nil
	}
	return engine.ZoneFromShifts(shifts), nil
}

func offsetAt(zone *time.Location, unix int64) int64 {
	_, offset := time.Unix(unix, 0).In(zone).Zone()
	return int64(offset)
}

// clock converts a TIMESTAMP, which is an instant but travels as the session's wall clock.
type clock struct {
	zone   *time.Location
	env    *engine.Env
	warned bool
}

func (c *conn) clock(ctx context.Context) (*clock, error) {
	name, err := c.askZone(ctx)
	if err != nil {
		return nil, err
	}
	zone, err := engine.LoadZone(name)
	return &clock{zone: zone, env: c.env}, err
}

func (c *clock) unix(wall int64) int64 {
	unix := engine.UnixTime(c.zone, wall)
	if !c.warned && engine.WallClock(c.zone, unix-3600) == wall {
		c.warned = true
		c.env.Warn("a TIMESTAMP falls in an hour that the end of summer time repeats, so it may be an hour off: " +
			`add "SET time_zone = '+00:00'" to session`)
	}
	return unix
}

func (c *clock) wall(unix int64) int64 {
	wall := engine.WallClock(c.zone, unix)
	c.unix(wall)
	return wall
}
