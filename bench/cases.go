package main

// channels is speed.channel in every job.
const channels = 4

// route is where a job reads and where it writes.
type route struct{ from, to storeName }

func (r route) String() string { return string(r.from) + "-to-" + string(r.to) }

// speedCase holds Dray's wall time against a reference's.
type speedCase struct {
	route
	label     string // names the case where its route would not
	table     table
	reference reference
	maxRatio  float64
	noDataX   bool
}

func speedCases(s settings) []speedCase {
	full := table{rows: s.rows}
	return []speedCase{
		{route: route{postgres, postgres}, table: full, reference: copyPipe(), maxRatio: 1.3},
		{route: route{mysql, postgres}, table: full, reference: copyPipe(), maxRatio: 1.3},
		{route: route{csvFiles, mysql}, table: full, reference: loadData(), maxRatio: 1.3},
		{route: route{postgres, csvFiles}, table: full, reference: copyToFile(), maxRatio: 1.2},
		{route: route{mysql, csvFiles}, table: full, reference: quickDump(), maxRatio: 1.0},
		{route: route{csvFiles, csvFiles}, label: "10-rows", table: table{rows: 10}, reference: tunedDataX(), maxRatio: 0.2},
	}
}

// fileCases leave DataX out, whose HDFS plugins need a Hadoop of their own.
func fileCases(s settings) []speedCase {
	cases := []speedCase{
		{route: route{csvFiles, parquet}, reference: duckToParquet(), maxRatio: 1.3},
		{route: route{parquet, csvFiles}, reference: duckToCSV(), maxRatio: 1.3},
		{route: route{csvFiles, orc}, reference: drayOn(route{csvFiles, parquet}), maxRatio: 1.5},
		{route: route{orc, csvFiles}, reference: drayOn(route{parquet, csvFiles}), maxRatio: 1.5},
		{route: route{hdfs, hdfs}, reference: hadoopCopy(), maxRatio: 1.0},
	}
	for i := range cases {
		cases[i].table, cases[i].noDataX = table{rows: s.rows}, true
	}
	return cases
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
	const (
		limit = 200 * megabyte
		// "The same", allowing for when the collector happens to run.
		same = 1.2
	)
	var cases []memoryCase
	// Among them these use each reader and each writer.
	for _, r := range []route{{postgres, postgres}, {mysql, csvFiles}, {csvFiles, mysql}} {
		cases = append(cases,
			memoryCase{route: r, table: table{rows: s.rows}, maxBytes: limit, baseline: table{rows: s.rows / 10}, maxGrowth: same},
			memoryCase{route: r, table: table{rows: s.wideRows, wide: true}, maxBytes: limit})
	}
	for _, r := range []route{{csvFiles, parquet}, {parquet, csvFiles}, {csvFiles, orc}, {orc, csvFiles}} {
		cases = append(cases, memoryCase{route: r, table: table{rows: s.wideRows, wide: true}, maxBytes: 512 * megabyte})
	}
	return cases
}

func (c memoryCase) name() string {
	if c.table.wide {
		return "memory/wide/" + c.String()
	}
	return "memory/long/" + c.String()
}

// tables lists what the case moves, its own table first.
func (c memoryCase) tables() []table {
	if c.maxGrowth == 0 {
		return []table{c.table}
	}
	return []table{c.table, c.baseline}
}
