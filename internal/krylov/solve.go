package krylov

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
)

// Options steers a solve. The zero value works.
type Options struct {
	Tol           float64 // for ‖b − A·x‖/‖b‖ in each column; default 1e-12
	MaxIterations int     // for each column; default 20n + 100, at most 50,000

	Restart int // the longest basis of GMRES; default 400, or what 128 MiB hold

	// Preconditioner approximates A⁻¹. For all but GMRES it must be symmetric
	// and positive definite.
	Preconditioner Op

	// BestEffort accepts a residual of 10·Tol, and one that will fall no
	// further if it is below 10⁻⁷ or refinement finds x right to three digits.
	BestEffort bool
}

func (o Options) withDefaults(n int) Options {
	o.Tol, o.MaxIterations = cmp.Or(o.Tol, 1e-12), cmp.Or(o.MaxIterations, iterationLimit(n))
	return o
}

const maxIterations = 50_000

func iterationLimit(n int) int { return min(20*n+100, maxIterations) }

// Result describes a solve by the worst of its columns.
type Result struct {
	Iterations int
	Residual   float64 // ‖b − A·x‖/‖b‖, from a product with x
	Noise      float64 // the relative error of x, if BestEffort was needed
}

func worst(results []Result) (w Result) {
	for _, r := range results {
		w = Result{max(w.Iterations, r.Iterations), max(w.Residual, r.Residual), max(w.Noise, r.Noise)}
	}
	return w
}

var (
	// ErrNotConverged reports an iteration that stopped short of its tolerance.
	ErrNotConverged = errors.New("did not converge")

	// ErrIndefinite reports a matrix or preconditioner that had to be positive definite.
	ErrIndefinite = errors.New("not positive definite")

	errStalled        = errors.New("the iteration stalled")
	errPreconditioner = fmt.Errorf("the preconditioner is %w", ErrIndefinite)
)

// CG sets x = A⁻¹·b by conjugate gradients, for a symmetric positive definite A.
//
// Like every solver here it starts from zero and confirms each solution with a
// product. A column that does not converge leaves its last iterate in x.
func CG(ctx context.Context, x dense.Mat, a Op, b dense.Mat, opt Options) (Result, error) {
	return solve(ctx, x, a, b, opt, 0, (*system).cg)
}

// Symmetric is [CG] that turns to MINRES when A proves not to be positive definite.
func Symmetric(ctx context.Context, x dense.Mat, a Op, b dense.Mat, opt Options) (Result, error) {
	return solve(ctx, x, a, b, opt, 0, func(s *system, x, b []float64, tol float64) error {
		if err := s.cg(x, slices.Clone(b), tol); !errors.Is(err, ErrIndefinite) {
			return err
		}
		clear(x)
		s.progress = progress{}
		return s.minres(x, b, tol)
	})
}

// GMRES sets x = A⁻¹·b by the generalised minimal residual method, restarted
// as memory requires and preconditioned on the right.
func GMRES(ctx context.Context, x dense.Mat, a Op, b dense.Mat, opt Options) (Result, error) {
	opt.Restart = cmp.Or(opt.Restart, restartLength(b.Rows*x.Field().Planes()))
	return solve(ctx, x, a, b, opt, opt.Restart, (*system).gmres)
}

// method adds to a zero x the solution for a b of unit length, which it may
// overwrite. It stops when its own recurrence puts the residual at tol.
type method func(s *system, x, b []float64, tol float64) error

// system is the solve of one column.
type system struct {
	Options
	Result
	field             dense.Field // complex vectors are stacked
	mul, precondition product
	progress          progress
}

