package parquet

import (
	"io"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/internal/lazy"
	"github.com/dray-sync/dray/plugins/internal/columnar"
	"github.com/dray-sync/dray/plugins/internal/where"
)

var (
	// These give no bounds, or NaN for one, where a float is NaN. Others pass over it.
	showsNaN = lazy.Regexp(`^(dray |parquet-mr version 1\.1[0-3]\.)`)
	// Arrow compared the bytes of decimals wrongly until its version 4.
	missortsDecimals = lazy.Regexp(`^parquet-cpp(-arrow)? version [0-3]\.`)
)

// footerStatistics is as much of the footer as leads to them.
type footerStatistics struct {
	Groups []struct {
		Columns []struct {
			Metadata struct {
				Statistics statistics `thrift:"12,optional"`
			} `thrift:"3,optional"`
		} `thrift:"1,required"`
	} `thrift:"4,required"`
}

// index is a [columnar.Index]. A part of it that cannot be read counts as missing, since the rows do not depend on it.
type index struct {
	*reader
	parsed               *footerStatistics
	showsNaN, isOldArrow bool
}

func (x *index) statisticsOf(group, leaf int) statistics {
	if x.parsed == nil {
		x.parsed = new(footerStatistics)
		if _, err := unmarshal(x.rawFooter, x.parsed); err != nil {
			x.parsed.Groups = nil
		}
		x.showsNaN = showsNaN().MatchString(x.footer.CreatedBy)
		x.isOldArrow = missortsDecimals().MatchString(x.footer.CreatedBy)
	}
	if group >= len(x.parsed.Groups) || leaf >= len(x.parsed.Groups[group].Columns) {
		return statistics{}
	}
	return x.parsed.Groups[group].Columns[leaf].Metadata.Statistics
}

// hasTypedOrder reports whether the file says that it sorts a column as its type does.
func (x *index) hasTypedOrder(leaf int) bool {
	if leaf >= len(x.footer.ColumnOrders) {
		return false
	}
	_, ok := x.footer.ColumnOrders[leaf].Value.(*format.TypeDefinedOrder)
	return ok
}

func (x *index) Stats(group, column int) where.Stats {
	c := x.columns[column]
	if c.form != "" {
		return where.Stats{}
	}
	s := x.statisticsOf(group, c.firstLeaf)
	var b bounds
	switch {
	case s.Most != nil && x.hasTypedOrder(c.firstLeaf):
		b = bounds{s.Least, s.Most}
	case !c.isBinary() && !c.isUnsigned(): // The old pair is sorted as signed, whatever the type.
		b = bounds{s.OldLeast, s.OldMost}
	}
	return x.describe(c.node, b, s.Nulls, x.footer.RowGroups[group].NumRows)
}

func (x *index) describe(leaf *node, b bounds, nulls *int64, rows int64) where.Stats {
	stats := where.Stats{
		NoNulls:   leaf.defined == 0 || nulls != nil && *nulls == 0,
		OnlyNulls: nulls != nil && *nulls == rows && len(b.most) == 0,
		NoNaN:     x.showsNaN,
	}
	_, kind := leaf.leafType(x.WallClocks)
	isDecimal := kind == engine.Decimal && leaf.isBinary()
	switch size := leaf.size(); {
	case leaf.physical == format.Int96, leaf.annotation == "INTERVAL", len(b.most) == 0:
		return stats
	case size > 0 && (len(b.least) != size || len(b.most) != size):
		return stats
	case isDecimal && (x.isOldArrow || len(b.least) == 0 || max(len(b.least), len(b.most)) >= longestBound):
		return stats
	}
	stats.Bounds.Kind = kind
	convert := converterOf(leaf, kind, false, nil)
	convert(&stats.Bounds, b.least)
	convert(&stats.Bounds, b.most)
	if kind >= engine.Date && kind != engine.Time && x.calendars.isJulian(leaf) {
		stats.Bounds = columnar.Modern(stats.Bounds)
	}
	return stats
}

