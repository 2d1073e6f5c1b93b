package sqlcatalog

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/internal/catalog"
	"github.com/dray-sync/dray/plugins/internal/sqltext"
)

const noCounterpart = "Dray does not carry it"

// tableParser reads definitions into a table.
type tableParser struct {
	system catalog.System
	table  *catalog.Table
}

// ParseTable reads a CREATE TABLE of MySQL or SQLite.
func ParseTable(system catalog.System, sql string) (*catalog.Table, error) {
	c, err := sqltext.Scan(system, sql)
	if err != nil {
		return nil, err
	}
	var name string
	for !c.Done() && c.Peek().Kind != sqltext.Group {
		name = c.Next().Value
	}
	body, ok := c.Enter()
	if !ok {
		return nil, errors.New("it lists no columns")
	}
	p := tableParser{system: system, table: &catalog.Table{Name: name}}
	for _, item := range body.Items() {
		if item.Sees("CONSTRAINT", "PRIMARY KEY", "UNIQUE", "CHECK", "FOREIGN KEY") ||
			system == catalog.MySQL && item.Peek().Kind == sqltext.Word {
			p.constraints(item)
		} else {
			p.column(item)
		}
	}
	p.options(c)
	complete(p.table)
	return p.table, nil
}

func (p tableParser) omit(kind, name, text string) {
	p.table.Others = append(p.table.Others,
		catalog.Omission{Kind: kind, Table: p.table.Name, Name: name, Why: noCounterpart, Text: text})
}

// attributes are the phrases that end a column's type or its default.
func attributes() []string {
	return []string{
		"CONSTRAINT", "PRIMARY KEY", "NOT NULL", "NULL", "UNIQUE", "CHECK", "DEFAULT", "COLLATE", "REFERENCES",
		"GENERATED", "AS", "AUTO_INCREMENT", "COMMENT", "ON UPDATE", "CHARACTER SET", "INVISIBLE", "SRID",
		"COLUMN_FORMAT", "STORAGE", "COMPRESSED", "WITHOUT SYSTEM",
	}
}

func (p tableParser) column(c sqltext.Cursor) {
	column := &catalog.Column{Name: c.Next().Value}
	p.table.Columns = append(p.table.Columns, column)
	declared := c.Until(attributes()...)
	column.Type = declared.Text()
	if p.system == catalog.MySQL && declared.Accept("enum") {
		labels, _ := declared.Enter()
		for _, label := range labels.Items() {
			column.Labels = append(column.Labels, label.Next().Value)
		}
	}
	for !c.Done() {
		start, name := c, ""
		if c.Accept("CONSTRAINT") {
			name = c.Next().Value
		}
		if !p.attribute(&c, column) && !p.columnConstraint(&c, column, name) && !c.Done() {
			c.Next()
			c.Until(attributes()...)
			p.omit("column option", column.Name, c.Since(start).Text())
		}
	}
}

// expression reads up to the next attribute. Its first token may be one's, as in DEFAULT NULL.
func expression(c *sqltext.Cursor) string {
	start := *c
	c.Next()
	c.Until(attributes()...)
	return c.Since(start).Text()
}

func (p tableParser) attribute(c *sqltext.Cursor, column *catalog.Column) (found bool) {
	start := *c
	switch c.Choose("NOT NULL", "NULL", "DEFAULT", "ON UPDATE", "COLLATE", "CHARACTER SET", "COMMENT",
		"AUTO_INCREMENT", "GENERATED ALWAYS AS", "AS") {
	case "":
		return false
	case "NOT NULL":
		column.NotNull = true
	case "DEFAULT":
		if column.Default = expression(c); strings.EqualFold(column.Default, "NULL") {
			column.Default = ""
		}
	case "ON UPDATE":
		column.OnUpdate = expression(c)
	case "COLLATE", "CHARACTER SET":
		column.Collation = c.Next().Value
	case "COMMENT":
		column.Comment = c.Next().Value
	case "AUTO_INCREMENT":
		column.Counter = &catalog.Counter{}
	case "GENERATED ALWAYS AS", "AS":
		inner, ok := c.Enter()
		if !ok {
			*c = start
			return false
		}
		column.Generated = inner.Text()
		column.Stored = c.Accept("STORED", "PERSISTENT")
		c.Accept("VIRTUAL")
	}
	return true
}

func (p tableParser) columnConstraint(c *sqltext.Cursor, column *catalog.Column, name string) (found bool) {
	start, own := *c, []string{column.Name}
	switch c.Choose("PRIMARY KEY", "UNIQUE", "CHECK", "REFERENCES") {
	case "":
		return false
	case "PRIMARY KEY":
		p.table.Key = own
		c.Accept("ASC", "DESC")
		p.conflictClause(c, column.Name)
		if c.Accept("AUTOINCREMENT") {
			column.Counter = &catalog.Counter{}
		}
	case "UNIQUE":
		p.table.Indexes = append(p.table.Indexes, catalog.Index{
			Name: name, Unique: true, Constraint: true, Parts: []catalog.IndexPart{{Column: column.Name}},
			Text: column.Name + " UNIQUE",
		})
	case "CHECK":
		p.check(c, start, name)
	case "REFERENCES":
		key := references(c)
		key.Name, key.Columns, key.Text = name, own, column.Name+" "+c.Since(start).Text()
		p.table.ForeignKeys = append(p.table.ForeignKeys, key)
	}
	return true
}

func (p tableParser) conflictClause(c *sqltext.Cursor, name string) {
	start := *c
	if c.Accept("ON CONFLICT") {
		c.Next()
		p.omit("conflict clause", name, c.Since(start).Text())
	}
}

// options reads what follows the columns. How a table is stored is no part of what it means, and is passed over.
func (p tableParser) options(c sqltext.Cursor) {
	var collation string
	for !c.Done() {
		start := c
		option := c.Choose("CHARSET =", "COLLATE =", "COMMENT =", "AUTO_INCREMENT =", "PARTITION BY",
			"WITH SYSTEM VERSIONING", "STRICT")
		switch option {
		case "CHARSET =", "COLLATE =":
			collation = c.Next().Value
		case "COMMENT =":
			p.table.Comment = c.Next().Value
		case "AUTO_INCREMENT =":
			next, _ := strconv.ParseUint(c.Next().Value, 10, 64) // The server prints a number.
			if counted := p.table.FirstCounted(); counted != nil {
				counted.Counter.Last = max(next, 1) - 1
			}
		case "PARTITION BY":
			c.Until()
			p.omit("partitioning", p.table.Name, start.Text())
		case "":
			c.Next()
		default:
			p.omit("table option", p.table.Name, option)
		}
	}
	for _, column := range p.table.Columns {
		base, _, _ := strings.Cut(column.Type, "(")
		if strings.HasSuffix(base, "char") || strings.HasSuffix(base, "text") || base == "enum" || base == "set" {
			column.Collation = cmp.Or(column.Collation, collation)
		}
	}
}
