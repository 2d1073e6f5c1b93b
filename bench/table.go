package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	// generatorVersion is part of each table's name. Raise it when rows or columns
	// change, so that data kept by an earlier run is not taken for the present one.
	generatorVersion = 1

	nullText      = `\N`
	wideNoteBytes = 1 << 20
	broadColumns  = 1000

	// In a wide table each note has 1 MiB, not some 50 bytes. A broad one has numbers in many more columns.
	wide  = "wide"
	broad = "broad"
)

// table is generated data: the same rows wherever and whenever it is made.
type table struct {
	rows  int
	shape string
}

func (t table) name() string {
	return fmt.Sprintf("%s_%d_v%d", cmp.Or(t.shape, "plain"), t.rows, generatorVersion)
}

type column struct {
	name            string
	postgres, mysql string // SQL types
	hive            string
	text, format    string // how txtfilereader is told to parse it
	// canonical maps the spellings of a value to one; nil where there is only one.
	canonical func(string) string
}

func (t table) columns() []column {
	note := column{name: "note", hive: "string", postgres: "varchar(200)", mysql: "varchar(200)", text: "string"}
	if t.shape == wide {
		note.postgres, note.mysql = "text", "mediumtext"
	}
	columns := []column{
		{name: "id", hive: "bigint", postgres: "bigint PRIMARY KEY", mysql: "bigint PRIMARY KEY", text: "long"},
		{name: "quantity", hive: "int", postgres: "int", mysql: "int", text: "long"},
		{name: "customer", hive: "string", postgres: "varchar(32)", mysql: "varchar(32)", text: "string"},
		{name: "email", hive: "string", postgres: "varchar(64)", mysql: "varchar(64)", text: "string"},
		note,
		{name: "amount", hive: "decimal(12,2)", postgres: "numeric(12,2)", mysql: "decimal(12,2)", text: "double", canonical: canonicalDecimal},
		{name: "score", hive: "double", postgres: "double precision", mysql: "double", text: "double", canonical: canonicalFloat},
		{name: "created_at", hive: "timestamp", postgres: "timestamp", mysql: "datetime", text: "date", format: "yyyy-MM-dd HH:mm:ss"},
		{name: "due_on", hive: "date", postgres: "date", mysql: "date", text: "date", format: "yyyy-MM-dd", canonical: canonicalDate},
		// 1 and 0 in files, which LOAD DATA takes without an expression to slow it.
		{name: "paid", hive: "boolean", postgres: "boolean", mysql: "boolean", text: "long", canonical: canonicalBool},
	}
	for i := len(columns); t.shape == broad && i < broadColumns; i++ {
		columns = append(columns, column{name: fmt.Sprint("c", i), hive: "int", postgres: "int", mysql: "int", text: "long"})
	}
	return columns
}

func (t table) columnNames() []string {
	var names []string
	for _, c := range t.columns() {
		names = append(names, c.name)
	}
	return names
}

// row returns the fields of the row with that key, which counts from 1.
func (t table) row(id int) []string {
	random := rand.New(rand.NewPCG(uint64(id), generatorVersion))
	orNull := func(oneIn int, value string) string {
		if random.IntN(oneIn) == 0 {
			return nullText
		}
		return value
	}
	// Whole seconds, since DataX drops fractions, from years without daylight saving in China.
	created := time.Date(2015, 1, 1, 0, 0, random.IntN(10*365*86400), 0, time.UTC)
	note := wideNote
	if t.shape != wide {
		note = func(random *rand.Rand) string { return orNull(10, shortNote(random)) }
	}
	row := []string{
		strconv.Itoa(id),
		strconv.Itoa(random.IntN(100_000)),
		hanzi(random, "王李张刘陈杨黄赵吴周", 1) + hanzi(random, "伟芳娜敏静丽强磊军洋勇艳杰娟涛明", 2),
		orNull(20, "user"+strconv.Itoa(random.IntN(100_000_000))+"@example.com"),
		note(random),
		fmt.Sprintf("%d.%02d", random.IntN(1_000_000), random.IntN(100)),
		strconv.FormatFloat(random.Float64()*1000, 'f', -1, 64),
		created.Format(time.DateTime),
		created.AddDate(0, 0, random.IntN(90)).Format(time.DateOnly),
		strconv.Itoa(random.IntN(2)),
	}
	for t.shape == broad && len(row) < broadColumns {
		row = append(row, strconv.Itoa(random.IntN(1000)))
	}
	return row
}

func shortNote(random *rand.Rand) string {
	separator := " "
	if random.IntN(20) == 0 {
		separator = ", " // so that some CSV fields need quotes
	}
	return hanzi(random, "订单已发货请尽快送达北京上海广州深圳仓库客户备注周末", 3+random.IntN(8)) + separator + letters(random, 4+random.IntN(12))
}

func wideNote(random *rand.Rand) string { return letters(random, wideNoteBytes) }

// hanzi picks n characters from an alphabet of three-byte ones.
func hanzi(random *rand.Rand, alphabet string, n int) string {
	var text strings.Builder
	for range n {
		at := 3 * random.IntN(len(alphabet)/3)
		text.WriteString(alphabet[at : at+3])
	}
	return text.String()
}

// letters are random, so that a database cannot compress them away.
func letters(random *rand.Rand, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte('a' + random.IntN(26))
	}
	return string(text)
}
