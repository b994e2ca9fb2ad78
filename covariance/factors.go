package covariance

import (
	"context"
	"math"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/lowrank"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/family/sum"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/sparse"
	"github.com/matprobe/matprobe/linop"
)

// factors is the correlation √Ψ·(I + U·diag(gains)·Uᵀ)·√Ψ, where U is
// orthonormal and Ψ = diag(unique).
type factors struct {
	unique []float64
	u      dense.Mat
	gains  []float64
}

// factorEstimator is factor analysis by greatest likelihood. The inverse of a
// diagonal plus rank k is another, so it serves for the precision too.
func factorEstimator(ctx context.Context, data *standardized, rank int, opt Options) (*estimator, error) {
	rank = min(rank, data.z.Rows-1, data.freedom())
	f, err := analyse(ctx, data, rank, opt.Seed)
	return &estimator{
		method: "factors", sound: data.draws >= samplesPerTerm*rank && slices.Min(f.unique) > leastStep,
		fit: func(_ context.Context, shrinkage float64) (family.Model, error) {
			return f.shrunk(shrinkage).model(opt.Precision)
		},
	}, err
}

// shrunk returns (1 − α)·f + α·I.
func (f factors) shrunk(alpha float64) factors {
	if alpha == 0 {
		return f
	}
	g := factors{unique: make([]float64, len(f.unique)), u: f.u.Clone()}
	ratios := make([]float64, len(f.unique))
	for i, psi := range f.unique {
		g.unique[i] = (1-alpha)*psi + alpha
		ratios[i] = math.Sqrt((1 - alpha) * psi / g.unique[i])
	}
	g.u.ScaleRows(ratios)
	g.u.ScaleCols(mapped(f.gains, math.Sqrt))
	g.u, g.gains = dense.LeftSingular(g.u)
	g.gains = mapped(g.gains, func(s float64) float64 { return s * s })
	return g
}

// model returns the correlation, or its inverse.
func (f factors) model(precision bool) (family.Model, error) {
	power := 1.0
	if precision {
		power = -1
	}
	n, diagonal := len(f.unique), mapped(f.unique, func(psi float64) float64 { return math.Pow(psi, power) })
	u := f.u.Clone()
	u.ScaleRows(mapped(diagonal, math.Sqrt))
	// The factors add to the correlation, and take from its inverse.
	u.ScaleCols(mapped(f.gains, func(gain float64) float64 { return math.Sqrt(math.Abs(math.Pow(1+gain, power) - 1)) }))
	u, s := dense.LeftSingular(u)
	low := lowrank.NewEigen(u, mapped(s, func(v float64) float64 { return power * v * v }))
	first, err := sparse.Diagonal(n, n, diagonal)
	return sum.NewModel(pattern.NewModel((*linop.Sparse)(first), true), low), err
}

// analyse alternates the two conditions of greatest likelihood: U and 1+gains
// are the leading eigenpairs of the correlation whitened by Ψ, and Ψ is what
// they leave on the diagonal. Each round takes one step of subspace iteration.
//
// The eigenpairs are those of z projected on a subspace of the samples. However
// poor that is, the factors then never explain more than a variable's variance.
func analyse(ctx context.Context, data *standardized, rank int, seed uint64) (factors, error) {
	const (
		rounds, oversampling = 200, 5
		leastUnique          = 1e-6
	)
	// A relative change of Ψ below this is lost in the error of a sample variance.
	settled := 0.05 * math.Sqrt(2/float64(data.draws))
	z, n := data.z, data.z.Rows
	f := factors{unique: slices.Repeat([]float64{1}, n), u: dense.New(n, rank), gains: make([]float64, rank)}
	y := random.New(seed, "factors").Gaussian(n, min(rank+oversampling, n, data.draws))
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
