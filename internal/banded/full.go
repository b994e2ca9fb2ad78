package banded

import (
	"sync/atomic"

	"github.com/matprobe/matprobe/internal/parallel"
)

// Full is a square pattern that has every place from Lower left of the diagonal
// to Upper right of it, and no other. Its values can be walked without indices.
type Full struct{ N, Lower, Upper int }

// FindFull reports whether a square pattern, as [NewPlan] takes it, is a full
// band with at least one row that neither corner cuts short.
func FindFull(rowStart []int, col []int32) (Full, bool) {
	n := len(rowStart) - 1
	if n < 1 || rowStart[1] == 0 || rowStart[n] == rowStart[n-1] {
		return Full{}, false
	}
	b := Full{n, rowStart[n] - rowStart[n-1] - 1, rowStart[1] - 1}
	if b.Width() > n || rowStart[n] != n*b.Width()-(b.Lower*(b.Lower+1)+b.Upper*(b.Upper+1))/2 {
		return Full{}, false
	}
	// With that many entries, it is enough that none lies outside.
	var outside atomic.Bool
	parallel.Range(n, 1<<15, func(lo, hi int) {
		from := rowStart[lo]
		for k, to := range rowStart[lo+1 : hi+1] {
			if i := lo + k; from == to || int(col[from]) < i-b.Lower || int(col[to-1]) > i+b.Upper {
				outside.Store(true)
				return
			}
			from = to
		}
	})
	return b, !outside.Load()
}

// Width returns the length of a whole row.
func (b Full) Width() int { return b.Lower + 1 + b.Upper }

// Whole reports whether neither corner cuts short any of the rows lo to hi−1.
func (b Full) Whole(lo, hi int) bool { return b.Lower <= lo && hi <= b.N-b.Upper }

// Start returns where the values of the whole row i start.
func (b Full) Start(i int) int { return i*b.Width() - b.Lower*(b.Lower+1)/2 }
