package sketch

import "github.com/matprobe/matprobe/internal/dense"

// Smooth reports whether the columns of x are samples of differentiable functions,
// which leave vectors that oscillate all but unexcited. Most of their increments
// then have the sign of the one before; of a random walk's, half do.
func Smooth(x dense.Mat) bool {
	const sampled, most = 1024, 0.65
	var same, all float64
	x = x.Real()
	for i := 2; i < x.Rows; i += 1 + x.Rows/sampled {
		for j, v := range x.Row(i) {
			turn := (v - x.At(i-1, j)) * (x.At(i-1, j) - x.At(i-2, j))
			if all++; turn > 0 {
				same++
			}
		}
	}
	return same > most*all+4
}
