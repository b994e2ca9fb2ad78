package banded

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
)

// shuffled shuffles the pattern in which row i has the columns of(i).
func shuffled(n int, of func(i int) []int) (rowStart []int, col []int32) {
	place := random.New(1, "shuffle").Rand().Perm(n)
	rows := make([][]int32, n)
	for i := range n {
		for _, j := range of(i) {
			if 0 <= j && j < n {
				rows[place[i]] = append(rows[place[i]], int32(place[j]))
			}
		}
	}
	rowStart = []int{0}
	for _, row := range rows {
		slices.Sort(row)
		col = append(col, slices.Compact(row)...)
		rowStart = append(rowStart, len(col))
	}
	return rowStart, col
}

func upTo(n int) []int {
	all := make([]int, n)
	for j := range all {
		all[j] = j
	}
	return all
}

// shape is a pattern, with the border and the entries for each row that it should need.
type shape struct {
	of             func(i int) []int
	border, perRow int
}

func shapes(side int) map[string]shape {
	n := side * side
	return map[string]shape{
		"blocks": {func(i int) []int { return []int{i / 3 * 3, i/3*3 + 1, i/3*3 + 2} }, 0, 12},
		"ring":   {func(i int) []int { return []int{(i + 1) % n, (i + n - 1) % n} }, 0, 15},
		"grid": {func(i int) []int {
			return []int{i - side, i + side, i - min(1, i%side), i + min(1, side-1-i%side)}
		}, 0, 3*side + 32},
		"dense columns": {func(i int) []int { return []int{0, 1, i - 1, i + 1} }, 2, 25},
		"dense rows": {func(i int) []int {
			if i < 3 {
				return upTo(n)
			}
			return []int{i - 1, i + 1}
		}, 3, 30},
	}
}

func TestPlanFindsTheBand(t *testing.T) {
	const side, n = 60, 60 * 60
	for name, s := range shapes(side) {
		rowStart, col := shuffled(n, s.of)
		p, err := NewPlan(t.Context(), rowStart, col)
		if err != nil {
			t.Fatal(name, err)
		}
		if p.band.border != s.border || p.band.entries > s.perRow*n {
			t.Errorf("%s: a border of %d and %d entries a row, want %d and %d", name, p.band.border, p.band.entries/n, s.border, s.perRow)
		}
	}
}

func TestFactorAgreesWithDenseElimination(t *testing.T) {
	const side, n = 15, 15 * 15
	for name, s := range shapes(side) {
		rowStart, col := shuffled(n, s.of)
		val, m := random.New(2, name).Gaussian(1, len(col)).Data, dense.New(n, n)
		for i := range n {
			m.Set(i, i, 0.75)
			for k := rowStart[i]; k < rowStart[i+1]; k++ {
				m.Row(i)[col[k]] += val[k]
			}
		}
		p, err := NewPlan(t.Context(), rowStart, col)
		if err != nil {
			t.Fatal(name, err)
		}
		if _, err := p.Factor(t.Context(), Matrix{Values: val, Shift: 0.75}, Positive); !errors.Is(err, ErrPivot) {
			t.Errorf("%s without pivoting: %v", name, err)
		}
		f, err := p.Factor(t.Context(), Matrix{Values: val, Shift: 0.75}, Partial)
		if err != nil {
			t.Fatal(name, err)
		}
		checkFactors(t, name, f, m)
	}
}

func checkFactors(t *testing.T, name string, f Factors, m dense.Mat) {
	t.Helper()
	wantLog, wantSign := dense.FactorLU(m).LogDet()
	if logAbs, sign := f.LogDet(); !(math.Abs(logAbs-wantLog) < 1e-9) || sign != wantSign {
		t.Errorf("%s: log det %g with sign %g, want %g and %g", name, logAbs, sign, wantLog, wantSign)
	}
	for _, width := range []int{1, 5, 70} {
		for _, transpose := range []bool{false, true} {
			b := random.New(3, "b").Gaussian(m.Rows, width)
			x := dense.HStack(b, b).ColRange(0, width) // with padding
			if err := f.Solve(t.Context(), x, transpose); err != nil {
				t.Fatal(err)
			}
			if dense.Gemm(transpose, false, -1, m, x, 1, b); !(b.Norm() < 1e-15*m.Norm()*x.Norm()) {
				t.Errorf("%s, %d columns, transpose %t: residual %g", name, width, transpose, b.Norm())
			}
		}
	}
}

// Lopsided bands make the two ends differ, and tiny ones leave them little to do.
func TestNarrowBandsUnderEveryRule(t *testing.T) {
	for _, c := range [][3]int{{1, 0, 0}, {4, 1, 0}, {9, 0, 2}, {8, 1, 1}, {41, 3, 1}, {40, 0, 9}, {131, 11, 20}, {700, 2, 5}, {600, 1, 1}, {500, 12, 7}} {
		n, lower, upper := c[0], c[1], c[2]
		m := random.New(4, "band").Gaussian(n, n)
		rowStart, col, val := []int{0}, []int32{}, []float64{}
		for i := range n {
			for j, v := range m.Row(i) {
				if j < i-lower || j > i+upper {
					m.Set(i, j, 0)
				} else {
					col, val = append(col, int32(j)), append(val, v)
				}
			}
			rowStart = append(rowStart, len(col))
		}
		p, err := NewPlan(t.Context(), rowStart, col)
		if err != nil || !p.band.narrow {
			t.Fatalf("%v: not taken for a narrow band: %v", c, err)
		}
		for pivoting, shift := range map[Pivoting]float64{Partial: 1.5, Positive: 40, Diagonal: -40} {
			shifted := m.Clone()
			shifted.AddScaled(shift, dense.Eye(n))
			f, err := p.Factor(t.Context(), Matrix{Values: val, Shift: shift}, pivoting)
			if err != nil {
				t.Fatal(c, pivoting, err)
			}
			checkFactors(t, fmt.Sprint(c, pivoting), f, shifted)
		}
	}
}

