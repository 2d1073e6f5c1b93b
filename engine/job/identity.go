package job

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"
)

// Identity is what a job's files say of it, whether or not they load.
type Identity struct {
	// Name is empty if the job takes it from its file.
	Name, Group string
	// Foreign says that the file is JSON, but no job.
	Foreign bool
}

// Identify reads a job's name and group.
func (l Loader) Identify(s Submission) Identity {
	id := Identity{}
	for _, f := range []*File{&s.Job, s.Defaults} {
		if f == nil {
			continue
		}
		root, err := f.parse(s.Variables)
		if err != nil {
			continue
		}
		section := inUsualForm(root).member("job")
		id.Foreign = id.Foreign || f == &s.Job && section == nil
		id.Name = cmp.Or(id.Name, cmp.Or(section.member("name"), &node{}).text)
		id.Group = cmp.Or(id.Group, cmp.Or(section.member("setting").member("group"), &node{}).text)
	}
	id.Group = cmp.Or(id.Group, "default")
	return id
}

// NameOr gives the name that the job has in a file of this name.
func (id Identity) NameOr(file string) string { return nameOr(id.Name, file) }

func nameOr(name, file string) string {
	base := path.Base(filepath.ToSlash(file))
	return cmp.Or(name, strings.TrimSuffix(base, path.Ext(base)))
}
