package linear

import (
	"context"
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// assessment is a fit, with what its probes say of it. Energies are squared
// Frobenius norms.
type assessment struct {
	values []float64
	norm   float64           // of A
	error  contract.Estimate // ‖A − B‖
	excess contract.Estimate // ‖B − best‖² over ‖A − best‖²

	freedom float64 // how many directions share the excess
}

// fold returns a fit that holds out fold k of the Gaussian probes, counted from the newest.
func (s *system) fold(from *fit, k int) *fit {
	n := min(folds, s.gaussian)
	return s.start(from, (n-1-k)*s.gaussian/n, (n-k)*s.gaussian/n)
}

// exactEnergy returns the energy of f's residual in the directions that were read.
func (s *system) exactEnergy(f *fit) float64 {
	sampled := f.residual[s.sample]
	return f.residual[s.sample.other()].SumSquares() + sampled.ColRange(0, sampled.Cols-s.gaussian).SumSquares()
}

// assessRead fits a member that the directions determine alone, so that it is
// the best. Any probes only measure its error.
func (s *system) assessRead(ctx context.Context) (assessment, error) {
	f := s.start(nil, 0, s.gaussian)
	if err := s.solve(ctx, f); err != nil {
		return assessment{}, err
	}
	a := assessment{values: f.values, excess: contract.About(0, 0)}
	if s.gaussian > 0 {
		exact, rest := s.exactEnergy(f), sketch.MeasureEnergy(s.held(f))
		a.error = contract.About(math.Sqrt(exact+rest.Mean), math.Sqrt(exact+rest.Upper()))
		a.norm = math.Hypot(dense.Norm2(f.values), a.error.Value)
	}
	return a, nil
}

// assessAPriori fits from probes that bear so little load that the excess is
// known beforehand, and the fit hardly lowers their residual.
func (s *system) assessAPriori(ctx context.Context, expected, worst float64) (assessment, error) {
	f := s.start(nil, 0, 0)
	if err := s.solve(ctx, f); err != nil {
		return assessment{}, err
	}
	sampled := f.residual[s.sample]
	exact, rest := s.exactEnergy(f), sketch.MeasureEnergy(sampled.ColRange(sampled.Cols-s.gaussian, sampled.Cols))
	a := assessment{values: f.values}
	a.error = contract.About(math.Sqrt(exact+rest.Mean)*(1+expected), math.Sqrt(exact+rest.Upper())*(1+worst))
	a.norm = math.Hypot(dense.Norm2(f.values), a.error.Value)
	if exact+rest.Mean > solved*f.energy(s.y) {
		a.excess = contract.About(expected, worst)
	}
	return a, nil
}

// assessUnderdetermined fits from too few probes to judge by. Least squares would then
// magnify the residual, so the iteration stops where it served held-out probes
// best, unless A seems to be a member.
func (s *system) assessUnderdetermined(ctx context.Context) (assessment, error) {
	s.accuracy = 1e-12 // the problem may be ill conditioned
	all := s.start(nil, 0, 0)
	total := all.energy(s.y)
	most := 4 * total // the best member is no larger than A, whose energy is about total
	if answers := sketch.MeasureEnergy(s.y[s.sample]); answers.Mean > 0 {
		most = min(most, total*answers.High(sketch.Risk/10)/answers.Mean)
	}
	all.cap(most)
	if err := s.solve(ctx, all); err != nil {
		return assessment{}, err
	}
	if all.energy(all.residual) <= matched*total && !all.enough() {
		return assessment{values: all.values}, nil
	}
	early := s.start(nil, 0, 0)
	early.limit = blindSteps
	early.cap(most)
	if s.gaussian > 1 {
		trial := s.fold(nil, 0)
		trial.cap(most)
		if err := s.solve(ctx, trial); err != nil {
			return assessment{}, err
		}
		early.limit = max(trial.bestStep, 1)
	}
	return assessment{values: early.values}, s.solve(ctx, early)
}

// assess fits a member and refits it without each fold of the probes. The
// folds' residuals measure the error, and the fits' scatter the excess. The
// loads are the largest and the mean of those that the probes bear.
//
// One fold starts from earlier, which is nil or a fit that has not seen the
// newest probe, so that it shows what the probes leave open.
func (s *system) assess(ctx context.Context, earlier *fit, top, mean float64) (assessment, error) {
	fits := []*fit{s.fold(earlier, 0)}
	if err := s.solve(ctx, fits[0]); err != nil {
		return assessment{}, err
	}
	all := s.start(fits[0], 0, 0)
	if err := s.solve(ctx, all); err != nil {
		return assessment{}, err
	}
	if total, held := all.energy(s.y), sketch.MeasureEnergy(s.held(fits[0])); s.exactEnergy(fits[0])+held.Mean <= solved*total {
		exact := s.exactEnergy(all)
		e := contract.About(math.Sqrt(exact+held.Mean), math.Sqrt(exact+held.Upper()))
		return assessment{values: all.values, norm: dense.Norm2(all.values), error: e}, nil
	}
	for k := 1; k < min(folds, s.gaussian); k++ {
		fits = append(fits, s.fold(all, k))
	}
	if err := s.solve(ctx, fits[1:]...); err != nil {
		return assessment{}, err
	}
	return s.compare(all, fits, top, mean), nil
}

// compare draws the estimates from the fit to all probes and those to fewer,
// whose values it overwrites. With s probes in folds of h, and the mean load λ,
//
//	excess = scatter·(s − h − λ)/h / ‖A − best‖²,
//
// where the scatter is the mean of ‖B₋ₖ − B‖² over the folds k. The bound widens that by χ²
// quantiles, for as many degrees of freedom as the scatter has directions.
func (s *system) compare(all *fit, fits []*fit, top, mean float64) assessment {
	n, probes := float64(len(fits)), float64(s.gaussian)
	var exact, scatter float64
	var held []dense.Mat
	for _, f := range fits {
		dense.Axpy(-1, all.values, f.values)
		exact, scatter = exact+s.exactEnergy(f)/n, scatter+dense.Dot(f.values, f.values)/n
		held = append(held, s.held(f))
	}
	rest := sketch.MeasureEnergy(dense.HStack(held...))
	fitted := all.energy(all.residual)
	// A fit to fewer probes is farther from A by its distance from the whole fit.
	errorEnergy := max(exact+rest.Mean-scatter, fitted)
	a := assessment{values: all.values, norm: dense.Norm2(all.values)}
	if fitted == 0 {
		a.error = contract.Guess(math.Sqrt(errorEnergy))
		return a
	}
	high, low := (exact+rest.Upper())/(exact+rest.Mean), (exact+rest.Lower())/(exact+rest.Mean)
	a.error = contract.About(math.Sqrt(errorEnergy), math.Sqrt(errorEnergy*high))

	// With excess λ/(s − λ − 1), the fitted residual is as far below the best
	// as the error is above it, and the scatter is the difference of excesses.
	best := math.Sqrt(fitted) * math.Sqrt(errorEnergy)
	size := probes / n
	excess := max(scatter*(probes-size-mean)/size, errorEnergy-best) / best
	a.norm = math.Sqrt(max(a.norm*a.norm-excess*best, 0) + best)

	// The margins, added as independent errors of the logarithm, allow for chance
	// in the fit, in the estimate of its expected excess and in that of the best.
	freedom := scatterFreedom(fits)
	a.freedom = freedom
	sampling := math.Hypot(math.Log(sketch.ChiSquared(freedom, 1-sketch.Risk)/freedom), math.Log(low))
	estimate := math.Log(sketch.ChiSquared(freedom*(n-1), sketch.Risk) / (freedom * (n - 1)))
	worst := max(excess, top/(probes-top-1))
	a.excess = contract.About(excess, min(excess*math.Exp(math.Hypot(sampling, estimate)), worst*math.Exp(sampling)))
	return a
}

// scatterFreedom estimates (tr C)²/tr C², the number of directions in which values
// with covariance C scatter, with a margin. Double centring of their inner
// products makes the estimate of tr C² unbiased whatever their mean.
func scatterFreedom(fits []*fit) float64 {
	n := float64(len(fits))
	inner, sums := dense.New(len(fits), len(fits)), make([]float64, len(fits))
	var own, total float64
	for j, f := range fits {
		own += dense.Dot(f.values, f.values)
		for k, g := range fits[:j] {
			v := dense.Dot(f.values, g.values)
			inner.Set(j, k, v)
			sums[j], sums[k], total = sums[j]+v, sums[k]+v, total+2*v
		}
	}
	trace := own/n - total/(n*(n-1))
	if !(trace > 0) {
		return 1
	}
	var squares float64
	for j := range fits {
		for k := range j {
			centred := (inner.At(j, k) - (sums[j]+sums[k])/(n-2) + total/((n-1)*(n-2))) / trace
			squares += 2 * centred * centred
		}
	}
	return max(1, min(n*(n-3)/squares, float64(len(fits[0].values)))/freedomMargin)
}
