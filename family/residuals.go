package family

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/sketch"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/oracle"
)

// MaxSolveError is the largest solve error that passes for a solution.
const MaxSolveError = 0.1

// ErrInaccurate is wrapped by the error of a solve with a model that is too
// rough for it.
var ErrInaccurate = errors.New("the model is too rough to solve with")

// Residuals are Gaussian probes G that a square model B has not seen, and
// R = (A − B)·G. They tell how wrong a solve is, at any shift, with no new product.
type Residuals struct {
	// Values is an array of shape 2×n×Count: G, and then R/Scale.
	Values []float32 `json:"-"`
	Count  int       `json:"-"`

	Scale      float64 `json:"scale"`
	Transposed int     `json:"transposed"` // how many columns, the last, are of (A − B)ᵀ

	// Bound, if set, is the solve error at Shift, as the run found it with more products.
	Bound float64 `json:"bound,omitempty"`
	Shift float64 `json:"shift,omitempty"`
}

// newResiduals returns nil unless the model is square and there are probes.
func newResiduals(s oracle.Sample, residual dense.Mat) *Residuals {
	n, p := s.G.Rows, s.G.Cols
	if p == 0 || residual.Rows != n {
		return nil
	}
	r := &Residuals{Values: make([]float32, 2*n*p), Count: p, Scale: residual.Norm(), Transposed: s.Transposed}
	divisor := max(r.Scale, math.SmallestNonzeroFloat64)
	parallel.Range(n, 1<<12, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			g, rest := r.Values[i*p:][:p], r.Values[(n+i)*p:][:p]
			for j, v := range s.G.Row(i) {
				g[j], rest[j] = float32(v), float32(residual.Row(i)[j]/divisor)
			}
		}
	})
	return r
}

// sample returns the probes with their answers, as the model b gives them.
func (r *Residuals) sample(ctx context.Context, b Model) (oracle.Sample, error) {
	n, _ := b.Dims()
	both := dense.New(2*n, r.Count)
	for k, v := range r.Values {
		both.Data[k] = float64(v)
	}
	s := oracle.Sample{G: both.RowRange(0, n), AG: both.RowRange(n, 2*n), Transposed: r.Transposed}
	s.AG.Scale(r.Scale)
	answers, _, err := s.Measure(ctx, b, -1)
	s.AG = answers
	return s, err
}

// Inherit makes the residuals of res, which was learned from the model of source,
// refer to the matrix that source stands for.
func (res *Result) Inherit(ctx context.Context, source *Result) error {
	if res.Residuals = nil; source.Residuals == nil {
		return nil
	}
	s, err := source.Residuals.sample(ctx, source.Model)
	if err != nil {
		return err
	}
	s = s.For(res.Model)
	residual, _, err := s.Measure(ctx, res.Model, 1)
	res.Residuals = newResiduals(s, residual)
	return err
}

// RowNorms estimates the norm of each row of A + shift·I, or of its transpose, up to a
// common factor. It uses the model alone if there are no residuals for that side.
func (res *Result) RowNorms(ctx context.Context, shift float64, transpose bool) ([]float64, error) {
	g, answers, err := res.side(ctx, shift, transpose)
	if err == nil && g.Empty() {
		n, _ := res.Model.Dims()
		g, answers = random.New(0, "row norms").Gaussian(n, defaultChecks), dense.New(n, defaultChecks)
		err = linop.Apply(ctx, answers.Dense(), linop.Shifted(res.Model, shift), g.Dense(), transpose)
	}
	return answers.T().ColNorms(), err
}

// Trust is how far the answers from B + shift·I hold for A + shift·I. What the
// model cannot tell is nil.
type Trust struct {
	// SolveError bounds ‖E‖₂ for E = (B + shift·I)⁻¹(A − B), with 95% confidence. No
	// solution is off by more, relative to itself.
	SolveError *float64 `json:"solve_error"`

	// A 95% interval for log|det(A + shift·I)|.
	LogDetLow  *float64 `json:"logdet_low"`
	LogDetHigh *float64 `json:"logdet_high"`
}

