package pattern

import (
	"context"
	"fmt"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/internal/sparse"
)

// Fit implements [contract.Fitter]. It regresses each row on the right pairs and
// each column on the left pairs, and weights the two estimates of an entry by
// the inverse of their variances. A line with more places than there are pairs
// waits until the lines that cross it have settled enough of them.
func (l *learner) Fit(ctx context.Context, pairs contract.Pairs) (contract.Fitted, error) {
	s := l.shape.support()
	values, _, err := l.regress(ctx, s, newSides(pairs, l.problem), true)
	if err != nil {
		return contract.Fitted{}, err
	}
	fitted, err := l.finish(ctx, s, values)
	fitted.Method = "regression"
	return fitted, err
}

// regress returns the fitted values, and the share of the answers' energy that
// they would leave unexplained in new pairs like these. If widely is set, it
// refines them as correlated inputs call for: see view.widen and fitJointly.
func (l *learner) regress(ctx context.Context, s sparse.Support, data sides, widely bool) (values []float64, misfit float64, err error) {
	views := data.views(s)
	first := make([]lineFit, len(views))
	var unexplained, total float64
	for k, v := range views {
		if k == 1 && l.problem.Symmetric && slices.Equal(s.Start, v.support.Start) && slices.Equal(s.Col, v.support.Col) {
			first[1] = first[0]
		} else if first[k], err = l.fitFirst(ctx, v, len(views) > 1, widely); err != nil {
			return nil, 0, err
		}
		unexplained, total = unexplained+profileOf(first[k].Noise).total*float64(v.x.Cols), total+v.energy
	}
	if values = first[0].Values; len(views) > 1 || first[0].from != nil {
		values, err = l.combine(ctx, views, first)
	}
	if err == nil && widely && len(views) > 1 && sketch.Smooth(views[0].x) {
		err = fitJointly(ctx, views, values)
	}
	if data.scale != 1 {
		dense.Wrap(len(values), 1, values).Scale(1 / data.scale)
	}
	return values, quotient(unexplained, total), err
}

// fitFirst fits those rows of a view that need no help from the other.
func (l *learner) fitFirst(ctx context.Context, v view, gains, widely bool) (f lineFit, err error) {
	if v.x.Cols == 0 || v.support.Widest() > v.x.Cols {
		return v.fitOpen(ctx, nil, make([]float64, v.support.Len()))
	}
	opt := rowfit.Options{Gains: gains, Shrink: widely}
	f.support = v.support
	// Smooth inputs cannot tell neighbouring columns apart, so more would add only noise.
	if f.Fit, err = rowfit.Regress(ctx, v.support, v.x, v.y, opt); err != nil || !widely || sketch.Smooth(v.x) {
		return f, err
	}
	var x dense.Mat
	if x, opt.Around, err = v.widen(ctx, f.Noise, l.problem.Memory); opt.Around != nil {
		f.Fit, err = rowfit.Regress(ctx, v.support, x, v.y, opt)
	}
	return f, err
}

// combine averages the fits of the views, and then fits the places that are
// still open from what the settled ones leave.
func (l *learner) combine(ctx context.Context, views []view, fits []lineFit) ([]float64, error) {
	const mostPasses = 8
	n := views[0].support.Len()
	values, weights, open := views[0].support.Zeros(l.problem.Field), dense.Make[float64](n), n+1
	for pass := 0; ; pass++ {
		for k, v := range views {
			v.average(fits[k], values, weights)
		}
		before := open
		open = 0
		for _, w := range weights {
			if w == 0 {
				open++
			}
		}
		switch {
		case open == 0:
			return values, nil
		case open == min(before, n) || pass == mostPasses:
			return nil, l.tooFew(views, weights)
		}
		for k, v := range views {
			var err error
			if fits[k], err = v.fitOpen(ctx, values, weights); err != nil {
				return nil, err
			}
		}
	}
}

// view is one side's pairs, with the support laid out so that they regress rows.
type view struct {
	side
	support sparse.Support
	from    []int32 // the index of each place in the family's support; nil unless the view is of Aᴴ
}

func (data sides) views(s sparse.Support) []view {
	views := []view{{side: data.right, support: s}}
	if data.left.x.Cols > 0 {
		t, from := s.T()
		views = append(views, view{data.left, t, from})
	}
	return views
}

