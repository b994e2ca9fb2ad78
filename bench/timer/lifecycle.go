//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/matfile"
)

// job says what to learn, and what to do with the model.
type job struct {
	Family   string
	Operator string // a sparse matrix file, or gallery:NAME,n=N
	Inverse  bool
	Tol      float64
	Pairs    [2]int // how many to fit, with A and with Aᵀ
	Solve    bool
	Model    string // the file that learn writes if it is missing, and that later steps read
	Only     string // one step to run; by default all that the job allows
}

// measures holds what the steps have found.
type measures struct {
	Seconds map[string]float64 `json:"seconds"`
	Peak    int64              `json:"peak"` // bytes, up to the end of the first call of Learn or Fit
	Report  *matprobe.Report   `json:"report,omitempty"`
}

func lifecycle(ctx context.Context, text string) (*measures, error) {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return nil, err
	}
	steps := []struct {
		name    string
		allowed bool
		run     func(context.Context, job, *measures) (float64, error)
	}{
		{"learn", true, learn}, {"apply", true, apply}, {"solve", j.Solve, solve},
		{"save", true, save}, {"load", true, load}, {"fit", j.Pairs[0] > 0, fit},
	}
	m := &measures{Seconds: map[string]float64{}}
	for _, step := range steps {
		if step.name == j.Only || j.Only == "" && step.allowed {
			seconds, err := step.run(ctx, j, m)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", step.name, err)
			}
			m.Seconds[step.name] = seconds
		}
	}
	return m, nil
}

// learn returns the time outside the operator.
func learn(ctx context.Context, j job, m *measures) (float64, error) {
	a, f, err := j.problem(ctx)
	if err != nil {
		return 0, err
	}
	var res *matprobe.Result
	own := math.Inf(1)
	_, err = fastest(func() error {
		res, err = matprobe.Learn(ctx, a, f, matprobe.Options{Tol: j.Tol})
		if res != nil {
			own = min(own, res.Report.Seconds.Learner)
		}
		return m.finished(err)
	})
	if err != nil {
		return 0, err
	}
	report := res.Report // a pointer into res would keep the model alive
	m.Report = &report
	if _, missing := os.Stat(j.Model); missing != nil || j.Only == "" {
		err = matprobe.Save(j.Model, res)
	}
	return own, err
}

func fit(ctx context.Context, j job, m *measures) (float64, error) {
	a, f, err := j.problem(ctx)
	if err != nil {
		return 0, err
	}
	pairs, err := j.pairs(ctx, a)
	if err != nil {
		return 0, err
	}
	return fastest(func() error {
		_, err := matprobe.Fit(ctx, pairs, f, matprobe.Options{Tol: j.Tol})
		return m.finished(err)
	})
}

// finished notes the memory after the first call. A call that missed its target still has a time.
func (m *measures) finished(err error) error {
	if errors.Is(err, matprobe.ErrTargetNotMet) {
		err = nil
	}
	if err == nil && m.Peak == 0 {
		m.Peak, err = peakMemory()
	}
	return err
}

func apply(ctx context.Context, j job, _ *measures) (float64, error) {
	res, err := matprobe.Load(j.Model)
	if err != nil {
		return 0, err
	}
	x, y := vectors(res.Model)
	multiply := func() error { return res.Model.Mul(ctx, y, x) }
	if err := multiply(); err != nil { // the first call may prepare the model
		return 0, err
	}
	return fastest(multiply)
}

// solve loads the model for every call, because a model may keep part of a factorisation.
func solve(ctx context.Context, j job, _ *measures) (float64, error) {
	best := math.Inf(1)
	_, err := fastest(func() error {
		res, err := matprobe.Load(j.Model)
		if err != nil {
			return err
		}
		x, y := vectors(res.Model)
		start := time.Now()
		inverse, err := matprobe.Factor(ctx, res.Model, 1)
		if err == nil {
			err = inverse.Mul(ctx, y, x)
		}
		best = min(best, time.Since(start).Seconds())
		return err
	})
	return best, err
}

func save(_ context.Context, j job, _ *measures) (float64, error) {
	res, err := matprobe.Load(j.Model)
	if err != nil {
		return 0, err
	}
	return fastest(func() error { return matprobe.Save(j.Model+".copy", res) })
}

func load(_ context.Context, j job, _ *measures) (float64, error) {
	return fastest(func() error { _, err := matprobe.Load(j.Model); return err })
}

func vectors(model matprobe.Model) (x, y *mat.Dense) {
	n, _ := model.Dims()
	stream := random.New(0, "vector")
	return stream.Gaussian(n, 1).Dense(), stream.Gaussian(n, 1).Dense()
}

func (j job) problem(ctx context.Context) (linop.Operator, matprobe.Family, error) {
	a, err := j.operator(ctx)
	if err != nil {
		return nil, nil, err
	}
	f, err := matprobe.Parse(j.Family)
	return a, f, err
}

func (j job) operator(ctx context.Context) (linop.Operator, error) {
	if spelling, ok := strings.CutPrefix(j.Operator, "gallery:"); ok {
		return gallery.Parse(spelling)
	}
	m, err := matfile.Read(j.Operator)
	switch {
	case err != nil:
		return nil, err
	case m.Sparse == nil:
		return nil, fmt.Errorf("%s is not sparse", j.Operator)
	case j.Inverse:
		return linop.Inverse(ctx, m.Sparse)
	}
	return m.Sparse, nil
}

func (j job) pairs(ctx context.Context, a linop.Operator) (p matprobe.Pairs, err error) {
	n, _ := a.Dims()
	stream := random.New(0, "pairs")
	side := func(count int, transpose bool) (x, y *mat.Dense, err error) {
		x, y = stream.Gaussian(n, count).Dense(), dense.New(n, count).Dense()
		return x, y, linop.Apply(ctx, y, a, x, transpose)
	}
	if p.Inputs, p.Outputs, err = side(j.Pairs[0], false); err == nil && j.Pairs[1] > 0 {
		p.TInputs, p.TOutputs, err = side(j.Pairs[1], true)
	}
	return p, err
}

// writePairs stores the pairs that fit is given, each array in the file PREFIX + its flag + .npy.
func writePairs(ctx context.Context, text, prefix string) error {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return err
	}
	a, err := j.operator(ctx)
	if err != nil {
		return err
	}
	p, err := j.pairs(ctx, a)
	for name, x := range map[string]*mat.Dense{"inputs": p.Inputs, "outputs": p.Outputs, "t-inputs": p.TInputs, "t-outputs": p.TOutputs} {
		if err == nil && x != nil {
			rows, cols := x.Dims()
			err = matfile.Write(prefix+name+".npy", &matfile.Matrix{Rows: rows, Cols: cols, Dense: x})
		}
	}
	return err
}

func peakMemory() (int64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	var kilobytes int64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kilobytes)
	return 1024 * kilobytes, err
}
