package copyjob

import (
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine/job"
)

func TestASourceWithoutATableGivesNoValueToItsVariable(t *testing.T) {
	m := machine(t)
	for _, r := range []Request{
		request("a.csv", "b.db", intoTable(eachTable, nil)),
		request("a.db", "b.db", intoTable(eachTable, func(r *Request) { r.Query = "select 1" })),
	} {
		written, err := m.Write(r)
		if err == nil {
			_, err = job.Loader{Plugins: m.Plugins}.Load(job.Submission{Job: written.File, Dir: m.Dir})
		}
		if err == nil || !strings.Contains(err.Error(), "${table} has no value") {
			t.Errorf("%s: got %v", r.Source, err)
		}
	}
}
