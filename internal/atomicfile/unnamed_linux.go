package atomicfile

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// createUnnamed returns a file that link can name, or nil: NFS, for one, has none.
func createUnnamed(folder string, mode fs.FileMode) *os.File {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		return nil
	}
	f, _ := os.OpenFile(folder, os.O_WRONLY|unix.O_TMPFILE, mode)
	return f
}

func link(f *os.File, path string) error {
	return unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", f.Fd()), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}
