package hss_test

import (
	"context"
	"sync"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/butterfly"
	"github.com/matprobe/matprobe/family/hodlr"
	"github.com/matprobe/matprobe/family/hss"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// The hierarchical families draw on one pool of scratch memory, which no model and
// no answer may keep.
func TestModelsShareNoScratch(t *testing.T) {
	const n = 150
	ctx, a, x := context.Background(), entries(t, "cauchy", n), random.New(0, "x").Gaussian(n, 3)
	var ops []linop.Operator
	var want []dense.Mat
	keep := func(op linop.Operator) {
		ops, want = append(ops, op), append(want, dense.Mul(testkit.Entries(t, op), x))
	}
	for _, f := range []family.Family{hss.Family{}, hodlr.Family{}, butterfly.Family{}} {
		model := testkit.Learn(t, testkit.NewBox(a), f, family.Options{Tol: 1e-2}).Model
		keep(model)
		if _, ok := model.(linop.Factorer); ok {
			keep(factor(t, model, 1))
		}
	}
	var wg sync.WaitGroup
	for k := range 8 * len(ops) {
		wg.Go(func() {
			i, got := k%len(ops), dense.New(n, x.Cols)
			err := ops[i].Mul(ctx, got.Dense(), x.Dense())
			if gap := testkit.Distance(got, want[i]); err != nil || !(gap <= 1e-12*want[i].Norm()) {
				t.Errorf("%T is off by %g, %v", ops[i], gap, err)
			}
		})
	}
	wg.Wait()
}
