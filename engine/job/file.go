package job

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes bounds a job file, before and after its variables are filled in.
const maxFileBytes = 4 << 20

// Submission is a job as its submitter saw it: all that another machine needs
// to load the same job.
type Submission struct {
	Job File `json:"job"`
	// Defaults gives core, common and setting keys that the job lacks, and more hooks.
	Defaults  *File             `json:"defaults,omitempty"`
	Variables map[string]string `json:"variables,omitempty"`
	// Dir is where relative paths start.
	Dir string `json:"dir"`
	// Zone is the submitter's time zone, as engine.LoadZone takes it.
	Zone string `json:"zone"`
	// Time is what the time variables count from.
	Time time.Time `json:"time,omitzero"`
	// Event has the values that came from outside, which are checked and go in only after parsing.
	Event map[string]string `json:"event,omitempty"`
	// Stored says that the job is a stored one.
	Stored bool `json:"stored,omitempty"`
	// Again says that this is a further pass, which does nothing unless there are new rows.
	Again bool `json:"again,omitempty"`
	// Part, if set, is the one table or content entry to run.
	Part   *Part   `json:"part,omitempty"`
	Verify *Verify `json:"verify,omitempty"`
	// Repair makes the run mirror the source, whatever the writer's keys ask for, and then verify.
	Repair bool `json:"repair,omitempty"`
	// Apply is set for the child run that applies a log's changes.
	Apply *Apply `json:"apply,omitempty"`
	// Load is set for a child run that loads one of a stream's tables.
	Load *Load `json:"load,omitempty"`
	// Draft lets samples stand in for what only an event will give. Such a job can be checked, but not run.
	Draft bool `json:"-"`
}

// File is the name and text of a job file.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// ReadFile reads a job file in UTF-8, or in UTF-16 with a byte order mark.
func ReadFile(name string, r io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(asUTF8(r), maxFileBytes+1))
	if err != nil {
		return File{}, fmt.Errorf("read %s: %w", name, err)
	}
	if len(data) > maxFileBytes {
		return File{}, tooLarge(name)
	}
	line := 0
	for text := range strings.Lines(string(data)) {
		if line++; !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return File{}, &Problem{File: name, Line: line, Message: "this line is not UTF-8 (GBK, perhaps): save the job file as UTF-8"}
		}
	}
	return File{Name: name, Text: string(data)}, nil
}

func asUTF8(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

func tooLarge(name string) error {
	return fmt.Errorf("%s is larger than %d MiB, the limit for a job file: shorten table lists with ranges such as t_[0-99]",
		name, maxFileBytes>>20)
}

var (
	variable       = regexp.MustCompile(`\$\{([\w.]+)\}|\$(\w+)`)
	bracedVariable = regexp.MustCompile(`\$\{[\w.]+\}`)
)

// parse fills in the variables, in one pass over the raw text, and parses it.
// A name without a value stays as it is written.
func (f File) parse(variables map[string]string) (*node, error) {
	size := len(f.Text)
	text := variable.ReplaceAllStringFunc(f.Text, func(written string) string {
		value := variables[nameOf(written)]
		if strings.TrimSpace(value) == "" || size > maxFileBytes {
			return written
		}
		size += len(value) - len(written)
		return value
	})
	if size > maxFileBytes {
		return nil, tooLarge(f.Name)
	}
	return parse(f.Name, text)
}

func noValue(written string) string {
	return fmt.Sprintf(`%s has no value: give it with -p "-D%s=...", or declare it under "variables" for an event to fill`, written, nameOf(written))
}
