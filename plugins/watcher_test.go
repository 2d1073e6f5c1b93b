package plugins_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dray-sync/dray/engine/job"
)

func TestATriggerLooksWithItsReadersLogin(t *testing.T) {
	for name, l := range map[string]lake{"kerberos": hadoop3(t), "s3": bucket(t)} {
		write(t, text("a"), l.writer("/dt=1", "text"))
		_, rest, _ := strings.Cut(l.keys, `defaultFS: "`)
		address, _, _ := strings.Cut(rest, `"`)
		j, err := job.Loader{Plugins: builtin()}.Load(job.Submission{Job: job.File{Text: fmt.Sprintf(
			`{setting: {speed: {channel: 1}}, triggers: [{file: "%s%s/dt=*/*"}], content: [{reader: %s, writer: {name: "streamwriter"}}]}`,
			address, l.dir, l.reader("", "text"))}})
		must(t, err)
		if found, err := j.Watches[0].Find(t.Context(), job.Host{}); len(found) != 1 || !strings.HasPrefix(found[0].Path, l.dir+"/dt=1/") {
			t.Errorf("%s: got %v, %v", name, found, err)
		}
	}
}
