package cli

import (
	"fmt"
	"os"
	"runtime/pprof"
)

// startProfile writes a profile of the processor to the file that DRAY_CPU_PROFILE names, if it names one.
func startProfile() (stop func(), err error) {
	path := os.Getenv("DRAY_CPU_PROFILE")
	if path == "" {
		return func() {}, nil
	}
	file, err := os.Create(path)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		return nil, fmt.Errorf("DRAY_CPU_PROFILE: %w", err)
	}
	return func() {
		pprof.StopCPUProfile()
		_ = file.Close() // A profile that is cut short says so when it is read.
	}, nil
}
