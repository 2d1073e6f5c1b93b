package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

const notMeasured = "-"

type report struct {
	speed  []speedResult
	memory []memoryResult
}

type speedResult struct {
	speedCase
	dray, datax, rival outcome // rival is the case's reference
}

type memoryResult struct {
	memoryCase
	dray, onBaseline outcome
}

func (r report) print(out io.Writer, machine string, repeats int) {
	runs := "One run each"
	if repeats > 1 {
		runs = fmt.Sprintf("Medians of %d interleaved runs", repeats)
	}
	fmt.Fprintf(out, "%s\n%s; jobs have %d channels. Each figure's output matched its source in row count and checksum.\n", machine, runs, channels)
	printTable(out, r.speed, "case", "rows", "Dray s", "reference", "reference s", "ratio", "goal", "met",
		"Dray CPU s", "Dray peak MB", "DataX s", "DataX CPU s")
	printTable(out, r.memory, "case", "rows", "peak MB", "peak MB at fewer rows", "goal", "met", "Dray s")
}

func printTable[Row interface{ cells() []string }](out io.Writer, rows []Row, headings ...string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(out, "\n| %s |\n|%s\n", strings.Join(headings, " | "), strings.Repeat("---|", len(headings)))
	for _, row := range rows {
		fmt.Fprintf(out, "| %s |\n", strings.Join(row.cells(), " | "))
	}
}

func (r speedResult) cells() []string {
	ratio, met := notMeasured, notMeasured
	if r.dray.measured() && r.rival.measured() {
		value := float64(medianUsage(r.dray.runs).wall) / float64(medianUsage(r.rival.runs).wall)
		ratio, met = fmt.Sprintf("%.2f", value), verdict(value <= r.maxRatio)
	}
	return []string{
		r.name(), strconv.Itoa(r.table.rows), r.dray.cell(wallCell), r.reference.name, r.rival.cell(wallCell),
		ratio, fmt.Sprintf("≤ %.2f", r.maxRatio), met,
		r.dray.cell(cpuCell), r.dray.cell(peakCell), r.datax.cell(wallCell), r.datax.cell(cpuCell),
	}
}

func (r memoryResult) cells() []string {
	goal, baseline, met := fmt.Sprintf("≤ %d MB", r.maxBytes/megabyte), notMeasured, notMeasured
	if r.maxGrowth > 0 {
		goal += fmt.Sprintf(", ≤ %.1f × that at fewer rows", r.maxGrowth)
		baseline = fmt.Sprintf("%s at %d", r.onBaseline.cell(peakCell), r.baseline.rows)
	}
	if r.dray.measured() && r.onBaseline.measured() {
		peak, basePeak := medianUsage(r.dray.runs).peakBytes, medianUsage(r.onBaseline.runs).peakBytes
		level := r.maxGrowth == 0 || float64(peak) <= r.maxGrowth*float64(basePeak)
		met = verdict(max(peak, basePeak) <= r.maxBytes && level)
	}
	return []string{r.name(), strconv.Itoa(r.table.rows), r.dray.cell(peakCell), baseline, goal, met, r.dray.cell(wallCell)}
}

func (o outcome) measured() bool { return len(o.runs) > 0 }

func (o outcome) cell(format func(usage) string) string {
	switch {
	case o.failed:
		return "FAILED"
	case !o.measured():
		return notMeasured
	}
	return format(medianUsage(o.runs))
}

func wallCell(u usage) string { return seconds(u.wall) }
func cpuCell(u usage) string  { return seconds(u.cpu) }
func peakCell(u usage) string { return fmt.Sprintf("%.0f", float64(u.peakBytes)/megabyte) }

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3f", d.Seconds())
	}
	return fmt.Sprintf("%.2f", d.Seconds())
}

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}
