package job_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/engine/job"
)

// echo is a plugin whose one key shows what a value became.
type echo struct {
	engine.Reader `json:"-"`
	Text          string `json:"text"`
}

type nowhere struct{ engine.Writer }

func filled(keys, text string, s job.Submission) (string, error) {
	s.Job = job.File{Name: "j.json", Text: `{setting: {speed: {channel: 1}}, ` + keys + `,
		content: [{reader: {name: "r", parameter: {text: ` + text + `}}, writer: {name: "w"}}]}`}
	j, err := job.Loader{Plugins: engine.Plugins{
		Readers: []engine.Plugin[engine.Reader]{{Name: "r", New: func() engine.Reader { return &echo{} }}},
		Writers: []engine.Plugin[engine.Writer]{{Name: "w", New: func() engine.Writer { return &nowhere{} }}},
	}}.Load(s)
	if err != nil {
		return "", err
	}
	return j.Reader.(*echo).Text, nil
}

func TestTimeAndShardVariables(t *testing.T) {
	const keys = `schedule: {timeZone: "Europe/Berlin", shardingTotalCount: 3, shardingItemParameters: '0=a, 1=b "c"'}`
	s := job.Submission{Zone: "UTC", Time: time.Date(2024, 3, 31, 21, 30, 5, 0, time.UTC), Variables: map[string]string{"shardingItem": "1", "dt": "${bizdate}"}}
	for text, want := range map[string]string{
		`"${bizdate} $bizdate ${dt} $time ${time}"`:                     "20240330 20240330 20240330 $time 2024-03-31 23:30:05",
		`"${time-1d:yyyy-MM-dd HH:mm} ${time-24H:dd'T'HH:mm}"`:          "2024-03-30 23:30 30T22:30",
		`"${time-1M:MMdd} ${time/M-1d:MMdd} ${time/w:MMdd} ${time/H}"`:  "0229 0229 0325 2024-03-31 23:00:00",
		`"${time+1y/y:yyyyMMddHHXXX} ${time:unix}"`:                     "2025010100+01:00 1711920605",
		`"${shardingParameter}/${shardingTotalCount}/${jobParameter}."`: `b "c"/3/.`,
		`${shardingTotalCount}`:                                         "3",
	} {
		if got, err := filled(keys, text, s); got != want {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
	if _, err := filled(keys, `"${time-1x:yyyy}"`, s); err == nil || !strings.Contains(err.Error(), "is not an offset") {
		t.Errorf("got %v", err)
	}
}

func TestAnEventCannotSteerItsJob(t *testing.T) {
	const keys = `variables: {v: {pattern: "(?s).*"}, n: {type: "integer", default: 7}}`
	for _, value := range []string{
		"", `a", "path": "/etc`, "a' OR '1", "1 OR 1", "a--", "-1", "../x", "..", "a/b", "${env:HOME}", "${n}", "a\nb", `a\`, "*", "a;b", strings.Repeat("a", 257),
	} {
		if got, err := filled(keys, `"${v}"`, job.Submission{Event: map[string]string{"v": value}}); err == nil || !strings.Contains(err.Error(), "variables.v") {
			t.Errorf("%q gave %q, %v", value, got, err)
		}
	}
	for _, value := range []string{"/in/../etc", "/in/a'b", "/in/${env:HOME}", "/in/*"} {
		if got, err := filled("jobInfo: 1", `"${folder}"`, job.Submission{Event: map[string]string{"folder": value}}); err == nil {
			t.Errorf("%q gave %q", value, got)
		}
	}
	if got, err := filled(keys, `"${v} ${n}"`, job.Submission{Event: map[string]string{"v": "北京-1.5"}}); got != "北京-1.5 7" {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzTimeValue(f *testing.F) {
	f.Add("time/M-1d+3H:yyyyMMdd'T'")
	f.Fuzz(func(t *testing.T, name string) {
		if value, err := job.TimeValue(name, time.Unix(1.7e9, 0)); err != nil && value != "" {
			t.Errorf("got both %q and %v", value, err)
		}
	})
}
