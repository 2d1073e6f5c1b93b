package testserver

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strconv"
	"strings"
)

func (mysqlFamily) textRows(ctx context.Context, db *sql.DB, query string) ([][]string, error) {
	result, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	columns, err := result.ColumnTypes()
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for result.Next() {
		row := make([]string, len(columns))
		cells := make([]any, len(columns))
		for i, column := range columns {
			cells[i] = mysqlCell{column, &row[i]}
		}
		if err := result.Scan(cells...); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, result.Err()
}

// mysqlCell turns what the driver has parsed back into the text the server sent.
type mysqlCell struct {
	column *sql.ColumnType
	text   *string
}

func (c mysqlCell) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*c.text = null
	case []byte:
		*c.text = string(value)
	case float32:
		*c.text = c.formatFloat(float64(value), 32)
	case float64:
		*c.text = c.formatFloat(value, 64)
	default:
		*c.text = fmt.Sprint(value)
	}
	return nil
}

func (c mysqlCell) formatFloat(value float64, bits int) string {
	const widestScale = 30
	if _, scale, ok := c.column.DecimalSize(); ok && scale <= widestScale {
		return strconv.FormatFloat(value, 'f', int(scale), bits)
	}
	plain := strconv.FormatFloat(value, 'f', -1, bits)
	size := math.Abs(value)
	if size != 0 && size < 1e-15 || size >= 1e15 && !strings.Contains(plain, ".") {
		return strings.Replace(strconv.FormatFloat(value, 'e', -1, bits), "e+", "e", 1)
	}
	return plain
}
