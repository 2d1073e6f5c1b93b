package engine

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dray-sync/dray/internal/wait"
)

// visibleAfter is how long a source may take to show a transaction that it has logged.
const visibleAfter = 50 * time.Millisecond

// fillAbsent reads the rows whose last change lacks values. An earlier change cannot stand in, since a log also calls a
// value absent that has changed, such as a JSON document of which it has only the difference.
func (g *group) fillAbsent(ctx context.Context) error {
	wanted := map[string]*entry{}
	for i := range g.entries {
		if e := &g.entries[i]; e.absent != 0 && e.op != OpDelete {
			wanted[string(g.keyOf(e.change))] = e
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	early := visibleAfter - time.Since(g.piece.ended)
	dirty, err := g.reread(ctx, wanted)
	if err == nil && early > 0 && !g.allAgree(wanted) {
		wait.Pause(ctx, early)
		dirty, err = g.reread(ctx, wanted)
	}
	t := g.table
	if IsPermanent(err) {
		// The table has probably been altered since.
		t.markStale("its rows could not be read for the values that the log lacks: " + err.Error())
	} else if err != nil {
		return err
	}
	var now Position
	for key, e := range wanted {
		if e.reread > 0 {
			continue
		}
		if row, found := dirty[g.keyText(BatchOf(g.columns).Values(int(e.row)))]; found {
			e.isLeftOut = true
			if err := t.reject(row, t.Schema); err != nil {
				return err
			}
			continue
		}
		if now == "" {
			now, err = t.moveThrough(ctx)
			if err != nil {
				return err
			}
		}
		// The log will go on to delete the row. That is done now where it is harmless, since the
		// row's old unique values
		// could be in the way of others.
		e.op, e.before, e.isVoid = OpDelete, likelyThere, t.editor.InOrder() || t.Stale != ""
		t.vanished[key] = now
		t.noteUnsettled()
	}
	return nil
}

// reread gives the rows that the reader finds dirty, by their keyText.
func (g *group) reread(ctx context.Context, wanted map[string]*entry) (dirty map[string]DirtyRow, err error) {
	t, a := g.table, g.table.applier
	if a.Stream.Rereader == nil {
		return nil, Permanent(errors.New("the reader cannot read rows by their keys"))
	}
	if a.rereading == nil {
		a.rereading, err = a.Stream.Rereader.OpenRereading(ctx, a.Env)
		if err != nil {
			return nil, err
		}
	}
	keys := make([]Column, len(t.key))
	for _, e := range wanted {
		e.reread = 0
		for i, column := range t.key {
			keys[i].Kind = g.columns[column].Kind
			keys[i].AppendFrom(&g.columns[column], int(e.row))
		}
	}
	g.rereads, dirty = emptyColumns(t.Schema), map[string]DirtyRow{}
	reject := func(row DirtyRow) error {
		if len(row.Values) == len(t.Schema) {
			dirty[g.keyText(row.Values)] = row
		}
		return nil
	}
	out := rowOutput(t.Schema, a.Limits.MaxRowBytes, reject, func(b *Batch, row int) error {
		g.key = appendKey(g.key[:0], b.Columns, t.key, row)
		if e := wanted[string(g.key)]; e != nil {
			for i := range g.rereads {
				g.rereads[i].AppendFrom(&b.Columns[i], row)
			}
			e.reread = int32(g.rereads[0].Len())
		}
		return nil
	})
	if err := a.rereading.Read(ctx, &t.Source, BatchOf(keys), out); err != nil {
		return nil, err
	}
	return dirty, out.Flush()
}

func (g *group) keyText(values []*string) (text string) {
	for _, column := range g.table.key {
		if values[column] != nil {
			text += *values[column] + "\x00"
		}
	}
	return text
}

// allAgree reports whether each row was found, with the values that the log has of it.
func (g *group) allAgree(wanted map[string]*entry) bool {
	var logged, read []byte
	for _, e := range wanted {
		if e.reread == 0 {
			return false
		}
		for i := range g.columns {
			logged = g.columns[i].appendExactly(logged[:0], int(e.row))
			read = g.rereads[i].appendExactly(read[:0], int(e.reread-1))
			if !bytes.Equal(logged, read) && !slices.Contains(g.piece.absent[e.absent-1], i) {
				return false
			}
		}
	}
	return true
}

// moveThrough records that the table is ahead of the log again, so that a later task too expects a
// delete to find no row.
func (t *streamedTable) moveThrough(ctx context.Context) (now Position, err error) {
	a := t.applier
	if a.idleLog == nil {
		log, err := a.Stream.OpenLog(ctx)
		if err != nil {
			return "", err
		}
		a.idleLog = log
	}
	now, err = a.idleLog.Now(ctx)
	if err == nil {
		t.Through, a.changed[t.Name] = now, t.StreamTable
	}
	return now, err
}
