package lowrank

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// roundoff is the spacing of floats near 1.
const roundoff = 0x1p-52

// inverse solves with B + shift·I, where B = U·S·Vᵀ. For any c,
//
//	z = (b − U·c)/shift,  (shift·I + S·VᵀU)·y = c − S·Vᵀz,  x = U·y + z
//
// gives the solution. Woodbury's formula has c = 0, and the two terms of its x
// cancel. With c = Uᵀb they are orthogonal, so that the solve is backward stable
// however small the shift.
type inverse struct {
	model       *Model // in units, as is the shift
	shift, unit float64
	head, headT *dense.LU // of the small systems for B and Bᵀ; at full rank, of the whole
	definite    bool
}

// Factor implements [linop.Factorer], in O(n·k²) time.
func (m *Model) Factor(ctx context.Context, shift float64) (linop.Factorization, error) {
	n, k := m.u.Rows, m.Rank()
	switch {
	case n != m.v.Rows:
		return nil, fmt.Errorf("solving needs a square model, not a %d×%d one", n, m.v.Rows)
	case math.IsNaN(shift) || math.IsInf(shift, 0):
		return nil, fmt.Errorf("the shift must be finite, not %v", shift)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	unit := math.Abs(shift)
	for _, s := range m.s {
		unit = max(unit, math.Abs(s))
	}
	if k < n && math.Abs(shift) <= roundoff*unit {
		return nil, fmt.Errorf("%w: the model has rank %d and size %d; add a shift, of more than %.1g in magnitude", linop.ErrSingular, k, n, roundoff*unit)
	}
	unit = cmp.Or(unit, 1)
	f := &inverse{model: m.scaled(1 / unit), shift: shift / unit, unit: unit}
	head, headT, congruent := f.heads()
	if values := dense.SingularValues(head); k > 0 && values[k-1] <= 4*roundoff {
		return nil, fmt.Errorf("%w: with a shift of %g the model has an eigenvalue of zero; choose another shift", linop.ErrSingular, shift)
	}
	f.head, f.headT = dense.FactorLU(head), dense.FactorLU(headT)
	f.definite = m.symmetric && (k == n || shift > 0) && dense.CholeskyInPlace(congruent)
	return f, nil
}

// heads returns the matrices of the two small systems, and for a symmetric model
// a symmetric one whose eigenvalues have the signs of theirs.
func (f *inverse) heads() (head, headT, congruent dense.Mat) {
	m, identity := f.model, dense.Eye(f.model.Rank())
	if f.whole() {
		head = identity.Clone()
		m.Gemm(false, 1, identity, f.shift, head)
		return head, head.T(), head.Clone()
	}
	overlap := dense.TMul(m.v, m.u)
	head, headT = overlap.Clone(), overlap.T()
	for _, h := range []dense.Mat{head, headT} {
		h.ScaleRows(m.s)
		h.AddScaled(f.shift, identity)
	}
	return head, headT, dense.Mul(overlap, head)
}

// whole reports whether the model has full rank.
func (f *inverse) whole() bool { return f.model.Rank() == f.model.u.Rows }

func (f *inverse) Dims() (rows, cols int) { return f.model.Dims() }

func (f *inverse) Traits() linop.Traits { return f.model.Traits() }

func (f *inverse) Mul(ctx context.Context, dst, b *mat.Dense) error {
	return f.solve(ctx, dst, b, false)
}

func (f *inverse) MulT(ctx context.Context, dst, b *mat.Dense) error {
	return f.solve(ctx, dst, b, true)
}

func (f *inverse) solve(ctx context.Context, dst, b *mat.Dense, transpose bool) error {
	if err := cmp.Or(linop.CheckShapes(dst, f, b, transpose), ctx.Err()); err != nil {
		return err
	}
	m, head, x := f.model, f.head, dense.Of(dst)
	if transpose {
		m, head = m.transposed(), f.headT
	}
	if x.CopyFrom(dense.Of(b)); f.whole() {
		head.Solve(x, false)
		x.Scale(1 / f.unit)
		return nil
	}
	y := dense.TMul(m.u, x)
	dense.Gemm(false, false, -1/f.shift, m.u, y, 1/f.shift, x)
	coupling := dense.TMul(m.v, x)
	coupling.ScaleRows(m.s)
	y.AddScaled(-1, coupling)
	head.Solve(y, false)
	dense.Gemm(false, false, 1/f.unit, m.u, y, 1/f.unit, x)
	return nil
}

func (f *inverse) LogDet() (logAbs, sign float64, err error) {
	logAbs, sign = f.head.LogDet()
	n, _ := f.Dims()
	if rest := n - f.model.Rank(); rest > 0 {
		logAbs += float64(rest) * math.Log(math.Abs(f.shift))
		if f.shift < 0 && rest%2 == 1 {
			sign = -sign
		}
	}
	return logAbs + float64(n)*math.Log(f.unit), sign, nil
}

func (f *inverse) Definite() bool { return f.definite }
