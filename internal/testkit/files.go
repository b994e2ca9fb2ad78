package testkit

import (
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// MadeUpFiles answers any file name with sparse matrices of the given shape,
// whose entries have about the given size.
func MadeUpFiles(rows, cols int, size float64) family.Files {
	return family.Files{
		ReadMatrix: func(string) (linop.Operator, error) { return scattered(rows, cols, 0, size) },
		ReadList: func(string) (list []linop.Operator, err error) {
			for i := range 6 {
				m, err := scattered(rows, cols, i, size)
				if err != nil {
					return nil, err
				}
				list = append(list, m)
			}
			return list, nil
		},
	}
}

// scattered returns a matrix with about three entries in each row, which is
// symmetric if it is square.
func scattered(rows, cols, seed int, size float64) (linop.Operator, error) {
	rng := random.New(uint64(seed), "scattered").Rand()
	var is, js []int
	var values []float64
	for i := range rows {
		j, v := rng.IntN(cols), size*rng.NormFloat64()
		is, js, values = append(is, i, i), append(js, j, i%cols), append(values, v, size*rng.NormFloat64())
		if rows == cols {
			is, js, values = append(is, j), append(js, i), append(values, v)
		}
	}
	return linop.NewSparse(rows, cols, is, js, values)
}
