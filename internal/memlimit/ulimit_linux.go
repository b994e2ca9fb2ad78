package memlimit

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// withinUlimit returns the bytes that ulimit -v and -d still allow. The Go
// runtime reserves over a gigabyte of addresses before it holds any data.
func withinUlimit() uint64 {
	left := uint64(math.MaxUint64)
	// Two fields of statm count the pages that these limit.
	for resource, field := range map[int]int{unix.RLIMIT_AS: 0, unix.RLIMIT_DATA: 5} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
			continue
		}
		var pages [6]uint64
		statm, _ := os.ReadFile("/proc/self/statm")
		_, _ = fmt.Sscan(string(statm), &pages[0], &pages[1], &pages[2], &pages[3], &pages[4], &pages[5])
		left = min(left, limit.Cur-min(limit.Cur, pages[field]*uint64(os.Getpagesize())))
	}
	return left
}
