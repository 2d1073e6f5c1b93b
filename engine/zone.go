package engine

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Executors must agree on zones even where the host has no zone files.
)

const shiftsPrefix = "tzif:"

var fixedZone = regexp.MustCompile(`^(?:GMT|UTC)?([+-])(\d{1,2})(?::?(\d\d))?$`)

// LoadZone reads an IANA name, an offset as Java and MySQL write it (GMT+8,
// +08:00), or the result of [ZoneFromShifts].
func LoadZone(name string) (*time.Location, error) {
	if encoded, ok := strings.CutPrefix(name, shiftsPrefix); ok {
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("stored time zone: %w", err)
		}
		return time.LoadLocationFromTZData("local", data)
	}
	if m := fixedZone.FindStringSubmatch(name); m != nil {
		hours, minutes := digitsValue([]byte(m[2])), digitsValue([]byte(m[3]))
		if offset := hours*3600 + minutes*60; hours <= 23 && minutes <= 59 {
			if m[1] == "-" {
				offset = -offset
			}
			return time.FixedZone(name, offset), nil
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("unknown time zone %q: use a name such as Asia/Shanghai or an offset such as GMT+8", name)
	}
	return zone, nil
}

// ZoneShift says that from a Unix time on, a zone is Offset seconds east of UTC.
type ZoneShift struct {
	From   int64
	Offset int
}

// ZoneFromShifts describes, for [LoadZone], a zone whose name is not known.
// The shifts are in order, and the first offset also holds before its From.
func ZoneFromShifts(shifts []ZoneShift) string {
	// The result is a TZif file (RFC 8536), since only that makes a time.Location.
	// Type 0 is used by no shift, which makes it the one for earlier times.
	offsets := []int{shifts[0].Offset}
	var times, types []byte
	for _, s := range shifts[1:] {
		if !slices.Contains(offsets[1:], s.Offset) {
			offsets = append(offsets, s.Offset)
		}
		times = binary.BigEndian.AppendUint64(times, uint64(s.From))
		types = append(types, byte(1+slices.Index(offsets[1:], s.Offset)))
	}
	header := append([]byte("TZif2"), make([]byte, 27)...)
	data := slices.Concat(header, make([]byte, 12), header)
	for _, count := range []int{len(types), len(offsets), 1} {
		data = binary.BigEndian.AppendUint32(data, uint32(count))
	}
	data = slices.Concat(data, times, types)
	for _, offset := range offsets {
		data = append(binary.BigEndian.AppendUint32(data, uint32(offset)), 0, 0)
	}
	return shiftsPrefix + base64.StdEncoding.EncodeToString(append(data, 0))
}

// WallClock is what clocks in the zone show at a Unix time.
func WallClock(zone *time.Location, unix int64) int64 {
	if zone == nil || isInfinite(unix) {
		return unix
	}
	_, offset := time.Unix(unix, 0).In(zone).Zone()
	return unix + int64(offset)
}

// UnixTime is the inverse of WallClock. Where summer time skips or repeats the
// wall clock, it gives the later instant, as PostgreSQL and Java do.
func UnixTime(zone *time.Location, wall int64) int64 {
	if zone == nil || isInfinite(wall) {
		return wall
	}
	offsetAt := func(unix int64) int64 { return WallClock(zone, unix) - unix }
	if after := offsetAt(wall + secondsPerDay); offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - offsetAt(wall-secondsPerDay)
}
