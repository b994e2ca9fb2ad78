package sum

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// solver is a way to solve with M = S + shift·I + U·Σ·Vᵀ.
type solver interface {
	solve(ctx context.Context, x, b dense.Mat, transpose bool) error
	logDet() (logAbs, sign float64)
}

// inverse refines the answers of a solver.
type inverse struct {
	solver
	m           linop.Operator
	refinements int
	definite    func() bool
}

// Factor implements [linop.Factorer]. It uses the Woodbury formula where a trial
// shows that to be accurate. Otherwise, as when the sparse term alone is
// singular, it factorises that term bordered by the low-rank factors.
func (m *Model) Factor(ctx context.Context, shift float64) (linop.Factorization, error) {
	first, err := m.sparse.Factor(ctx, shift)
	if err == nil && m.low.Rank() == 0 {
		return first, nil
	}
	if err != nil && !errors.Is(err, linop.ErrSingular) {
		return nil, err
	}
	f := &inverse{m: linop.Shifted(m, shift)}
	f.definite = sync.OnceValue(func() bool { return m.Traits().Symmetric && m.curvesUpward(shift) })
	if err == nil {
		w, err := newWoodbury(ctx, first, m)
		if err != nil {
			return nil, err
		}
		f.solver = w
		if stable, recovered := f.calibrate(ctx); stable && w.trustworthy() {
			if first.Definite() && m.Traits().Symmetric {
				f.definite = w.staysDefinite
			}
			if recovered {
				return f, nil
			}
			return f.checked(ctx)
		}
	}
	if f.solver, err = newBordered(ctx, m, shift); err != nil {
		return nil, err
	}
	f.refinements = 1
	return f.checked(ctx)
}

// checked returns f unless its solution for a random right-hand side is so large
// that rounding in the product swamps that side.
func (f *inverse) checked(ctx context.Context) (linop.Factorization, error) {
	n, _ := f.Dims()
	b, x, back := random.New(0, "sum/singular").Gaussian(n, 1), dense.New(n, 1), dense.New(n, 1)
	if err := errors.Join(f.Mul(ctx, x.Dense(), b.Dense()), f.m.Mul(ctx, back.Dense(), x.Dense())); err != nil {
		return nil, err
	}
	if back.AddScaled(-1, b); !(back.Norm() <= 0.01*b.Norm()) {
		return nil, fmt.Errorf("%w to working precision; add a shift", linop.ErrSingular)
	}
	return f, nil
}

// calibrate sets the number of refinements from a trial with a known solution. It
// reports whether they bring the backward error down to rounding, and whether they
// recover that solution, as they could not if the matrix were singular.
func (f *inverse) calibrate(ctx context.Context) (stable, recovered bool) {
	const rounding, maxRefinements = 2e-15, 4
	n, _ := f.Dims()
	want, b, x, back := random.New(0, "sum/trial").Gaussian(n, 1), dense.New(n, 1), dense.New(n, 1), dense.New(n, 1)
	if f.m.Mul(ctx, b.Dense(), want.Dense()) != nil {
		return false, false
	}
	for f.refinements = 0; f.refinements <= maxRefinements; f.refinements++ {
		if errors.Join(f.Mul(ctx, x.Dense(), b.Dense()), f.m.Mul(ctx, back.Dense(), x.Dense())) != nil {
			break
		}
		if back.AddScaled(-1, b); back.Norm() <= rounding*b.Norm() {
			x.AddScaled(-1, want)
			return true, x.Norm() <= 1e-9*want.Norm()
		}
	}
	return false, false
}

func (f *inverse) Dims() (rows, cols int) { return f.m.Dims() }

func (f *inverse) Traits() linop.Traits { return linop.TraitsOf(f.m) }

func (f *inverse) Definite() bool { return f.definite() }

func (f *inverse) LogDet() (logAbs, sign float64, err error) {
	logAbs, sign = f.logDet()
	return logAbs, sign, nil
}

func (f *inverse) Mul(ctx context.Context, dst, b *mat.Dense) error {
	return f.refined(ctx, dst, b, false)
}

