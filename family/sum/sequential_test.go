package sum

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/testkit"
)

// budgets are the products that a part is tried with.
var budgets = []int{2, 4, 8, 12, 16, 22, 28, 34, 40, 50, 60, 80, 110}

// leftBy learns a family by its default method from at most so many products,
// none of them for checks. It returns what the model leaves of a, and the products.
func leftBy(t testing.TB, a dense.Mat, spelling string, budget int, opt family.Options) (dense.Mat, int) {
	opt.Queries, opt.Check = budget, family.NoCheck
	res, _ := learn(t, a, spelling, opt)
	rest := a.Clone()
	rest.AddScaled(-1, testkit.Entries(t, res.Model))
	return rest, res.Report.Queries.Total
}

// sequentialCost returns the fewest products, up to limit, with which learning one
// family and then the other from the remainder comes within goal of a, or +Inf.
// It knows the true error, and so picks the best split and stops at once.
func sequentialCost(t testing.TB, p problem, first, second string, goal float64, limit int, seed uint64) float64 {
	least := math.Inf(1)
	for _, budget := range budgets {
		if float64(budget) >= min(least, float64(limit)) {
			break
		}
		rest, spent := leftBy(t, p.a, first, budget, family.Options{Symmetric: p.symmetric, Seed: 2 * seed})
		// The error falls with the budget, so start from the largest that could win.
		for _, more := range slices.Backward(budgets) {
			if total := spent + more; total > limit || float64(total) >= least {
				continue
			}
			left, products := leftBy(t, rest, second, more, family.Options{Symmetric: p.symmetric, Seed: 2*seed + 1})
			if left.Norm() > goal {
				break
			}
			least = float64(spent + products)
		}
	}
	return least
}

// jointCost returns the least budget with which the sum comes within goal of a.
func jointCost(t testing.TB, p problem, goal float64, seed uint64) float64 {
	for budget := 6; budget <= 120; budget += 2 {
		if left, products := leftBy(t, p.a, "diagonal+lowrank:10", budget, family.Options{Symmetric: p.symmetric, Seed: seed}); left.Norm() <= goal {
			return float64(products)
		}
	}
	return math.Inf(1)
}

// BenchmarkAgainstOnePartAtATime reports the median products that come within 1.1
// of the dense fit. "default" is a run that must decide for itself when to stop;
// the others are told the least budget that is enough. Checks are not counted,
// and +Inf means that 220 products are too few.
func BenchmarkAgainstOnePartAtATime(b *testing.B) {
	const n, seeds, limit = 300, 3, 220
	for _, p := range problems(n) {
		b.Run(fmt.Sprintf("%s/symmetric=%v", p.name, p.symmetric), func(b *testing.B) {
			_, best := learn(b, p.a, "diagonal+lowrank:10", family.Options{Method: family.ReadMethod, Symmetric: p.symmetric})
			costs := map[string][]float64{}
			for b.Loop() {
				for seed := range uint64(seeds) {
					res, _ := learn(b, p.a, "diagonal+lowrank:10", family.Options{Symmetric: p.symmetric, Seed: seed, Check: family.NoCheck})
					for name, cost := range map[string]float64{
						"default":        float64(res.Report.Queries.Total),
						"joint":          jointCost(b, p, 1.1*best, seed),
						"diagonal-first": sequentialCost(b, p, "diagonal", "lowrank:10", 1.1*best, limit, seed),
						"lowrank-first":  sequentialCost(b, p, "lowrank:10", "diagonal", 1.1*best, limit, seed),
					} {
						costs[name] = append(costs[name], cost)
					}
				}
			}
			for name, values := range costs {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], name)
			}
		})
	}
}