func TestMeshIsDissected(t *testing.T) {
	const side, n = 100, 100 * 100
	rowStart, col := shuffled(n, shapes(side)["grid"].of)
	p, err := NewPlan(t.Context(), rowStart, col)
	if err != nil || p.dissection == nil || p.dissection.root.entries > 80*n {
		t.Fatalf("a grid was not dissected well: %v", err)
	}
	val := random.New(2, "mesh").Gaussian(1, len(col)).Data
	// The first needs exchanges of rows, and so falls back on the band.
	for _, shift := range []float64{0.1, 9} {
		f, err := p.Factor(t.Context(), Matrix{Values: val, Shift: shift}, Partial)
		if err != nil {
			t.Fatal(err)
		}
		if _, isFrontal := f.(reordered).Factors.(*frontal); isFrontal != (shift > 1) {
			t.Errorf("shift %g: frontal is %t", shift, isFrontal)
		}
		b := random.New(3, "b").Gaussian(n, 2)
		x, back := b.Clone(), dense.New(n, 2)
		if err := f.Solve(t.Context(), x, false); err != nil {
			t.Fatal(err)
		}
		dense.SparseMul(back, rowStart, col, val, x)
		back.AddScaled(shift, x)
		if back.AddScaled(-1, b); !(back.Norm() < 1e-13*x.Norm()) {
			t.Errorf("shift %g: residual %g", shift, back.Norm())
		}
	}
}

func TestTreeIsPruned(t *testing.T) {
	const n = 1 << 14
	rowStart, col := shuffled(n, networks(n)["tree"].of)
	p, err := NewPlan(t.Context(), rowStart, col)
	if err != nil || p.dissection == nil || p.dissection.entries() > 8*n {
		t.Fatalf("a tree fills in: %v", err)
	}
	f, err := p.Factor(t.Context(), Matrix{Values: random.New(2, "tree").Gaussian(1, len(col)).Data, Shift: 0.1}, Partial)
	if err != nil {
		t.Fatal(err)
	}
	if c, ok := f.(reordered).Factors.(*columns); !ok || len(c.l.rows)+len(c.u.rows) > 4*n {
		t.Error("exchanges of rows make a tree fill in")
	}
}

func networks(n int) map[string]shape {
	pick := random.New(5, "network").Rand()
	return map[string]shape{
		"tree":   {of: func(i int) []int { return []int{(i - 1) / 2, 2*i + 1, 2*i + 2} }},
		"forest": {of: func(i int) []int { return []int{i - pick.IntN(9) - 1} }},
		"random": {of: func(int) []int { return []int{pick.IntN(n), pick.IntN(n), pick.IntN(n)} }},
	}
}

func TestDissectionAgreesWithDenseElimination(t *testing.T) {
	const side, n = 15, 15 * 15
	all := shapes(side)
	maps.Copy(all, networks(n))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		rowStart, col := shuffled(n, all[name].of)
		val, scale := random.New(2, name).Gaussian(1, len(col)).Data, slices.Repeat([]float64{1, 2, 4}, n/3)
		shifted := func(shift float64) dense.Mat {
			m := dense.Eye(n)
			m.Scale(shift)
			for i := range n {
				for k := rowStart[i]; k < rowStart[i+1]; k++ {
					m.Row(i)[col[k]] += val[k]
				}
			}
			m.ScaleRows(scale)
			return m
		}
		pat := pattern{rowStart, col}
		g := newGraph(pat)
		core, twigs := g.prune(t.Context())
		for _, d := range []*dissection{dissect(pat, g, nil, g, nil), dissect(pat, g, []int{5, 100}, g, nil), dissect(pat, g, []int{5, 100}, core, twigs)} {
			f, err := d.factor(t.Context(), &Matrix{val, 40, scale}, Positive)
			if err != nil {
				t.Fatal(name, err)
			}
			checkFactors(t, name, f, shifted(40))
			if _, err := d.factor(t.Context(), &Matrix{Values: val}, Positive); !errors.Is(err, ErrPivot) {
				t.Errorf("%s without the shift: %v", name, err)
			}

			if f, err = d.factorByColumns(t.Context(), &Matrix{val, 0.3, scale}, n*n); err != nil {
				t.Fatal(name, err)
			}
			checkFactors(t, name+" by columns", f, shifted(0.3))
			if _, err := d.factorByColumns(t.Context(), &Matrix{val, 0.3, scale}, 5); !errors.Is(err, errTooMuchFill) {
				t.Errorf("%s past the limit: %v", name, err)
			}
			if _, err := d.factorByColumns(t.Context(), &Matrix{Values: make([]float64, len(col))}, n*n); !errors.Is(err, ErrPivot) {
				t.Errorf("%s with zeros: %v", name, err)
			}
		}
	}
}
