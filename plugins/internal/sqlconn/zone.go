package sqlconn

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/engine"
)

// ProbeZone learns a session's zone from its offsets between 1970 and 2038, for
// when its name tells nothing. offset is SQL for the seconds east of UTC at the
// Unix time %[1]s.
//
// The first query looks at every sixth day. Each later one looks sixteen times
// closer, and only where the offset changed.
func ProbeZone(ctx context.Context, c Conn, offset string) ([]engine.ZoneShift, error) {
	const fan = 16
	first, err := queryShifts(ctx, c, "SELECT 0, "+fmt.Sprintf(offset, "0"))
	if err != nil {
		return nil, err
	}
	span := int64(1 << 23)
	var starts []int64
	for t := int64(0); t < math.MaxInt32; t += span {
		starts = append(starts, t)
	}
	var shifts []engine.ZoneShift
	for span > 1 && len(starts) > 0 {
		step := max(span/fan, 1)
		var steps []int64
		for t := int64(0); t < span; t += step {
			steps = append(steps, t)
		}
		from := "(a.t + b.t)"
		to := fmt.Sprintf("(LEAST(%s, %d) + %d)", from, math.MaxInt32-step, step)
		shifts, err = queryShifts(ctx, c, fmt.Sprintf("SELECT %s, %s FROM (%s) a, (%s) b WHERE %[2]s <> %[5]s ORDER BY 1",
			from, fmt.Sprintf(offset, to), selectEach(starts), selectEach(steps), fmt.Sprintf(offset, from)))
		if err != nil {
			return nil, err
		}
		span, starts = step, starts[:0]
		for i := range shifts {
			starts = append(starts, shifts[i].From)
			shifts[i].From += step
		}
	}
	return append(first, shifts...), nil
}

func selectEach(numbers []int64) string {
	selects := make([]string, len(numbers))
	for i, n := range numbers {
		selects[i] = fmt.Sprintf("SELECT %d AS t", n)
	}
	return strings.Join(selects, " UNION ALL ")
}

func queryShifts(ctx context.Context, c Conn, sql string) ([]engine.ZoneShift, error) {
	rows, err := c.Query(ctx, sql)
	if err != nil {
		return nil, fmt.Errorf("ask for the session's time zone: %w", err)
	}
	shifts := make([]engine.ZoneShift, len(rows))
	for i, row := range rows {
		if shifts[i].From, err = strconv.ParseInt(Text(row[0]), 10, 64); err == nil {
			shifts[i].Offset, err = strconv.Atoi(Text(row[1]))
		}
		if err != nil {
			return nil, fmt.Errorf("read the session's time zone: %w", err)
		}
	}
	return shifts, nil
}
