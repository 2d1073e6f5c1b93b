package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
)

// missingError says that a server is not installed, and how to get it.
type missingError struct{ server, mend string }

func (e *missingError) Error() string { return e.server + " is not installed: " + e.mend }

func missing(name string) error { return &missingError{name, "run `make servers`"} }

// toolCache is where scripts/ installs programs.
func toolCache() string {
	if cache := os.Getenv("XDG_CACHE_HOME"); cache != "" {
		return filepath.Join(cache, "dray")
	}
	return filepath.Join(os.Getenv("HOME"), ".cache", "dray")
}

// Installed returns a folder that scripts/install-servers has filled.
func Installed(name string) (string, error) {
	dir := filepath.Join(toolCache(), name)
	if _, err := os.Stat(filepath.Join(dir, ".complete")); err != nil {
		return "", missing(name)
	}
	return dir, nil
}

// Program finds a system program.
func Program(name string) (string, error) {
	if path := findProgram(name, "/usr/sbin"); path != "" {
		return path, nil
	}
	return "", missing(name)
}

// Chromium finds the browser.
func Chromium() (string, error) { return Program("chromium") }

// findProgram looks in dirs, then on the PATH. It returns "" if there is none.
func findProgram(name string, dirs ...string) string {
	for _, dir := range append(dirs, "") {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}