// Err returns an error that wraps [ErrInaccurate] if the solve error is known to
// exceed [MaxSolveError].
func (t Trust) Err() error {
	if t.SolveError == nil || *t.SolveError <= MaxSolveError {
		return nil
	}
	return fmt.Errorf("%w: a solution may be off by %.3g times its own size; learn the model with --solve-tol and this --shift, "+
		"or give solve the operator itself, or accept the result with --no-check", ErrInaccurate, *t.SolveError)
}

// SolveError returns the Trust.SolveError of f, a factorisation of the model plus
// shift·I, or of its transpose.
func (res *Result) SolveError(ctx context.Context, f linop.Factorization, shift float64, transpose bool) (*float64, error) {
	_, eg, err := res.solveErrors(ctx, f, shift, transpose)
	if err != nil || !eg.Empty() {
		return res.bound(eg, shift, transpose), err
	}
	// The two sides' E have the same eigenvalues, so one that is too rough speaks for both.
	_, eg, err = res.solveErrors(ctx, f, shift, !transpose)
	if other := res.bound(eg, shift, !transpose); other != nil && *other > MaxSolveError {
		return other, err
	}
	return nil, err
}

// Trust is SolveError with the interval for the determinant too.
//
// log det(A + S) = log det(B + S) + tr log(I + E), and for ‖E‖₂ < 1 the last term is
// within ‖E‖²_F/(2 − 2‖E‖₂) of tr E. The probes estimate that trace with a variance
// of at most 2‖E‖²_F/p.
func (res *Result) Trust(ctx context.Context, f linop.Factorization, shift float64, transpose bool) (Trust, error) {
	g, eg, err := res.solveErrors(ctx, f, shift, transpose)
	t := Trust{SolveError: res.bound(eg, shift, transpose)}
	if err == nil && eg.Empty() {
		t.SolveError, err = res.SolveError(ctx, f, shift, transpose)
	}
	if err != nil || eg.Empty() || *t.SolveError >= 0.5 {
		return t, err
	}
	logDet, _, err := f.LogDet()
	if errors.Is(err, errors.ErrUnsupported) {
		return t, nil
	}
	p, energy := float64(g.Cols), sketch.MeasureEnergy(eg).High(0.025)
	const deviations, rounding = 2.25, 1e-14
	centre := logDet + dense.Inner(g, eg)/p
	reach := deviations*math.Sqrt(2*energy/p) + energy/(2-2**t.SolveError) + rounding*(math.Abs(logDet)+float64(g.Rows))
	t.LogDetLow, t.LogDetHigh = new(centre-reach), new(centre+reach)
	return t, err
}

// bound returns the solve error that follows from E·G, or the sharper one that
// the run found for this shift.
func (res *Result) bound(eg dense.Mat, shift float64, transpose bool) *float64 {
	if eg.Empty() {
		return nil
	}
	bound := sketch.MeasureSpectral(eg).Bound
	if !(bound < math.MaxFloat64) {
		bound = math.MaxFloat64 // JSON has no infinity
	}
	if r := res.Residuals; r.Bound > 0 && r.Shift == shift && (!transpose || res.Model.Traits().Symmetric) {
		bound = min(bound, r.Bound)
	}
	return &bound
}

// solveErrors returns one side's probes G and E·G, which are empty if there are
// none. It solves for G from (A + shift·I)·G, so that f's rounding errors count too.
func (res *Result) solveErrors(ctx context.Context, f linop.Factorization, shift float64, transpose bool) (g, eg dense.Mat, err error) {
	g, right, err := res.side(ctx, shift, transpose)
	if err != nil || g.Empty() {
		return g, eg, err
	}
	eg = dense.New(g.Rows, g.Cols)
	err = linop.Apply(ctx, eg.Dense(), f, right.Dense(), transpose)
	eg.AddScaled(-1, g)
	return g, eg, err
}

// side returns one side's probes G, and (A + shift·I)·G or that with the transpose.
func (res *Result) side(ctx context.Context, shift float64, transpose bool) (g, answers dense.Mat, err error) {
	if res.Residuals == nil {
		return g, answers, nil
	}
	s, err := res.Residuals.sample(ctx, res.Model)
	lo, hi := s.Side(transpose && (s.Transposed > 0 || !res.Model.Traits().Symmetric))
	g, answers = s.G.ColRange(lo, hi), s.AG.ColRange(lo, hi)
	answers.AddScaled(shift, g)
	return g, answers, err
}
