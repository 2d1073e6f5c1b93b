package copyjob

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/dray-sync/dray/internal/lazy"
)

// eachTable stands in a job for the name of each of many tables.
const eachTable = "${table}"

var (
	// lastName captures the last part of a table's name, which may be in quotes.
	lastName  = lazy.Regexp("(?:\"([^\"]+)\"|`([^`]+)`|\\[([^\\]]+)\\]|([^.]*))$")
	notInName = lazy.Regexp(`[^\pL\pN_]+`)
)

func (r Request) hasManyTables() bool {
	return len(r.Tables) > 1 || len(r.Tables) == 1 && strings.ContainsAny(r.Tables[0], "*?")
}

// tableList is the reader's key for many tables.
func (r Request) tableList() (list object, _ error) {
	var patterns []string
	schema := ""
	for i, table := range r.Tables {
		own, pattern, qualified := strings.Cut(strings.TrimSpace(table), ".")
		if !qualified {
			own, pattern = "", own
		}
		switch {
		case strings.ContainsAny(own, "*?"):
			return nil, errors.New("--table takes no wildcard in a schema's name: copy one schema at a time")
		case i > 0 && own != schema:
			return nil, errors.New("--table names tables of several schemas: copy one schema at a time")
		}
		schema = own
		patterns = append(patterns, pattern)
	}
	list.setText("schema", schema)
	list.setList("include", patterns...)
	return list, nil
}

// sourceName is what the source calls its rows, or "" if it has no one name.
func (r Request) sourceName(source side) string {
	switch {
	case r.hasManyTables():
		return eachTable
	case r.Tables != nil:
		return strings.Join(lastName().FindStringSubmatch(strings.TrimSpace(r.Tables[0]))[1:], "")
	case !source.isFile() || source.isPipe:
		return ""
	}
	name := strings.TrimSuffix(path.Base(source.location.path), source.format.extension)
	if strings.ContainsAny(name, "*?") {
		return ""
	}
	return strings.Trim(name, ".")
}

// plainName makes of any text a name that needs no care in SQL or in a shell.
func plainName(text string) string {
	return strings.ToLower(strings.Trim(notInName().ReplaceAllString(text, "_"), "_"))
}

// targetTable is in the login's own schema unless --to-table names another.
func (r Request) targetTable(source side) (string, error) {
	name := r.sourceName(source)
	if source.isFile() {
		name = plainName(name)
	}
	switch {
	case r.ToTable != "":
		return fillName(r.ToTable, name, "--to-table")
	case name == "":
		return "", errors.New("name the target's table with --to-table")
	}
	return name, nil
}

// isOwnTable reports whether a target's name is that of the source's table.
func (r Request) isOwnTable(target string) bool {
	if r.Tables == nil {
		return false
	}
	isSame := strings.EqualFold(target, strings.Replace(r.Tables[0], "*", eachTable, 1))
	return isSame || target == eachTable && !strings.Contains(r.Tables[0], ".")
}

// targetFile gives a folder one file for each table, as cp does.
func (r Request) targetFile(source, target side) (folder, file string, err error) {
	folder, file = path.Split(target.location.path)
	if target.location.isFolder() {
		file = "*." + target.format.name
	}
	file, err = fillName(file, r.sourceName(source), "TARGET")
	return path.Clean(folder), file, err
}

// fillName puts the source's name in place of a *.
func fillName(pattern, name, flag string) (string, error) {
	hasStar := strings.Contains(pattern, "*")
	switch {
	case hasStar && name == "":
		return "", fmt.Errorf("the source has no one name to give to the target: name it in full in %s", flag)
	case name == eachTable && !hasStar && !strings.Contains(pattern, eachTable):
		return "", fmt.Errorf("--table selects many tables, and each needs a name of its own: "+
			"put a * in %s, which stands for it", flag)
	}
	return strings.ReplaceAll(pattern, "*", name), nil
}
