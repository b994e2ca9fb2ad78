package multiscale_test

import (
	"context"
	"fmt"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/multiscale"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// The Green's function of a string is a member, and two dozen pairs recover it.
func ExampleSearch() {
	const n = 500
	a := testkit.Fill(n, n, func(i, j int) float64 { return float64((min(i, j) + 1) * (n - max(i, j))) })
	stream := random.New(0, "probes")
	x, g := stream.Gaussian(n, 24), stream.Gaussian(n, 4)
	search := multiscale.NewSearch(n, dense.Real, multiscale.Hermitian, dense.Mat{}, stream.Rand())
	err := search.Fit(context.Background(), contract.Pairs{X: x, AX: dense.Mul(a, x)}, sketch.Store{X: g, AX: dense.Mul(a, g)}, a.Norm())
	fmt.Println(search.Best.Error.Upper() < 1e-12*a.SumSquares(), err)
	// Output: true <nil>
}