func (f *inverse) MulT(ctx context.Context, dst, b *mat.Dense) error {
	return f.refined(ctx, dst, b, true)
}

func (f *inverse) refined(ctx context.Context, dst, b *mat.Dense, transpose bool) error {
	if err := linop.CheckShapes(dst, f, b, transpose); err != nil {
		return err
	}
	x := dense.Of(dst)
	if err := f.solve(ctx, x, dense.Of(b), transpose); err != nil || f.refinements == 0 {
		return err
	}
	excess, step := dense.New(x.Rows, x.Cols), dense.New(x.Rows, x.Cols)
	for range f.refinements {
		if err := linop.Apply(ctx, excess.Dense(), f.m, dst, transpose); err != nil {
			return err
		}
		excess.AddScaled(-1, dense.Of(b))
		if err := f.solve(ctx, step, excess, transpose); err != nil {
			return err
		}
		x.AddScaled(-1, step)
	}
	return nil
}

// woodbury solves through F = S + shift·I and the capacitance matrix
// C = J + |Σ|^½·VᵀF⁻¹U·|Σ|^½, where J holds the signs of Σ.
type woodbury struct {
	first       linop.Factorization
	u, v        dense.Mat
	roots       []float64
	negatives   int // of Σ
	capacitance dense.Mat
	lu          *dense.LU
}

func newWoodbury(ctx context.Context, first linop.Factorization, m *Model) (*woodbury, error) {
	const width = 8
	u, s, v := m.low.Factors()
	w := &woodbury{first: first, u: u, v: v, capacitance: dense.New(len(s), len(s))}
	w.roots = mapped(s, func(s float64) float64 { return math.Sqrt(math.Abs(s)) })
	buffer := dense.New(u.Rows, min(width, len(s)))
	for lo := 0; lo < len(s); lo += width {
		hi := min(lo+width, len(s))
		solved := buffer.ColRange(0, hi-lo)
		if err := first.Mul(ctx, solved.Dense(), u.ColRange(lo, hi).Dense()); err != nil {
			return nil, err
		}
		dense.Gemm(true, false, 1, v, solved, 0, w.capacitance.ColRange(lo, hi))
	}
	w.capacitance.ScaleRows(w.roots)
	w.capacitance.ScaleCols(w.roots)
	for j, value := range s {
		w.capacitance.Row(j)[j] += math.Copysign(1, value)
		if math.Signbit(value) {
			w.negatives++
		}
	}
	w.lu = dense.FactorLU(w.capacitance)
	return w, nil
}

// trustworthy reports whether rounding in C leaves its determinant ten digits.
func (w *woodbury) trustworthy() bool {
	scaled := w.capacitance.Clone()
	weights := make([]float64, scaled.Rows)
	for j := range weights {
		weights[j] = 1 / math.Sqrt(1+math.Abs(scaled.At(j, j)))
	}
	scaled.ScaleRows(weights)
	scaled.ScaleCols(weights)
	s := dense.SingularValues(scaled)
	return s[len(s)-1] > 1e-6*max(1, s[0])
}

// staysDefinite reports whether M is definite, given that F is. By the law of
// inertia, C must have as many negative eigenvalues as Σ.
func (w *woodbury) staysDefinite() bool {
	negatives := 0
	for _, v := range dense.SymEigValues(w.capacitance) {
		if v < 0 {
			negatives++
		}
	}
	return negatives == w.negatives
}

func (w *woodbury) solve(ctx context.Context, x, b dense.Mat, transpose bool) error {
	out, in := w.u, w.v
	if transpose {
		out, in = in, out
	}
	if err := linop.Apply(ctx, x.Dense(), w.first, b.Dense(), transpose); err != nil {
		return err
	}
	c := dense.TMul(in, x)
	c.ScaleRows(w.roots)
	w.lu.Solve(c, transpose)
	c.ScaleRows(w.roots)
	rest := b.Clone()
	dense.Gemm(false, false, -1, out, c, 1, rest)
	return linop.Apply(ctx, x.Dense(), w.first, rest.Dense(), transpose)
}

