package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dray-sync/dray/plugins/internal/sqlconn"
	"github.com/dray-sync/dray/plugins/internal/sqlwrite"
)

const (
	// uploadPacket is small enough for any max_allowed_packet that works at all.
	uploadPacket = 64 << 10
	maxInsert    = 1 << 20
)

// loader writes rows to one table.
type loader struct {
	*conn
	// required are the columns that cannot be NULL, and get no id in its place.
	required []int
	mode     writeMode
	table    string
	encoders []encoder
	clock    *clock

	transactional, mayLoad bool
	// takesBytes says that LOAD DATA need not be told its input's character set.
	takesBytes bool
	// stopsAtFault says that a failed INSERT keeps exactly the rows before the bad one.
	stopsAtFault bool
	// strict and keepsZero tell of the sql_mode that the session came with.
	strict, keepsZero bool
	maxPacket         int

	// discards, once it is known, says that the table's engine counts rows and keeps none.
	discards *bool

	// A character set stands between loadHead and loadTail.
	loadHead, loadTail     string
	insertHead, insertTail string
	buffer                 []byte
}

func (l *loader) compose() {
	var names, fields, sets, updates []string
	for i, e := range l.encoders {
		name := quoteName(e.name)
		names, fields, updates = append(names, name), append(fields, name), append(updates, name+" = VALUES("+name+")")
		if convert := e.form.fromText(); convert != "%s" {
			fields[i] = "@dray" + strconv.Itoa(i)
			sets = append(sets, name+" = "+fmt.Sprintf(convert, fields[i]))
		}
	}
	verb, duplicates := "INSERT", ""
	switch {
	case l.mode == modeReplace:
		verb, duplicates = "REPLACE", "REPLACE "
	case l.mode == modeUpdate:
		l.insertTail = " ON DUPLICATE KEY UPDATE " + strings.Join(updates, ", ")
	case l.mode == modeIgnore && (l.transactional || l.address.plainSQL):
		verb = "INSERT IGNORE"
	}
	l.insertHead = fmt.Sprintf("%s INTO %s (%s) VALUES ", verb, l.table, strings.Join(names, ", "))
	l.loadHead = fmt.Sprintf("LOAD DATA LOCAL INFILE 'dray' %sINTO TABLE %s CHARACTER SET ", duplicates, l.table)
	l.loadTail = " (" + strings.Join(fields, ", ") + ")"
	if len(sets) > 0 {
		l.loadTail += " SET " + strings.Join(sets, ", ")
	}
}

// checkPrivileges prepares an INSERT. Other refusals may only mean that a proxy prepares nothing.
func (l *loader) checkPrivileges(ctx context.Context) error {
	const tableDenied, columnDenied = 1142, 1143
	err := l.call(ctx, func() error {
		_, err := l.wire.describe(l.insertHead + "(NULL" + strings.Repeat(", NULL", len(l.encoders)-1) + ")" + l.insertTail)
		return err
	})
	if isRefusal(err) && !hasNumber(err, tableDenied, columnDenied) {
		return nil
	}
	return err
}

