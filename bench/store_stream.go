package main

import "context"

// streamStore makes up rows and drops them, as the job that comes with DataX does.
// Nothing is left to digest, so only the movers' own counts are checked.
type streamStore struct{}

func (streamStore) prepareSource(context.Context, table) error { return nil }
func (streamStore) createTarget(context.Context, table) error  { return nil }
func (streamStore) dropTarget(context.Context) error           { return nil }

func (streamStore) targetDigest(context.Context, table) (digest, error) {
	return digest{}, errNothingKept
}

func (streamStore) reader(t table) plugin {
	return plugin{"streamreader", object{"sliceRecordCount": t.rows / channels, "column": []object{
		{"type": "string", "value": "订单已发货"}, {"type": "long", "value": 20240131}, {"type": "date", "value": "2024-01-31 08:00:00"},
		{"type": "bool", "value": true}, {"type": "bytes", "value": "test"},
	}}}
}

func (streamStore) writer(table) plugin { return plugin{"streamwriter", object{"print": false}} }
