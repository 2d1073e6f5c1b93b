package testserver

import "os/exec"

// Chromium finds the browser.
func Chromium() (string, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return "", &missingError{"Chromium", "run `make servers`"}
	}
	return path, nil
}
