package covariance

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/family/sum"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// factors is the correlation √Ψ·(I + U·diag(gains)·Uᵀ)·√Ψ, where U is
// orthonormal and Ψ = diag(unique).
type factors struct {
	unique []float64
	u      dense.Mat
	gains  []float64
}

// fitFactors is factor analysis by greatest likelihood. The inverse of a
// diagonal plus rank k is another, so it serves for the precision too.
func fitFactors(ctx context.Context, data *standardized, rank int, opt Options) (family.Fitted, error) {
	n := data.z.Rows
	if rank = min(rank, n-1); rank >= data.freedom() {
		return family.Fitted{}, fmt.Errorf("%w: rank %d takes at least %d samples (rows), not %d", ErrDegenerate, rank, rank+2, data.z.Cols)
	}
	f, err := analyse(ctx, data.z, rank, opt.Seed)
	if err != nil {
		return family.Fitted{}, err
	}
	g, err := newGraph(pattern.Diagonal{}, n)
	if err != nil {
		return family.Fitted{}, err
	}
	roots, core := data.units(opt.Precision), dense.New(rank, rank)
	power := 0.5
	if opt.Precision {
		power = -0.5
	}
	for i, psi := range f.unique {
		roots[i] *= math.Pow(psi, power)
		g.val[i] = roots[i] * roots[i]
	}
	for k, gain := range f.gains {
		core.Set(k, k, math.Pow(1+gain, 2*power)-1)
	}
	f.u.ScaleRows(roots)
	return family.Fitted{Model: sum.NewModel(g.model(), lowrank.FromSymmetric(f.u, core)), Method: "factors"}, nil
}

// analyse alternates the two conditions of greatest likelihood: U and 1+gains
// are the leading eigenpairs of the correlation whitened by Ψ, and Ψ is what
// they leave on the diagonal. Each round takes one step of subspace iteration.
//
// The eigenpairs are those of z projected on a subspace of the samples. However
// poor that is, the factors then never explain more than a variable's variance.
func analyse(ctx context.Context, z dense.Mat, rank int, seed uint64) (factors, error) {
	const (
		rounds, oversampling = 200, 5
		leastUnique          = 1e-6
	)
	// A relative change of Ψ below this is lost in the error of a sample variance.
	settled := 0.05 * math.Sqrt(2/float64(z.Cols))
	n := z.Rows
	f := factors{unique: slices.Repeat([]float64{1}, n), u: dense.New(n, rank), gains: make([]float64, rank)}
	y := random.New(seed, "factors").Gaussian(n, min(rank+oversampling, n, z.Cols))
	whiten, unique := make([]float64, n), make([]float64, n)
	for round := range rounds {
		if err := ctx.Err(); err != nil {
			return f, err
		}
		for i, psi := range f.unique {
			whiten[i] = 1 / math.Sqrt(psi)
		}
		y.ScaleRows(whiten)
		v, _ := dense.QR(dense.TMul(z, y))
		dense.Gemm(false, false, 1, z, v, 0, y)
		y.ScaleRows(whiten)
		u, values, _ := dense.SVD(y)
		f.u.CopyFrom(u.ColRange(0, rank))
		y = u
		for k := range f.gains {
			f.gains[k] = max(0, values[k]*values[k]-1)
		}

		change := 0.0
		for i, psi := range f.unique {
			shared := 0.0
			for k, u := range f.u.Row(i) {
				shared += psi * f.gains[k] * u * u
			}
			unique[i] = max(1-shared, leastUnique)
			change = max(change, math.Abs(unique[i]/psi-1))
		}
		if change < settled && round >= 3 || round == rounds-1 {
			break
		}
		f.unique, unique = unique, f.unique
	}
	return f, nil
}