func readPart[T any](r *reader, offset int64, length int32, into *T) bool {
	if offset <= 0 || length <= 0 || length > columnar.MaxFooter || offset > r.in.Size-int64(length) {
		return false
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(io.NewSectionReader(r.in, offset, int64(length)), data); err != nil {
		return false
	}
	_, err := unmarshal(data, into)
	return err == nil
}

// placesOf lists the data pages of a column that is not nested, if the file has a sound list.
func (x *index) placesOf(group, column int) []format.PageLocation {
	g := &x.footer.RowGroups[group]
	chunk := &g.Columns[x.columns[column].firstLeaf]
	var offsets format.OffsetIndex
	if x.columns[column].form != "" || !readPart(x.reader, chunk.OffsetIndexOffset, chunk.OffsetIndexLength, &offsets) {
		return nil
	}
	start := startOf(&chunk.MetaData)
	last := format.PageLocation{Offset: start - 1, FirstRowIndex: -1}
	for i, place := range offsets.PageLocations {
		isInOrder := place.Offset > last.Offset && place.FirstRowIndex > last.FirstRowIndex
		isInside := place.Offset-start < chunk.MetaData.TotalCompressedSize && place.FirstRowIndex < g.NumRows
		if !isInOrder || !isInside || i == 0 && place.FirstRowIndex != 0 {
			return nil
		}
		last = place
	}
	return offsets.PageLocations
}

func (x *index) Pages(group, column int) (pages []columnar.Page) {
	c, g := x.columns[column], &x.footer.RowGroups[group]
	chunk := &g.Columns[c.firstLeaf]
	var listed columnIndex
	if !x.hasTypedOrder(c.firstLeaf) || !readPart(x.reader, chunk.ColumnIndexOffset, chunk.ColumnIndexLength, &listed) {
		return nil
	}
	places := x.placesOf(group, column)
	if len(listed.NullPages) != len(places) || len(listed.Least) != len(places) || len(listed.Most) != len(places) {
		return nil
	}
	for i, place := range places {
		end := g.NumRows
		if i+1 < len(places) {
			end = places[i+1].FirstRowIndex
		}
		var b bounds
		if !listed.NullPages[i] {
			b = bounds{listed.Least[i], listed.Most[i]}
		}
		var nulls *int64
		if len(listed.Nulls) == len(places) {
			nulls = &listed.Nulls[i]
		}
		stats := x.describe(c.node, b, nulls, end-place.FirstRowIndex)
		pages = append(pages, columnar.Page{First: place.FirstRowIndex, Stats: stats})
	}
	return pages
}

func (x *index) OpenAt(group int, columns []int) ([]columnar.Values, []columnar.Jump, error) {
	readers, err := x.openGroup(group, columns)
	if err != nil {
		return nil, nil, err
	}
	jumps := make([]columnar.Jump, len(columns))
	used := 0
	for i, column := range columns {
		if places := x.placesOf(group, column); len(places) > 0 {
			jumps[i] = x.chunks[used].jumpBy(places, x.footer.RowGroups[group].NumRows)
		}
		used += x.columns[column].endLeaf - x.columns[column].firstLeaf
	}
	return readers, jumps, nil
}

func (c *chunk) jumpBy(places []format.PageLocation, rows int64) columnar.Jump {
	return func(at, to int64) (int64, error) {
		page := places[sort.Search(len(places), func(i int) bool { return places[i].FirstRowIndex > to })-1]
		if page.FirstRowIndex <= at {
			return at, nil
		}
		// What stands before the first page of values is the dictionary.
		if c.section.Offset() < places[0].Offset {
			if err := c.readPage(); err != nil {
				return at, err
			}
		}
		c.left = 0
		c.later = rows - page.FirstRowIndex
		return page.FirstRowIndex, c.section.MoveTo(page.Offset)
	}
}
