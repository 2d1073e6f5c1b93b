package mysql

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/dray-sync/dray/engine"
)

const maxGeometryDepth = 32

// appendGeometry turns a stored geometry, which is an SRID and then WKB, into
// WKT. As in PostGIS, an SRID other than 0 goes in front.
func appendGeometry(c *engine.Column, stored []byte) error {
	g := geometry{fields: fields{rest: stored}, text: c.Data}
	if srid := g.fixed(4); srid != 0 {
		g.text = fmt.Appendf(g.text, "SRID=%d;", srid)
	}
	if g.shape(true, 0); g.short || len(g.rest) > 0 {
		return errors.New("the geometry is not valid WKB: read it with ST_AsText or HEX")
	}
	c.Data = g.text
	c.EndValue()
	return nil
}

type geometry struct {
	fields
	text []byte
}

func (g *geometry) shape(named bool, depth int) {
	names := [...]string{"POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"}
	littleEndian, kind := g.fixed(1) == 1, g.fixed(4)-1
	if !littleEndian || kind >= uint64(len(names)) || depth > maxGeometryDepth {
		g.short = true
		return
	}
	if named {
		g.text = append(g.text, names[kind]...)
	}
	line := func() { g.list(g.fixed(4), g.point) }
	switch names[kind] {
	case "POINT":
		if !named {
			g.point() // MariaDB takes a MULTIPOINT only without inner brackets.
			return
		}
		g.list(1, g.point)
	case "LINESTRING":
		line()
	case "POLYGON":
		g.list(g.fixed(4), line)
	default:
		g.list(g.fixed(4), func() { g.shape(names[kind] == "GEOMETRYCOLLECTION", depth+1) })
	}
}

func (g *geometry) list(count uint64, item func()) {
	if count == 0 {
		g.text = append(g.text, " EMPTY"...)
		return
	}
	for separator := byte('('); count > 0 && !g.short; count, separator = count-1, ',' {
		g.text = append(g.text, separator)
		item()
	}
	g.text = append(g.text, ')')
}

func (g *geometry) point() {
	g.text = append(strconv.AppendFloat(g.text, math.Float64frombits(g.fixed(8)), 'g', -1, 64), ' ')
	g.text = strconv.AppendFloat(g.text, math.Float64frombits(g.fixed(8)), 'g', -1, 64)
}

// appendGeometrySQL builds the stored form, so that no server swaps the axes
// for an SRID. MariaDB makes NULL of bad WKT, so a refused value stands in.
func appendGeometrySQL(sql, text []byte) []byte {
	var srid uint64
	if prefix, rest, found := bytes.Cut(text, []byte(";")); found && bytes.HasPrefix(prefix, []byte("SRID=")) {
		if n, err := strconv.ParseUint(string(prefix[len("SRID="):]), 10, 32); err == nil {
			srid, text = n, rest
		}
	}
	return fmt.Appendf(sql, "IFNULL(CONCAT(X'%x', ST_AsBinary(ST_GeomFromText(_utf8mb4 X'%x'))), X'00')",
		binary.LittleEndian.AppendUint32(nil, uint32(srid)), text)
}
