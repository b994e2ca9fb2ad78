package remote

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/matprobe/matprobe/internal/parallel"
)

// readMemory fills dst from another process, and reports whether the system allowed it.
func readMemory(dst []byte, pid int, address uintptr) bool {
	var failed atomic.Bool
	parallel.Range(len(dst), 2<<20, func(lo, hi int) {
		if failed.Load() {
			return
		}
		part := dst[lo:hi]
		local := unix.Iovec{Base: &part[0]}
		local.SetLen(len(part))
		from := unix.RemoteIovec{Base: address + uintptr(lo), Len: len(part)}
		if n, _ := unix.ProcessVMReadv(pid, []unix.Iovec{local}, []unix.RemoteIovec{from}, 0); n != len(part) {
			failed.Store(true)
		}
	})
	return !failed.Load()
}
