package copyjob

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/dray-sync/dray/internal/connections"
)

// login gives a database's keys. what are those that DataX has beside the URL.
func (b *builder) login(s side, what object) (keys object) {
	if s.database.use != "" {
		keys.setText("use", s.database.use)
		return append(keys, what...)
	}
	address := b.addressOf(s)
	if address.User != "" {
		keys.setText("username", address.User)
		keys.set("password", quote(address.Password))
	}
	var connection object
	connection.setText("jdbcUrl", address.URL())
	keys.set("connection", "["+append(connection, what...).line()+"]")
	return keys
}

// addressOf has no secrets in a job that is printed.
func (b *builder) addressOf(s side) *connections.Address {
	if !b.printing {
		return s.database.address
	}
	return s.database.address.WithoutSecrets(func(name string) string { return b.variableFor(s, name) })
}

func (b *builder) databaseReader() (object, error) {
	if b.source.isHive() {
		return b.hiveReader()
	}
	if b.source.isIceberg() {
		return b.icebergReader()
	}
	var what object
	what.setText("querySql", b.Query)
	if !b.hasManyTables() {
		what.setList("table", b.Tables...)
	}
	keys := b.login(b.source, what)
	if b.Query != "" {
		return keys, nil
	}
	if b.hasManyTables() {
		list, err := b.tableList()
		if err != nil {
			return nil, err
		}
		keys.setObject("tables", list)
	}
	keys.setList("column", "*")
	return b.withReading(keys), nil
}

// withReading adds the keys that say which of a table's rows are read, and how.
func (b *builder) withReading(keys object) object {
	keys.setText("where", b.Where)
	keys.setText("splitPk", "auto")
	keys.setFlag("changes", b.streams())
	if b.Follow {
		keys.set("changes", `{"follow": true}`)
	}
	return keys
}

func (b *builder) databaseWriter() (object, error) {
	if b.target.isIceberg() {
		return b.icebergWriter()
	}
	table, err := b.targetTable(b.source)
	if err != nil {
		return nil, err
	}
	if b.isOwnTable(table) && b.source.place() == b.target.place() {
		return nil, errors.New("the source and the target are the same table: name another with --to-table")
	}
	if b.target.isHive() {
		return b.hiveWriter(table), nil
	}
	var what object
	what.setList("table", table)
	keys := b.login(b.target, what)
	keys.setList("column", "*")
	keys.setText("columnMatch", "name")
	keys.setFlag("createTable", true)
	// Otherwise the first ALTER TABLE in the source would stop the stream.
	keys.setFlag("evolve", b.streams())
	return b.withMode(keys), nil
}

// withMode adds the keys that say what becomes of the rows that a table has.
func (b *builder) withMode(keys object) object {
	switch {
	case b.Key != nil:
		keys.setText("writeMode", "upsert ("+strings.Join(b.Key, ", ")+")")
	case b.mode() == modeUpsert:
		keys.setText("writeMode", "upsert")
	}
	if b.mode() == modeOverwrite || b.mode() == modeMirror {
		keys.set(b.mode(), b.withinWhere())
	}
	return keys
}

// withinWhere turns a key on. The target's rows that --where leaves out of the source are left alone.
func (b *builder) withinWhere() string {
	var scope object
	scope.setText("where", b.Where)
	if scope == nil || b.target.isFile() || b.target.isHive() {
		return "true"
	}
	return scope.line()
}

// fileKeys are those that a reader and a writer of files share.
func (b *builder) fileKeys(s side) object {
	keys := append(object{}, s.location.keys...)
	keys.setText(s.location.formatKey, s.format.fileType())
	keys.setText("compress", s.format.codec)
	if s.format.name == "tsv" {
		keys.setText("fieldDelimiter", "\t")
	}
	if s.format.name == "xlsx" {
		keys.setText("sheet", b.Sheet)
	}
	return keys
}

func (b *builder) fileReader() object {
	format := b.source.format
	keys := b.fileKeys(b.source)
	keys.setText("path", b.source.location.path)
	keys.setList("column", "*")
	keys.setFlag("infer", format.isText() || strings.HasPrefix(format.name, "json"))
	keys.setText("dateOrder", b.DateOrder)
	keys.setText("where", b.Where)
	return keys
}

func (b *builder) fileWriter() (object, error) {
	format := b.target.format
	folder, file, err := b.targetFile(b.source, b.target)
	if err != nil {
		return nil, err
	}
	if b.source.place() == b.target.place() {
		return nil, errors.New("the source and the target are the same file: name another")
	}
	keys := b.fileKeys(b.target)
	keys.setText("path", folder)
	keys.setText("fileName", file)
	keys.setFlag("singleFile", true)
	keys.setText("writeMode", "nonConflict")
	if b.mode() == modeOverwrite {
		keys.setText("writeMode", "truncate")
	}
	keys.setFlag("createPath", b.target.location.family == "hdfs")
	switch format.name {
	case "csv", "tsv":
		keys.setFlag("writeHeader", true)
		keys.set("nullFormat", `""`)
		keys.setFlag("quoteEmpty", true)
		keys.setFlag("writeOffsets", !slices.ContainsFunc(b.WriterKeys, setsDateFormat))
	case "parquet", "orc":
		keys.setText("compress", cmp.Or(format.codec, "snappy"))
	}
	return keys, nil
}

func setsDateFormat(pair string) bool { return strings.HasPrefix(pair, "dateFormat=") }
