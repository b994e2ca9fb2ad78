package lowrank

import (
	"math"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// ring returns the spectrum of I − (P + Pᵀ)/2, for the cyclic shift P.
func ring(n int) diagonal {
	return descending(spectrumOf(n, func(i float64) float64 { return 1 - math.Cos(2*math.Pi*i/float64(n)) }))
}

func TestTightEpsOnFlatSpectra(t *testing.T) {
	for name, c := range map[string]struct {
		values diagonal
		rank   int
		opt    family.Options
	}{
		"Kronecker sum":   {descending(dense.SymEigValues(laplacian(20))), 6, family.Options{Eps: 1e-6, Symmetric: true}},
		"ring":            {ring(200), 5, family.Options{Eps: 1e-4, Symmetric: true}},
		"Gaussian matrix": {dense.SingularValues(random.New(0, "a").Gaussian(300, 200)), 10, family.Options{Eps: 1e-6}},
	} {
		missed := 0
		for c.opt.Seed = range seeds(8) {
			if res := learn(t, c.values, c.rank, c.opt); c.values.distance(res.Model) > (1+c.opt.Eps)*dense.Norm2(c.values[c.rank:]) {
				missed++
			}
		}
		if missed > 0 {
			t.Errorf("%s: missed in %d seeds of 8", name, missed)
		}
	}
}

func TestDefaultGivesEachValue(t *testing.T) {
	slow := spectrumOf(300, func(i float64) float64 { return math.Pow(i, -0.25) })
	for name, c := range map[string]struct {
		values diagonal
		rank   int
		opt    family.Options
	}{
		"ring":          {ring(200), 5, family.Options{Symmetric: true}},
		"long ring":     {ring(3000), 5, family.Options{Symmetric: true}},
		"slow":          {slow, 20, family.Options{}},
		"slow, in 8s":   {slow, 8, family.Options{Symmetric: true, Block: 8}},
		"slow, by rsvd": {slow, 5, family.Options{Method: methodRSVD}},
		"twelve orders": {spectrumOf(300, geometric(0.25)), 20, family.Options{PSD: true}},
		"by krylov":     {spectrumOf(300, harmonic), 5, family.Options{Method: methodKrylov}},
	} {
		missed := 0
		for c.opt.Seed = range seeds(10) {
			if valueError(learn(t, c.values, c.rank, c.opt).Model, c.values[:c.rank]) > 0.01 {
				missed++
			}
		}
		if missed > 1 {
			t.Errorf("%s: missed in %d seeds of 10", name, missed)
		}
	}
}

func TestEveryMethodGivesAllTerms(t *testing.T) {
	flat := diagonal(spectrumOf(300, func(i float64) float64 { return 2 - i/300 }))
	for _, m := range methods {
		for _, symmetric := range []bool{false, true} {
			opt := family.Options{Method: m.Name, Eps: 0.1, Symmetric: symmetric}
			if m.Name == methodLanczos || m.Name == methodKrylov {
				opt.Accuracy = 0.5 // without it they stop at the terms that eps takes
			}
			res := learn(t, flat, 15, opt)
			if rank := res.Model.(*Model).Rank(); rank != 15 || len(res.Report.Residuals) != 15 {
				t.Errorf("%s: %d terms, report %+v", m.Name, rank, res.Report)
			}
		}
	}
}

// Beyond the first three terms the spectrum is flat, so no more can lower the error much.
func TestEpsAloneTakesOnlyTheTermsItNeeds(t *testing.T) {
	const k = 20
	d := diagonal(spectrumOf(600, func(i float64) float64 { return max(math.Pow(10, 3-i), 0.5-i/6000) }))
	for seed := range seeds(10) {
		res := learn(t, d, k, family.Options{Eps: 0.1, Seed: seed})
		r := res.Report
		if d.distance(res.Model) > 1.1*dense.Norm2(d[k:]) || r.Queries.Total >= 2*k || !strings.Contains(strings.Join(r.Notes, ""), "to get all 20") {
			t.Errorf("seed %d: %d terms, report %+v", seed, res.Model.(*Model).Rank(), r)
		}
	}
}

func TestMissedAccuracyIsReported(t *testing.T) {
	d := diagonal(spectrumOf(600, harmonic))
	res, err := family.Learn(t.Context(), d, Family{20}, family.Options{Accuracy: 0.01, Queries: 60})
	if res == nil || err == nil || !strings.Contains(err.Error(), "accuracy = 0.01") {
		t.Errorf("under a cap: %v", err)
	}
	if r := learn(t, d, 5, family.Options{Method: methodNystrom}).Report; len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "does not aim at each value") {
		t.Errorf("nystrom: %+v", r)
	}
}

func TestResiduals(t *testing.T) {
	for _, c := range []struct {
		opt    family.Options
		factor float64 // by which a residual may be off
	}{
		{family.Options{}, 1.001},
		{family.Options{Eps: 0.1, Symmetric: true}, 1.001},
		{family.Options{Eps: 0.1, Block: 3}, 1.001},
		{family.Options{Method: family.ReadMethod}, 1.001},
		{family.Options{Queries: 20, Check: family.NoCheck}, 4},
		{family.Options{Queries: 12, Check: family.NoCheck, PSD: true}, 4},
		{family.Options{Eps: 0.1, Method: methodRSVD}, 4},
		{family.Options{Eps: 0.1, Method: methodNystrom}, 4},
	} {
		// The scale is one that the oracle has to undo.
		a := withSpectrum(200, 200, spectrumOf(200, func(i float64) float64 { return 1e30 / i }), c.opt.Symmetric || c.opt.PSD)
		res := learn(t, testkit.NewBox(a), 8, c.opt)
		m := res.Model.(*Model)
		for j, got := range res.Report.Residuals {
			if want, rounding := trueResidual(a, m, j), 1e-13*m.s[0]; got > c.factor*want+rounding || want > c.factor*got+rounding {
				t.Errorf("%+v: residual %d is %.3g, reported as %.3g", c.opt, j, want, got)
			}
		}
		if len(res.Report.Residuals) != 8 {
			t.Errorf("%+v: report %+v", c.opt, res.Report)
		}
	}
}

// shared is an operator with several workers.
type shared struct {
	diagonal
	workers int
}

func (s shared) Traits() linop.Traits { return linop.Traits{Symmetric: true, Workers: s.workers} }

func TestWorkersAreKeptBusy(t *testing.T) {
	d := diagonal(spectrumOf(1000, harmonic))
	for _, workers := range []int{4, 16} {
		for seed := range seeds(5) {
			res := learn(t, shared{d, workers}, 10, family.Options{Check: family.NoCheck, Seed: seed})
			if r := res.Report; r.Queries.Total != workers*r.Rounds || r.Rounds > 15 || valueError(res.Model, d[:10]) > 0.01 {
				t.Errorf("%d workers: report %+v", workers, r)
			}
		}
	}
	if r := learn(t, shared{d, 4}, 10, family.Options{Block: 1, Check: family.NoCheck}).Report; r.Queries.Total != r.Rounds {
		t.Errorf("a block of 1: report %+v", r)
	}
}
