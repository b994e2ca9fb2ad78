package rowfit

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/random"
)

func TestRegressBandAgreesWithRegress(t *testing.T) {
	stream := random.New(0, "band")
	for _, shape := range [][2]int{{40, 40}, {50, 20}, {20, 50}} {
		x, y := stream.Gaussian(shape[1], 15), stream.Gaussian(shape[0], 15)
		s, values := RegressBand(5, x, y)
		want, err := Regress(t.Context(), s, x, y, Options{})
		if err != nil || len(s.Row(7)) != 11 || !floats.EqualApprox(values, want.Values, 1e-10) {
			t.Errorf("%v: the fits differ, %v", shape, err)
		}
	}
}
