package console

import (
	"context"
	"encoding/csv"
	"net/http"
	"strings"

	"github.com/dray-sync/dray/messages"
	"github.com/dray-sync/dray/planner"
)

type dirtyList struct {
	Rows []messages.DirtyRow `json:"rows"`
	paging
}

func (c *console) listDirty(ctx context.Context, r *http.Request) (list dirtyList, _ error) {
	run, err := c.runPage(ctx, r, &list.paging)
	if err == nil {
		err = planner.Client{Bus: c.Bus}.DirtyRows(ctx, run.ID, collect(&list.paging, &list.Rows))
	}
	return list, err
}

func (c *console) exportDirty(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	run, err := c.run(ctx, r)
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="dirty-`+run.ID+`.csv"`)
	// Excel needs the byte order mark to take the file for UTF-8.
	_, _ = w.Write([]byte("\ufeffwhere,column,reason,values\n"))
	out := csv.NewWriter(w)
	err = planner.Client{Bus: c.Bus}.DirtyRows(ctx, run.ID, func(row messages.DirtyRow) bool {
		cells := []string{asText(row.Where), asText(row.Column), asText(row.Reason)}
		for _, value := range row.Values {
			if cells = append(cells, `\N`); value != nil {
				cells[len(cells)-1] = asText(*value)
			}
		}
		return out.Write(cells) == nil
	})
	if out.Flush(); err != nil {
		panic(http.ErrAbortHandler) // A file that is cut short must not look whole.
	}
}

// asText puts ' before what a spreadsheet would take for a formula, and before what would then be ambiguous.
func asText(cell string) string {
	if start := strings.TrimLeft(cell, " "); start != "" && strings.ContainsRune("=+-@\t\r\n'＝＋－＠", []rune(start)[0]) || cell == `\N` {
		return "'" + cell
	}
	return cell
}