func (v view) index(k int) int { return indexIn(v.from, k) }

// sign turns a plane of the family's values into that of the view's, and back.
func (v view) sign(plane int) float64 { return planeSign(plane, v.from != nil) }

func indexIn(from []int32, k int) int {
	if from == nil {
		return k
	}
	return int(from[k])
}

// open counts the places of each row that have no weight yet.
func (v view) open(weights []float64) []int {
	counts := dense.Make[int](v.support.Rows)
	v.support.EachRow(func(i int) {
		for k := v.support.Start[i]; k < v.support.Start[i+1]; k++ {
			if weights[v.index(k)] == 0 {
				counts[i]++
			}
		}
	})
	return counts
}

// lineFit is a fit of some of a view's places.
type lineFit struct {
	rowfit.Fit
	support sparse.Support
	from    []int32 // the index of each place in the view's support; nil if it has them all
}

// fitOpen fits the open places of the rows that have few enough of them. The
// others have the given values, if there are any yet.
func (v view) fitOpen(ctx context.Context, values, weights []float64) (f lineFit, err error) {
	open := v.open(weights)
	f.support, f.from = v.support.Select(func(i, k int) bool { return open[i] <= v.x.Cols && weights[v.index(k)] == 0 })
	if v.x.Cols == 0 {
		return f, nil
	}
	y := v.y
	if values != nil {
		y = v.residual(values, y)
	}
	f.Fit, err = rowfit.Regress(ctx, f.support, v.x, y, rowfit.Options{Gains: true, Shrink: true})
	return f, err
}

// residual returns y − S·x, for the matrix S that has the given values on the
// family's support.
func (v view) residual(values []float64, y dense.Mat) dense.Mat {
	own := make([]float64, len(values))
	for plane, parts := range v.support.Planes(own) {
		from, sign := values[plane*len(parts):], v.sign(plane)
		for k := range parts {
			parts[k] = sign * from[v.index(k)]
		}
	}
	r := y.Field().New(y.Rows, y.Cols)
	v.support.Residual(r, own, v.x, y)
	return r
}

// average takes a fit into the values, weighted by the inverse of its variance.
func (v view) average(f lineFit, values, weights []float64) {
	if f.support.Len() == 0 {
		return
	}
	// A row with few answers to spare borrows its noise from the typical row.
	s, typical := f.support, roughMedian(f.Noise)+1e-30*v.energy/float64(v.y.Rows*v.y.Cols)
	fitted, into := s.Planes(f.Values), v.support.Planes(values)
	s.EachRow(func(i int) {
		spare := float64(v.x.Cols - len(s.Row(i)))
		noise := (spare*f.Noise[i] + 2*typical) / (spare + 2)
		for k := s.Start[i]; k < s.Start[i+1]; k++ {
			at, weight := v.index(indexIn(f.from, k)), min(max(1/(noise*f.Gains[k]), 1e-300), 1e300)
			weights[at] += weight
			for plane, parts := range into {
				parts[at] += weight / weights[at] * (v.sign(plane)*fitted[plane][k] - parts[at])
			}
		}
	})
}

// roughMedian returns the median, or for a long list that of a random sample.
func roughMedian(values []float64) float64 {
	const most = 1 << 10
	sample := slices.Clone(values[:min(len(values), most)])
	if len(values) > most {
		rng := random.New(0, "pattern/median").Rand()
		for k := range sample {
			sample[k] = values[rng.IntN(len(values))]
		}
	}
	slices.Sort(sample)
	return sample[len(sample)/2]
}

func (l *learner) tooFew(views []view, weights []float64) error {
	right := views[0]
	needed := slices.Max(right.open(weights))
	if len(views) == 1 || l.problem.Symmetric {
		return fmt.Errorf("%w: %s needs %d, one for each unknown entry of a row, but there are %d", family.ErrTooFewPairs, l.family, needed, right.x.Cols)
	}
	return fmt.Errorf("%w: %s needs %d with the matrix or %d with its transpose, but there are %d and %d",
		family.ErrTooFewPairs, l.family, needed, slices.Max(views[1].open(weights)), right.x.Cols, views[1].x.Cols)
}
