package job

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSecretsAreTextAndStayHidden(t *testing.T) {
	const secret = `s3cret", "mode": "${env:HOME}`
	t.Setenv("SECRET", secret)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "secret"), []byte("\ufeff"+secret+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	load := func(reader string) (*Job, error) {
		return testLoader().Load(Submission{Dir: dir, Job: File{Name: "job.json", Text: jobWith("", reader, `"path": "out"`)}})
	}
	for _, reference := range []string{"${env:SECRET}", "${file:secret}"} {
		if j, err := load(`"text": "<` + reference + `>"`); err != nil || j.Reader.(*testReader).Text != "<"+secret+">" || j.Reader.(*testReader).Mode != "" {
			t.Errorf("%s gave %+v, %v", reference, j, err)
		}
	}
	t.Setenv("SECRET", "s3cret")
	for reader, want := range map[string]string{
		`"count": "${env:SECRET}"`:                `not "***"`,
		`"password": "s3cret", "count": "s3cret"`: `not "***"`,
		`"text": "${env:NOT_SET_ANYWHERE}"`:       "job.json:4: job.content[0].reader.parameter.text: ${env:NOT_SET_ANYWHERE}: the variable is not set",
	} {
		if _, err := load(reader); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v", reader, err)
		}
	}
}