func solve(ctx context.Context, x dense.Mat, a Op, b dense.Mat, opt Options, basis int, iterate method) (Result, error) {
	field := x.Field()
	if field == dense.Complex {
		opt.Preconditioner = opt.Preconditioner.onStacks()
		stacked := dense.New(2*x.Rows, x.Cols)
		defer x.CopyFrom(unstack(stacked))
		x, a, b = stacked, a.onStacks(), stack(b)
	}
	opt = opt.withDefaults(b.Rows)
	results, failures := make([]Result, b.Cols), make([]error, b.Cols+1)
	const workVectors = 16
	err := together(ctx, b.Cols, budget/max(1, b.Rows*(basis+workVectors)), []Op{a, opt.Preconditioner}, func(j int, products []product) error {
		s := system{Options: opt, field: field, mul: products[0], precondition: products[1]}
		if s.precondition == nil {
			s.precondition = func(dst, x []float64) error { copy(dst, x); return nil }
		}
		rhs, solution := b.Col(j), dense.Make[float64](b.Rows)
		norm := normalize(rhs)
		if math.IsNaN(norm) || math.IsInf(norm, 0) {
			return errors.New("the right-hand side has a NaN or infinite entry")
		}
		var err error
		if norm > 0 {
			err = s.refine(solution, rhs, iterate)
		}
		floats.Scale(norm, solution)
		x.SetCol(j, solution)
		if results[j] = s.Result; errors.Is(err, ErrNotConverged) && !opt.BestEffort {
			failures[j], err = err, nil
		}
		return err
	})
	return worst(results), cmp.Or(err, cmp.Or(failures...))
}

// refine solves for a unit b, and then for its true residual, which errors in
// the products pull away from the one that a method tracks.
func (s *system) refine(x, b []float64, iterate method) error {
	r, correction := slices.Clone(b), dense.Make[float64](len(b))
	s.Residual = 1
	for tol := s.Tol; ; tol = min(max(s.Tol/s.Residual/2, 1e-4), 0.1) {
		clear(correction)
		s.progress = progress{}
		ended := iterate(s, correction, r, tol)
		if ended != nil && !errors.Is(ended, errStalled) {
			return ended
		}
		previous := s.Residual
		dense.Axpy(previous, correction, x)
		if err := s.mul(r, x); err != nil {
			return err
		}
		floats.SubTo(r, b, r)
		s.Residual = normalize(r)
		if s.Residual <= s.Tol || s.BestEffort && s.Residual <= 10*s.Tol {
			return nil
		}
		if ended == nil && s.Residual < previous/2 {
			continue
		}
		if s.BestEffort {
			if good, err := s.goodEnough(x, r, previous*dense.Norm2(correction), ended == nil); good || err != nil {
				return err
			}
		}
		return fmt.Errorf("%w: the relative residual is %.2g after %d iterations, where %.2g was needed", ErrNotConverged, s.Residual, s.Iterations, s.Tol)
	}
}

// goodEnough judges an x whose residual, with the direction r, will fall no
// further. The last correction had the given length, and estimates the error
// if its iteration converged.
func (s *system) goodEnough(x, r []float64, correction float64, converged bool) (bool, error) {
	length := dense.Norm2(x)
	switch change := correction / length; {
	case converged && s.Residual < 1e-2 && change < 1e-3:
		s.Noise = change
	case s.Residual < 1e-7:
		s.Noise = s.Residual
	default:
		return false, nil
	}
	if s.Preconditioner != nil {
		return true, nil
	}
	// Rounding can give a singular matrix a tiny eigenvalue, which a long
	// iteration resolves. The residual is noise, so its product measures ‖A‖.
	image := dense.Make[float64](len(x))
	err := s.mul(image, r)
	return dense.Norm2(image)*length < 1e10, err
}

// step counts an iteration that starts from the given residual, unless it is time to give up.
func (s *system) step(residual float64) error {
	if s.Iterations >= s.MaxIterations || s.progress.stalledAfter(1, residual) {
		return errStalled
	}
	s.Iterations++
	return nil
}

// progress watches an error that ought to fall.
type progress struct {
	steps, markedAt int
	mark            float64
}

// stalledAfter counts some steps, and reports whether doubling a long run has
// gained too little. A Krylov method may start with a plateau, whose gain grows
// as the square of its length, so the gain required does too, up to a tenth.
func (p *progress) stalledAfter(steps int, residual float64) bool {
	if p.steps += steps; p.steps < 2*p.markedAt {
		return false
	}
	share := 2 * float64(p.markedAt) / maxIterations
	stalled := p.markedAt >= 512 && !(residual < (1-min(share*share, 0.1))*p.mark)
	p.markedAt, p.mark = p.steps, residual
	return stalled
}
