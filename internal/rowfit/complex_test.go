package rowfit

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

func TestComplexRegressionsAreLeastSquares(t *testing.T) {
	const n, m = 70, 12
	stream := random.New(1, "complex")
	x, y := stream.GaussianIn(dense.Complex, n, m), stream.GaussianIn(dense.Complex, n, m)
	s, banded := RegressBand(2, x, y)
	fit, err := Regress(t.Context(), s, x, y, Options{Gains: true})
	if err != nil {
		t.Fatal(err)
	}
	residual := dense.Complex.New(n, m)
	s.Residual(residual, fit.Values, x, y)
	if gradient := dense.Norm2(s.Sample(residual, x)); gradient > 1e-11 {
		t.Errorf("the gradient has the norm %g", gradient)
	}
	for i := range n {
		w := len(s.Row(i))
		design := x.RowRange(int(s.Row(i)[0]), int(s.Row(i)[0])+w).As(dense.PlainTransposed)
		want := dense.LeastSquares(design, y.RowRange(i, i+1).As(dense.PlainTransposed))
		covariance := dense.LeastSquares(dense.Gram(design), dense.Complex.Eye(w))
		off := math.Abs(fit.Noise[i] - RowsOf(residual).Squares(i)/float64(m-w))
		for k := range w {
			at := s.Start[i] + k
			off += cmplx.Abs(s.At(fit.Values, at)-want.AtC(k, 0)) + cmplx.Abs(s.At(banded, at)-want.AtC(k, 0))
			off += math.Abs(fit.Gains[at] - real(covariance.AtC(k, k)))
		}
		if !(off < 1e-11) {
			t.Errorf("row %d is off by %g", i, off)
		}
	}
}
