package main

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

func entries(rows, cols int, at func(i, j int) float64) dense.Mat {
	a := dense.New(rows, cols)
	for i := range rows {
		for j := range cols {
			a.Set(i, j, at(i, j))
		}
	}
	return a
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func read(a linop.Operator) dense.Mat {
	m, err := linop.ToDense(context.Background(), a)
	check(err)
	return dense.Of(m)
}

func sparse(a dense.Mat) *linop.Sparse {
	var is, js []int
	var values []float64
	for i := range a.Rows {
		for j, v := range a.Row(i) {
			if v != 0 {
				is, js, values = append(is, i), append(js, j), append(values, v)
			}
		}
	}
	s, err := linop.NewSparse(a.Rows, a.Cols, is, js, values)
	check(err)
	return s
}

func minus(a, b dense.Mat) dense.Mat {
	d := a.Clone()
	d.AddScaled(-1, b)
	return d
}

func distance(a, b dense.Mat) float64 { return minus(a, b).Norm() }

func shifted(a dense.Mat, shift float64) dense.Mat {
	a = a.Clone()
	for i := range a.Rows {
		a.Row(i)[i] += shift
	}
	return a
}

// scaled returns diag(left)·a·diag(right).
func scaled(a dense.Mat, left, right []float64) dense.Mat {
	a = a.Clone()
	a.ScaleRows(left)
	a.ScaleCols(right)
	return a
}
