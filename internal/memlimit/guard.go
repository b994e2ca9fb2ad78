package memlimit

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
)

// lastWords is nil unless a command has called Guard. Only then does this file touch the
// collector, which in a library belongs to the program.
var lastWords func(error)

// Guard makes [Claim] call exit where the runtime would crash for want of the
// addresses that ulimit allows. It is for a main function: Go cannot recover
// from that crash, and estimates made beforehand do not foresee every array.
func Guard(exit func(error)) { lastWords = exit }

// Hold has the collector work harder, under [Guard], before garbage takes the
// process more than so many bytes past what it holds now. GOMEMLIMIT overrides it.
func Hold(bytes int64) {
	if lastWords != nil && os.Getenv("GOMEMLIMIT") == "" {
		var heap runtime.MemStats
		runtime.ReadMemStats(&heap)
		debug.SetMemoryLimit(min(bytes, 1<<62) + int64(heap.Sys-heap.HeapReleased))
	}
}

// Claim comes before the allocation of a large array.
func Claim(bytes int64) {
	const reserve = 1 << 27 // the heap grows in steps of 64 MiB, and small objects need room too
	if lastWords == nil || uint64(bytes)+reserve <= withinUlimit() {
		return
	}
	// The array must then take the place of garbage.
	runtime.GC()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	if uint64(bytes) > heap.HeapIdle {
		lastWords(fmt.Errorf("out of memory: ulimit leaves no room for %s beside the %s in use", Format(bytes), Format(int64(heap.HeapInuse))))
	}
}
