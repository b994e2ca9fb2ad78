package sum

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

func fitPairs(a dense.Mat, f Family, p contract.Problem, right, left int) (contract.Fitted, error) {
	p.Rows, p.Cols = a.Rows, a.Cols
	l, err := f.Prepare(context.Background(), p)
	if err != nil {
		return contract.Fitted{}, err
	}
	pairs := contract.Pairs{X: random.New(0, "x").Gaussian(a.Cols, right), Y: random.New(0, "y").Gaussian(a.Rows, left)}
	pairs.AX, pairs.ATY = dense.Mul(a, pairs.X), dense.TMul(a, pairs.Y)
	return l.(contract.Fitter).Fit(context.Background(), pairs)
}

func TestFitFromPairs(t *testing.T) {
	const n, k = 150, 4
	cases := []struct {
		name        string
		problem     contract.Problem
		right, left int
	}{
		{"both sides", contract.Problem{}, 40, 50},
		{"symmetric", contract.Problem{Symmetric: true}, 45, 0},
		{"psd", contract.Problem{Symmetric: true, PSD: true}, 20, 25},
		{"right only", contract.Problem{}, 2 * n, 0},
	}
	for _, c := range cases {
		for _, first := range []pattern.Family{pattern.Diagonal{}, pattern.Banded{HalfWidth: 1}} {
			if _, diagonal := first.(pattern.Diagonal); c.problem.PSD && !diagonal {
				continue
			}
			member := plusDiagonal(withSpectrum(n, c.problem.Symmetric, func(j float64) float64 { return max(0, k+1-j) }), 2)
			noisy := testkit.Noisy(member, 0.01, 1)
			if c.problem.Symmetric {
				noisy.Symmetrize()
			}
			for _, a := range []dense.Mat{member, noisy} {
				fitted, err := fitPairs(a, Family{first, k}, c.problem, c.right, c.left)
				if err != nil {
					t.Fatal(err)
				}
				noise := testkit.Distance(a, member)
				if e := testkit.TrueError(t, a, fitted.Model); !(e <= 1.25*noise+1e-11*a.Norm()) || fitted.Model.Traits().Symmetric != c.problem.Symmetric {
					t.Errorf("%s, %v: error %g under noise of %g", c.name, first, e, noise)
				}
			}
		}
	}
}

func TestFitSaysHowManyPairsItNeeds(t *testing.T) {
	_, err := fitPairs(dense.Eye(50), Family{pattern.Banded{HalfWidth: 1}, 4}, contract.Problem{}, 7, 0)
	if !errors.Is(err, family.ErrTooFewPairs) || !strings.Contains(err.Error(), "at least 8") {
		t.Errorf("got %v", err)
	}
}