func (w *woodbury) logDet() (logAbs, sign float64) {
	logFirst, signFirst, _ := w.first.LogDet() // a sparse factorisation always has one
	logAbs, sign = w.lu.LogDet()
	return logFirst + logAbs, signFirst * sign * float64(1-2*(w.negatives%2))
}

// bordered solves with [F, U·Σ; −c·Vᵀ, c·I], whose Schur complement is M.
type bordered struct {
	whole linop.Factorization
	rank  int
	c     float64
}

func newBordered(ctx context.Context, m *Model, shift float64) (*bordered, error) {
	u, s, v := m.low.Factors()
	n, k := u.Rows, len(s)
	f := &bordered{rank: k, c: max(dense.Norm2(s), math.SmallestNonzeroFloat64)}
	size := m.sparse.Parameters() + n + (2*n+1)*k
	if size > maxBordered {
		return nil, fmt.Errorf("the sparse term is nearly singular, and solving without it would take %d entries; add a shift: %w", size, errors.ErrUnsupported)
	}
	is, js, values := make([]int, 0, size), make([]int, 0, size), make([]float64, 0, size)
	put := func(i, j int, value float64) { is, js, values = append(is, i), append(js, j), append(values, value) }
	for e := range m.sparse.Sparse().Entries() {
		put(e.Row, e.Col, e.Value)
	}
	for i := range n {
		put(i, i, shift)
		for j := range k {
			put(i, n+j, u.At(i, j)*s[j])
			put(n+j, i, -f.c*v.At(i, j))
		}
	}
	for j := range k {
		put(n+j, n+j, f.c)
	}
	whole, err := linop.NewSparse(n+k, n+k, is, js, values)
	if err != nil {
		return nil, err
	}
	f.whole, err = whole.Factor(ctx, 0)
	return f, err
}

// maxBordered is the most entries of a bordered matrix, some 10 GB with its factors.
const maxBordered = 1 << 27

func (f *bordered) solve(ctx context.Context, x, b dense.Mat, transpose bool) error {
	solved := dense.New(x.Rows+f.rank, x.Cols)
	err := linop.Apply(ctx, solved.Dense(), f.whole, dense.VStack(b, dense.New(f.rank, b.Cols)).Dense(), transpose)
	x.CopyFrom(solved.RowRange(0, x.Rows))
	return err
}

func (f *bordered) logDet() (logAbs, sign float64) {
	logAbs, sign, _ = f.whole.LogDet() // a sparse factorisation always has one
	return logAbs - float64(f.rank)*math.Log(f.c), sign
}

// curvesUpward reports whether the symmetric matrix M is positive definite.
// While conjugate gradients meet only positive curvature, they cannot shrink the
// part of a random vector that lies along a negative eigenvalue, so it is
// enough that they converge.
func (m *Model) curvesUpward(shift float64) bool {
	u, s, _ := m.low.Factors()
	scales := make([]float64, u.Rows)
	for e := range m.sparse.Sparse().Entries() {
		if e.Row == e.Col {
			scales[e.Row] = e.Value
		}
	}
	for i := range scales {
		diagonal := scales[i] + shift
		for j, v := range u.Row(i) {
			diagonal += s[j] * v * v
		}
		if !(diagonal > 0) {
			return false
		}
		scales[i] = 1 / math.Sqrt(diagonal)
	}
	shifted := linop.Shifted(m, shift)
	unit := linop.Func{Rows: u.Rows, Symmetric: true, Apply: func(ctx context.Context, dst, x *mat.Dense) error {
		scaled := dense.Of(x).Clone()
		scaled.ScaleRows(scales)
		err := shifted.Mul(ctx, dst, scaled.Dense())
		dense.Of(dst).ScaleRows(scales)
		return err
	}}
	b := random.New(0, "sum/definite").Gaussian(u.Rows, 2)
	_, err := linop.CG(context.Background(), dense.New(b.Rows, b.Cols).Dense(), unit, b.Dense(), linop.CGOptions{Tol: 1e-3 / math.Sqrt(float64(b.Rows))})
	return err == nil
}
