package service

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dray-sync/dray/engine/job"
)

const (
	// headerMark starts the comments at the top of an exported file, which hold what was stored beside its text.
	headerMark = "//dray "
	// ZoneVariable gives a submission its time zone, as it does in Java.
	ZoneVariable = "user.timezone"
)

// isExported reports whether a job has a header, or lacks a secret. A placeholder in a comment does no harm.
func (s *Service) isExported(text job.Submission) bool {
	if strings.Contains(text.Job.Text, job.Concealed) {
		if _, err := s.Loader.Reveal(text, nil); err != nil {
			return true
		}
	}
	return strings.HasPrefix(text.Job.Text, headerMark)
}

// jobFile is a job as a folder has it. What its header leaves out is empty.
type jobFile struct {
	job.Submission
	// path is within the folder.
	path        string
	headerLines int
	// givenName is for a job whose text has none.
	givenName, group string
	enabled          *bool
	// name is the job's, and problem why the file cannot be read.
	name    string
	problem error
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// inLines gives a submission the line ends that it has after any checkout, and drops what no file keeps.
func inLines(s job.Submission) job.Submission {
	plain := job.Submission{Job: s.Job, Dir: s.Dir, Zone: s.Zone, Variables: map[string]string{}}
	maps.Copy(plain.Variables, s.Variables)
	plain.Job.Text = withLF(s.Job.Text)
	if s.Defaults != nil {
		plain.Defaults = &job.File{Name: s.Defaults.Name, Text: strings.TrimSuffix(withLF(s.Defaults.Text), "\n")}
	}
	return plain
}

// render writes a job as its file, without its secrets.
func (s *Service) render(name, group string, text job.Submission, disabled, disabledByText bool) (string, error) {
	id := s.Loader.Identify(text)
	text, err := s.Loader.Conceal(inLines(text))
	if err != nil {
		return "", err
	}
	var file strings.Builder
	line := func(key, value string) { fmt.Fprintf(&file, "%s%s %q\n", headerMark, key, value) }
	if id.Name == "" {
		line("name", name)
	}
	if id.Group != group {
		line("group", group)
	}
	line("zone", text.Zone)
	line("folder", text.Dir)
	if disabled != disabledByText {
		fmt.Fprintf(&file, "%senabled %t\n", headerMark, !disabled)
	}
	for _, name := range slices.Sorted(maps.Keys(text.Variables)) {
		line("param", name+"="+text.Variables[name])
	}
	if text.Defaults != nil {
		line("defaults", text.Defaults.Name)
		for part := range strings.SplitSeq(text.Defaults.Text, "\n") {
			fmt.Fprintf(&file, "%s|%s\n", headerMark, part)
		}
	}
	return file.String() + text.Job.Text, nil
}

func (s *Service) renderStored(stored *StoredJob) (string, error) {
	return s.render(stored.Name, stored.Group, stored.text, stored.Disabled, stored.Rules.Disabled)
}

// readHeader takes the header off the file's text.
func (f *jobFile) readHeader() error {
	var rest strings.Builder
	var defaults []string
	number, atTop := 0, true
	for line := range strings.Lines(f.Job.Text) {
		number++
		entry, isHeader := strings.CutPrefix(strings.TrimSuffix(line, "\n"), headerMark)
		atTop = atTop && (strings.HasPrefix(line, "//") || strings.TrimSpace(line) == "")
		if !isHeader || !atTop {
			rest.WriteString(line)
			continue
		}
		f.headerLines++
		if part, found := strings.CutPrefix(entry, "|"); found {
			defaults = append(defaults, part)
		} else if err := f.readEntry(entry); err != nil {
			return &job.Problem{File: f.Job.Name, Line: number, Message: err.Error()}
		}
	}
	if defaults != nil {
		f.Defaults = cmp.Or(f.Defaults, &job.File{Name: "defaults"})
		f.Defaults.Text = strings.Join(defaults, "\n")
	}
	f.Job.Text = rest.String()
	return nil
}

// readEntry never quotes the line, which may hold a secret.
func (f *jobFile) readEntry(entry string) error {
	key, written, _ := strings.Cut(strings.TrimSpace(entry), " ")
	written = strings.TrimSpace(written)
	if key == "enabled" {
		if written != "true" && written != "false" {
			return errors.New("//dray enabled is true or false")
		}
		f.enabled = new(written == "true")
		return nil
	}
	value, err := strconv.Unquote(written)
	if err != nil {
		return errors.New(`a //dray line is a key and a text in double quotes, as in //dray zone "UTC"`)
	}
	switch key {
	case "name":
		f.givenName = value
	case "group":
		f.group = value
		return job.CheckGroup(value)
	case "zone":
		f.Zone = value
	case "folder":
		f.Dir = value
	case "defaults":
		f.Defaults = &job.File{Name: value}
	case "param":
		name, text, found := strings.Cut(value, "=")
		if !found {
			return errors.New(`a value is written as //dray param "name=value"`)
		}
		f.Variables[name] = text
	default:
		return errors.New("the keys of //dray lines are name, group, zone, folder, enabled, param and defaults")
	}
	return nil
}

// readFolder reads the job files at and below a folder, but for hidden ones. It also names the JSON that is no job.
func (s *Service) readFolder(dir string) (files []*jobFile, others []string, _ error) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		isHidden := name != "." && strings.HasPrefix(path.Base(name), ".")
		switch extension := strings.ToLower(path.Ext(name)); {
		case err != nil:
			return fmt.Errorf("read the folder %s: %w", dir, err)
		case isHidden && entry.IsDir():
			return fs.SkipDir
		case isHidden || entry.IsDir() || extension != ".json" && extension != ".jsonc":
			return nil
		}
		f := &jobFile{path: name}
		f.problem = f.read(filepath.Join(dir, name))
		id := s.Loader.Identify(f.Submission)
		isList := strings.HasPrefix(strings.TrimSpace(f.Job.Text), "[") && json.Valid([]byte(f.Job.Text))
		if f.headerLines == 0 && (id.Foreign || isList) {
			others = append(others, name)
			return nil
		}
		f.name = cmp.Or(id.Name, f.givenName, id.NameOr(name))
		files = append(files, f)
		return nil
	})
	return files, others, err
}

func (f *jobFile) read(location string) error {
	file, err := os.Open(location)
	if err != nil {
		return err
	}
	defer file.Close()
	f.Job, err = job.ReadFile(location, file)
	if err != nil {
		return err
	}
	f.Job.Text, f.Variables = withLF(f.Job.Text), map[string]string{}
	return f.readHeader()
}

// byName refuses two files for one job.
func byName(files []*jobFile) (named map[string]*jobFile, problems error) {
	named = map[string]*jobFile{}
	for _, f := range files {
		if other := named[f.name]; other != nil {
			problems = errors.Join(problems, fmt.Errorf("%s and %s are both the job %q: remove or rename one",
				other.path, f.path, f.name))
		}
		named[f.name] = f
	}
	return named, Refuse(BadJob, problems)
}
