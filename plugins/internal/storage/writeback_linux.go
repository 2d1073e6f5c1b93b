package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the disk begin on a range now, so that the final Sync waits less.
func startWriteback(file *os.File, from, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), from, length, unix.SYNC_FILE_RANGE_WRITE) // Sync reports what fails.
}

// uncache frees the pages before end that have reached the disk.
func uncache(file *os.File, end int64) {
	_ = unix.Fadvise(int(file.Fd()), 0, end, unix.FADV_DONTNEED) // It is only advice.
}
