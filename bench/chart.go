package main

import (
	"fmt"
	"html"
	"strings"
)

// chart draws each case's seconds as SVG. The cases differ too much to share a scale.
func (r report) chart() string {
	const left, longest, barHeight, gap = 140, 380, 13, 12
	var shapes strings.Builder
	y := gap
	for _, result := range r.speed {
		type bar struct {
			name, colour string
			outcome
		}
		bars := []bar{{"Dray", "#1f5fcc", result.dray}, {"DataX", "#d98a2b", result.datax}}
		if result.reference.move != nil {
			bars = []bar{bars[0], {result.reference.name, "#9aa6b6", result.rival}, bars[1]}
		}
		var slowest float64
		for _, b := range bars {
			slowest = max(slowest, b.wall())
		}
		fmt.Fprintf(&shapes, `<text x="%d" y="%d" text-anchor="end" font-weight="bold">%s</text>`+"\n", left-8, y+11, strings.TrimPrefix(result.name(), "speed/"))
		for _, b := range bars {
			if b.measured() {
				width := max(int(longest*b.wall()/slowest), 1)
				fmt.Fprintf(&shapes, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/><text x="%d" y="%d">%s s, %s</text>`+"\n",
					left, y, width, barHeight-1, b.colour, left+width+5, y+10, b.cell(wallCell), html.EscapeString(b.name))
				y += barHeight
			}
		}
		y += gap
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="760" height="%d" font-family="sans-serif" font-size="11">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, y, &shapes)
}
