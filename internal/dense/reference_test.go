package dense

import (
	"math"
	"math/rand/v2"
	"testing"
)

// eachInstructionSet runs test on every set of kernels that this machine has.
func eachInstructionSet(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	defer func() { active = detect() }()
	for active = range detect() + 1 {
		t.Run([...]string{"portable", "AVX2", "AVX-512"}[active], func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// gaussian returns a random matrix without padding.
func gaussian(rng *rand.Rand, rows, cols int) Mat {
	m := New(rows, cols)
	for i := range m.Data {
		m.Data[i] = rng.NormFloat64()
	}
	return m
}

// awkward returns a copy of m at a random stride and alignment. Its padding is
// NaN, so that reading it shows in results and writing it shows in intact.
func awkward(rng *rand.Rand, m Mat) Mat {
	pad := []int{0, 0, 1, 3, 8, 300}[rng.IntN(6)]
	if m.Rows > 2000 {
		pad %= 8
	}
	skip := rng.IntN(8)
	c := corner{make([]float64, skip+m.Rows*(m.Cols+pad)+8)[skip:], m.Cols + pad}.mat(m.Rows, m.Cols)
	for i := range c.Data {
		c.Data[i] = math.NaN()
	}
	for i := range m.Rows {
		copy(c.Row(i), m.Row(i))
	}
	return c
}

func sample(rng *rand.Rand, rows, cols int) Mat { return awkward(rng, gaussian(rng, rows, cols)) }

func intact(t *testing.T, m Mat) {
	t.Helper()
	for i, v := range m.Data {
		if (i >= m.Rows*m.Stride || i%m.Stride >= m.Cols) && !math.IsNaN(v) {
			t.Fatalf("padding of a %d×%d matrix of stride %d was written at %d", m.Rows, m.Cols, m.Stride, i)
		}
	}
}

func tabulate(rows, cols int, entry func(i, j int) float64) Mat {
	m := New(rows, cols)
	for i := range rows {
		for j := range cols {
			m.Set(i, j, entry(i, j))
		}
	}
	return m
}

func plainT(a Mat) Mat { return tabulate(a.Cols, a.Rows, func(i, j int) float64 { return a.At(j, i) }) }

func plainMul(a, b Mat) Mat {
	c := New(a.Rows, b.Cols)
	for i := range a.Rows {
		row := c.Row(i)
		for l, x := range a.Row(i) {
			for j, y := range b.Row(l) {
				row[j] += x * y
			}
		}
	}
	return c
}

func largest(m Mat) (size float64) {
	for i := range m.Rows {
		for _, v := range m.Row(i) {
			size = max(size, math.Abs(v))
		}
	}
	return size
}

// near fails unless got and want differ by at most tol times the largest entry of want.
func near(t *testing.T, what string, got, want Mat, tol float64) {
	t.Helper()
	if got.Rows != want.Rows || got.Cols != want.Cols {
		t.Fatalf("%s: shape %d×%d, want %d×%d", what, got.Rows, got.Cols, want.Rows, want.Cols)
	}
	diff := largest(tabulate(got.Rows, got.Cols, func(i, j int) float64 { return got.At(i, j) - want.At(i, j) }))
	if !(diff <= tol*largest(want)) {
		t.Fatalf("%s (%d×%d): off by %.3g at size %.3g", what, got.Rows, got.Cols, diff, largest(want))
	}
}