func hasNumber(err error, numbers ...uint16) bool {
	refusal, ok := errors.AsType[*gomysql.MySQLError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}

// load gives the number of rows that the table kept.
func (l *loader) load(ctx context.Context, rows []sqlwrite.Row) (int, error) {
	if l.discards == nil {
		discards, err := l.isBlackhole(ctx)
		if err != nil {
			return 0, err
		}
		l.discards = &discards
	}
	kept, err := l.send(ctx, rows)
	if *l.discards {
		return 0, err
	}
	return kept, err
}

func (l *loader) isBlackhole(ctx context.Context) (bool, error) {
	if l.transactional {
		return false, nil
	}
	database, name := l.literalNames()
	rows, err := l.Query(ctx, "SELECT 1 FROM information_schema.TABLES WHERE ENGINE = 'BLACKHOLE' "+
		"AND TABLE_SCHEMA = "+database+" AND TABLE_NAME = "+name)
	return len(rows) > 0, err
}

// kept reads a statement's count. That has 2 for a row which took another's place, and under update 0 for a row
// which was there already. Neither mode can drop a row without an error or a warning.
func (l *loader) kept(o outcome, sent int) int {
	if l.mode == modeUpdate {
		return sent
	}
	return min(o.affected, sent)
}

// send leaves the verdict on a single row to INSERT, so both paths give the same reasons.
func (l *loader) send(ctx context.Context, rows []sqlwrite.Row) (kept int, _ error) {
	if l.mayLoad && !l.lacksRequired(rows) && (len(rows) > 1 || len(l.appendRow(l.buffer[:0], rows[0], 0)) > l.room()) {
		const notAllowed, disabled, notCapable, unsupported = 1148, 3948, 4166, 1235
		loaded, err := l.loadData(ctx, rows)
		if !hasNumber(err, notAllowed, disabled, notCapable, unsupported, errorUnknownCommand) {
			return loaded, err
		}
		l.mayLoad = false
	}
	for landed := 0; landed < len(rows); {
		n, o, err := l.insert(ctx, rows[landed:])
		if refusal, ok := errors.AsType[*sqlwrite.Refusal](err); ok && !l.transactional {
			kept += refusal.Landed
			refusal.Landed += landed
			if refusal.Ignored {
				l.env.Warn("insert ignore has left out rows whose keys the table had, and they are counted as skipped")
			}
		}
		if err != nil {
			return kept, err
		}
		landed += n
		kept += l.kept(o, n)
	}
	return kept, nil
}

// lacksRequired finds a NULL for a NOT NULL column. After LOAD DATA has met one, MySQL may take the column's later values for NULL too.
func (l *loader) lacksRequired(rows []sqlwrite.Row) bool {
	return slices.ContainsFunc(l.required, func(i int) bool {
		return slices.ContainsFunc(rows, func(row sqlwrite.Row) bool { return row.Batch.Columns[i].IsNull(row.Index) })
	})
}

func (l *loader) loadData(ctx context.Context, rows []sqlwrite.Row) (kept int, _ error) {
	asBytes := l.takesBytes && len(rows) >= leastAsBytes
	characters := "utf8mb4"
	if asBytes {
		characters = "binary"
	}
	var o outcome
	err := l.call(ctx, func() (err error) {
		o, err = l.wire.upload([]byte(l.loadHead+characters+l.loadTail), func() error { return l.feed(rows, false) })
		return err
	})
	err = l.judge(ctx, o, err)
	if err == nil && asBytes {
		err = l.checkStillBytes(ctx)
	}
	if err != nil {
		return 0, err
	}
	if l.mode != modeIgnore && o.affected < len(rows) {
		return 0, &sqlwrite.Refusal{Reason: "the server skipped the row"}
	}
	return l.kept(o, len(rows)), nil
}

func (l *loader) feed(rows []sqlwrite.Row, withMarkers bool) error {
	size := min(uploadPacket, l.maxPacket/2)
	b := append(l.buffer[:0], make([]byte, headerSize)...)
	for n, row := range rows {
		if withMarkers {
			b = append(appendMarker(b, n), '\t')
		}
		for i := range l.encoders {
			b = append(l.encoders[i].appendField(b, &row.Batch.Columns[i], row.Index), '\t')
		}
		if b[len(b)-1] = '\n'; len(b) < size && n < len(rows)-1 {
			continue
		}
		// Each packet's header overwrites the end of the one before.
		for rest := b; len(rest) > headerSize; {
			end := min(len(rest), size+size/2)
			if err := l.wire.send(rest[:end]); err != nil {
				return err
			}
			rest = rest[end-headerSize:]
		}
		b = b[:headerSize]
	}
	l.buffer = b
	return nil
}

// room is how many bytes of rows one INSERT may have.
func (l *loader) room() int { return l.maxPacket - len(l.insertHead) - len(l.insertTail) - 16 }

// appendRow numbers the rows where a failure keeps some, since the server does not say how many.
func (l *loader) appendRow(b []byte, row sqlwrite.Row, number int) []byte {
	b = append(b, '(')
	for i := range l.encoders {
		numbered := i == 0 && l.stopsAtFault
		if numbered {
			b = append(strconv.AppendInt(append(b, "IF((@dray_row := "...), int64(number), 10), ") < 0, NULL, "...)
		}
		if b = l.encoders[i].appendLiteral(b, &row.Batch.Columns[i], row.Index); numbered {
			b = append(b, ')')
		}
		b = append(b, ',')
	}
	b[len(b)-1] = ')'
	return b
}

// insert writes as many of the rows as fit in one statement.
func (l *loader) insert(ctx context.Context, rows []sqlwrite.Row) (n int, o outcome, err error) {
	if !l.transactional && !l.stopsAtFault && !l.address.plainSQL {
		rows = rows[:1]
	}
	b := append(l.buffer[:0], l.insertHead...)
	for ; n < len(rows) && len(b) < maxInsert; n++ {
		longer := append(l.appendRow(b, rows[n], n), ',')
		if len(longer)-len(l.insertHead) > l.room() {
			break
		}
		b = longer
	}
	if n == 0 {
		return 0, o, &sqlwrite.Refusal{Reason: fmt.Sprintf("the row is too large for the server's max_allowed_packet "+
			"of %d: raise that", l.maxPacket)}
	}
	l.buffer = append(b[:len(b)-1], l.insertTail...)
	err = l.call(ctx, func() (err error) {
		o, err = l.wire.query(l.buffer, nil)
		return err
	})
	err = l.judge(ctx, o, err)
	if refusal, ok := errors.AsType[*sqlwrite.Refusal](err); ok && l.stopsAtFault && n > 1 {
		at, askErr := l.Query(ctx, "SELECT @dray_row")
		if askErr == nil {
			refusal.Landed, askErr = strconv.Atoi(sqlconn.Text(at[0][0]))
		}
		if askErr != nil {
			return 0, o, askErr
		}
	}
	return n, o, err
}
