package sum

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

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
