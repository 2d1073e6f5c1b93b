package job

import (
	"strconv"
	"strings"
	"testing"
)

func TestMaskHidesSecretsAndUnmaskKeepsThem(t *testing.T) {
	for written, want := range map[string]string{
		`"password": 'hun"ter2'`:                                     `"password": "***1***"`,
		`"*password": "hunter2" // "password": "hunter2"` + "\n":     `"*password": "***1***"`,
		`"headers": {"Authorization": "Bearer hunter2"}`:             `"Authorization": "***1***"`,
		`"hadoopConfig": {"fs.s3a.secret.key": "hunter2"}`:           `"fs.s3a.secret.key": "***1***"`,
		`"url": ["jdbc:mysql://h:1/d?user=u&password=hunter2&x=1"]`:  `"jdbc:mysql://h:1/d?user=u&password=***1***&x=1"`,
		`"url": "jdbc:sqlserver://h;password={hun;ter2};user=a@b"`:   `"jdbc:sqlserver://h;password=***1***;user=a@b"`,
		`"url": "jdbc:oracle:thin:scott/hunter2@//h:1521/s"`:         `"jdbc:oracle:thin:scott/***1***@//h:1521/s"`,
		`"url": "https://u:hun@ter2@h/p?access_token=hunter2"`:       `"https://u:***2***@h/p?access_token=***1***"`,
		`"apiToken": {"default": "hunter2"}`:                         `"default": "***1***"`,
		`"url": "nats://hunter2@h:4222"`:                             `"nats://***1***@h:4222"`,
		`"url": "nats://${env:TOKEN}@h:4222"`:                        `"nats://${env:TOKEN}@h:4222"`,
		`"url": "http://h:80/a@b"`:                                   `"http://h:80/a@b"`,
		`"password": "${env:P}", "text": "a < b", "count": ${count}`: "\"${env:P}\",\n            \"text\": \"a < b\",\n            \"count\": ${count}",
	} {
		original := File{Name: "j", Text: jobWith("", written, `"path": 9007199254740993`)}
		masked, err := testLoader().Mask(original)
		if err != nil || !strings.Contains(masked, want) || strings.Contains(masked, "ter2") || !strings.Contains(masked, "9007199254740993") {
			t.Errorf("%s gives %s (%v)", written, masked, err)
		}
		back, err := testLoader().Unmask(File{Name: "j", Text: masked}, &original)
		if tidy, _ := original.Tidy(); err != nil || back.Text != tidy {
			t.Errorf("%s comes back as %s (%v)", written, back.Text, err)
		}
	}
}

func TestASecretDoesNotFollowItsPlaceholderToAnotherKey(t *testing.T) {
	original := File{Name: "j", Text: jobWith("", `"password": "hunter2"`, "")}
	for _, moved := range []string{`"text": "***1***"`, `"token": "***1***"`, `"url": "http://h/?token=***1***"`, `"password": "***2***"`} {
		got, err := testLoader().Unmask(File{Name: "j", Text: jobWith("", moved, "")}, &original)
		if err == nil || !strings.Contains(err.Error(), "type the secret again") || strings.Contains(got.Text, "hunter2") {
			t.Errorf("%s gives %s (%v)", moved, got.Text, err)
		}
	}
}

func FuzzMaskRoundTrips(f *testing.F) {
	f.Add("jdbc:mysql://u:p@h/d?password=x&token={a}}b}")
	f.Fuzz(func(t *testing.T, url string) {
		original := File{Name: "j", Text: jobWith("", `"url": `+strconv.QuoteToASCII(url), "")}
		tidy, err := original.Tidy()
		if err != nil || strings.Contains(url, "***") {
			return
		}
		masked, _ := testLoader().Mask(original)
		if back, err := testLoader().Unmask(File{Name: "j", Text: masked}, &original); err != nil || back.Text != tidy {
			t.Errorf("%s is masked as %s, and comes back as %s (%v)", tidy, masked, back.Text, err)
		}
	})
}
