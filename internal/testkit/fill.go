package testkit

import (
	"github.com/matprobe/matprobe/internal/dense"
)

// Fill returns the matrix whose entries a function gives, taken row by row.
func Fill(rows, cols int, entry func(i, j int) float64) dense.Mat {
	m := dense.New(rows, cols)
	for i := range rows {
		for j := range cols {
			m.Set(i, j, entry(i, j))
		}
	}
	return m
}
