package pattern

import (
	"testing"

	"github.com/matprobe/matprobe/internal/random"
)

func TestPickedRunningSumsMatchTheWhole(t *testing.T) {
	for _, n := range []int{1, 2, markEvery, 2*markEvery + 5} {
		e := newExtended(random.New(0, "inputs").Gaussian(n, 3))
		all := make([]int32, 3*n)
		for j := range all {
			all[j] = int32(j)
		}
		gap := e.rows(all)
		if gap.AddScaled(-1, e.whole()); gap.Norm() > 1e-12 {
			t.Errorf("n = %d: they differ by %g", n, gap.Norm())
		}
	}
}
