// Package lookback finds where an incremental run starts: at its watermark, less the overlap.
package lookback

import (
	"math"
	"strings"
	"time"

	"github.com/dray-sync/dray/engine"
)

// Length reads the overlap of a column of times. It also knows days, and takes a bare number for seconds.
func Length(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	scale := int64(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text = days + "h"
		scale = 24
	} else if strings.Trim(text, "+0123456789.") == "" {
		text += "s"
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 || int64(length) > math.MaxInt64/scale {
		return 0, engine.BadKey("incremental.overlap", "must be a length of time, such as 90s, 5m or 1d")
	}
	return time.Duration(int64(length) * scale), nil
}
