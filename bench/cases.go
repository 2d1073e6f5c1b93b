package main

import (
	"cmp"
)

// channels is speed.channel in every job.
const channels = 4

// route is where a job reads and where it writes.
type route struct{ from, to storeName }

func (r route) String() string { return string(r.from) + "-to-" + string(r.to) }

// speedCase holds Dray's wall time against a reference's.
type speedCase struct {
	route
	label string // names the case where its route would not
	table table
	// move, if set, runs Dray in another way than on the route's plain job.
	move      mover
	reference reference
	maxRatio  float64
	// DataX's time and processor time should be at least these multiples of Dray's. Zero is no goal.
	minSpeedup, minThrift float64
}

// withDataX says whether a goal of the case needs DataX, and DataX can run it:
// it reads Parquet's booleans as text, which its mysqlwriter refuses.
func (c speedCase) withDataX() bool {
	return (c.minThrift > 0 || c.reference.move == nil) && c.route != route{parquet, mysql}
}

func speedCases(s settings) []speedCase {
	full := table{rows: s.rows}
	load := func(from, to storeName, own reference, maxRatio, minSpeedup float64) speedCase {
		return speedCase{
			route: route{from, to}, table: full, reference: own,
			maxRatio: maxRatio, minSpeedup: minSpeedup, minThrift: 10,
		}
	}
	export := func(from, to storeName, own reference) speedCase {
		return speedCase{route: route{from, to}, table: full, reference: own, maxRatio: 1, minSpeedup: 3.5, minThrift: 10}
	}
	return []speedCase{
		load(postgres, postgres, copyPipe(), 0.9, 4), load(mysql, postgres, copyPipe(), 1.1, 4),
		load(csvFiles, postgres, copyFiles(), 1, 4), load(parquet, postgres, copyFiles(), 1.1, 4),
		load(postgres, mysql, loadPipes(postgres), 1.1, 0), load(mysql, mysql, loadPipes(mysql), 1.1, 0),
		load(csvFiles, mysql, loadData(), 1, 0), load(parquet, mysql, loadData(), 1, 0),
		export(postgres, csvFiles, copyToFile()), export(postgres, parquet, copyToFile()), export(mysql, csvFiles, quickDump()), export(mysql, parquet, quickDump()),
		{route: route{csvFiles, csvFiles}, table: full, reference: tunedDataX(), maxRatio: 1.0 / 12},
		{route: route{stream, stream}, table: table{rows: 4 * s.rows}, reference: tunedDataX(), maxRatio: 0.1},
		{route: route{csvFiles, csvFiles}, label: "10-rows", table: table{rows: 10}, reference: tunedDataX(), maxRatio: 0.2},
	}
}

func fileCases(s settings) []speedCase {
	full := table{rows: s.rows}
	return []speedCase{
		{route: route{csvFiles, parquet}, table: full, reference: duckToParquet(), maxRatio: 0.5},
		{route: route{parquet, csvFiles}, table: full, reference: duckToCSV(), maxRatio: 0.5},
		{route: route{csvFiles, orc}, table: full, reference: drayOn(route{csvFiles, parquet}), maxRatio: 1.5},
		{route: route{orc, csvFiles}, table: full, reference: drayOn(route{parquet, csvFiles}), maxRatio: 1.5},
		{route: route{csvFiles, iceberg}, table: full, reference: drayOn(route{csvFiles, parquet}), maxRatio: 1.1},
		{route: route{iceberg, csvFiles}, table: full, reference: drayOn(route{parquet, csvFiles}), maxRatio: 1.1},
		{route: route{hdfs, hdfs}, table: full, reference: hadoopCopy(), maxRatio: 1 / 1.5},
	}
}

// trialsCase needs a load that is long enough for trials of fewer channels.
func trialsCase(s settings) speedCase {
	r := route{postgres, postgres}
	long := table{rows: 4 * s.rows}
	return speedCase{route: r, label: "channel-trials", table: long, reference: fixedChannels(r), maxRatio: 1}
}

func (c speedCase) name() string {
	if c.label != "" {
		return "speed/" + c.label
	}
	return "speed/" + c.String()
}

// memoryCase holds Dray's peak memory against a limit.
type memoryCase struct {
	route
	table    table
	maxBytes int64
	// The peak may be at most maxGrowth times that on the baseline table.
	// Zero means no such comparison.
	baseline  table
	maxGrowth float64
}

func memoryCases(s settings) []memoryCase {
	// "The same", allowing for when the collector happens to run.
	const same = 1.2
	var cases []memoryCase
	// Among them these use each reader and each writer.
	for i, r := range []route{{postgres, postgres}, {mysql, csvFiles}, {csvFiles, mysql}, {csvFiles, parquet}, {parquet, csvFiles}, {csvFiles, orc}, {orc, csvFiles}} {
		limit := int64(128 * megabyte)
		if i >= 3 {
			limit = 160 * megabyte
		}
		cases = append(cases,
			memoryCase{route: r, table: table{rows: s.rows}, maxBytes: limit, baseline: table{rows: s.rows / 10}, maxGrowth: same},
			memoryCase{route: r, table: table{rows: s.wideRows, shape: wide}, maxBytes: limit},
			memoryCase{route: r, table: table{rows: max(s.rows/100, 2), shape: broad}, maxBytes: limit})
	}
	return cases
}

func (c memoryCase) name() string {
	return "memory/" + cmp.Or(c.table.shape, "long") + "/" + c.String()
}

// tables lists what the case moves, its own table first.
func (c memoryCase) tables() []table {
	if c.maxGrowth == 0 {
		return []table{c.table}
	}
	return []table{c.table, c.baseline}
}
