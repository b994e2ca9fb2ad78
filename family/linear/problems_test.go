package linear_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/linear"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/krylov"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// basis is a list of matrices, each given by its entries.
type basis struct {
	rows, cols int
	members    [][]linop.Entry
}

func (b basis) family() linear.Family {
	var f linear.Family
	for _, entries := range b.members {
		f.Basis = append(f.Basis, sparse(b.rows, b.cols, entries))
	}
	return f
}

func sparse(rows, cols int, entries []linop.Entry) *linop.Sparse {
	var is, js []int
	var values []float64
	for _, e := range entries {
		is, js, values = append(is, e.Row), append(js, e.Col), append(values, e.Value)
	}
	s, err := linop.NewSparse(rows, cols, is, js, values)
	if err != nil {
		panic(err)
	}
	return s
}

func (b basis) plus(c basis) basis {
	return basis{b.rows, b.cols, append(b.members[:len(b.members):len(b.members)], c.members...)}
}

func (b basis) combination(weights []float64) dense.Mat {
	a := dense.New(b.rows, b.cols)
	for k, entries := range b.members {
		for _, e := range entries {
			a.Row(e.Row)[e.Col] += weights[k] * e.Value
		}
	}
	return a
}

func (b basis) member() dense.Mat {
	return b.combination(random.New(1, "weights").Gaussian(len(b.members), 1).Col(0))
}

// best returns the least distance from a to the span, found by conjugate
// gradients on the normal equations of the members as they are.
func (b basis) best(t testing.TB, a dense.Mat) float64 {
	t.Helper()
	inner := func(m dense.Mat) dense.Mat {
		products := dense.New(len(b.members), 1)
		for k, entries := range b.members {
			for _, e := range entries {
				products.Data[k] += e.Value * m.At(e.Row, e.Col)
			}
		}
		return products
	}
	normal := func(_ context.Context, dst, x dense.Mat) error {
		dst.CopyFrom(inner(b.combination(x.Col(0))))
		return nil
	}
	weights := dense.New(len(b.members), 1)
	if _, err := krylov.CG(t.Context(), weights, normal, inner(a), krylov.Options{Tol: 1e-12}); err != nil {
		t.Fatal(err)
	}
	return testkit.Distance(a, b.combination(weights.Col(0)))
}

// classes has a matrix of ones for each class from 0 on. A negative class is in none.
func classes(rows, cols int, class func(i, j int) int) basis {
	b := basis{rows: rows, cols: cols}
	for i := range rows {
		for j := range cols {
			if k := class(i, j); k >= 0 {
				for len(b.members) <= k {
					b.members = append(b.members, nil)
				}
				b.members[k] = append(b.members[k], linop.Entry{Row: i, Col: j, Value: 1})
			}
		}
	}
	return b
}

// units has a matrix for each place of a pattern.
func units(n int, in func(i, j int) bool) basis {
	count := -1
	return classes(n, n, func(i, j int) int {
		if !in(i, j) {
			return -1
		}
		count++
		return count
	})
}

func band(n, half int) basis {
	return units(n, func(i, j int) bool { return max(i-j, j-i) <= half })
}
func firstRow(n int) basis     { return units(n, func(i, _ int) bool { return i == 0 }) }
func firstColumn(n int) basis  { return units(n, func(_, j int) bool { return j == 0 }) }
func corner(n, size int) basis { return units(n, func(i, j int) bool { return max(i, j) < size }) }
func blocks(n, size int) basis { return units(n, func(i, j int) bool { return i/size == j/size }) }
func staircase(n int) basis    { return units(n, func(i, j int) bool { return (i+1)*(j+1) <= n }) }
func arrowhead(n int) basis {
	return units(n, func(i, j int) bool { return i == j || i == 0 || j == 0 })
}

func toeplitz(rows, cols int) basis {
	return classes(rows, cols, func(i, j int) int { return i - j + cols - 1 })
}

// stripes has the first few diagonals, from the main one up, each as one matrix.
func stripes(n, count int) basis {
	return classes(n, n, func(i, j int) int {
		if j-i >= count {
			return -1
		}
		return j - i
	})
}

func hankel(n int) basis { return classes(n, n, func(i, j int) int { return i + j }) }

// springs has the stiffness matrix of each edge of a grid.
func springs(width, height int) basis {
	n := width * height
	b := basis{rows: n, cols: n}
	join := func(i, j int) {
		b.members = append(b.members, []linop.Entry{
			{Row: i, Col: i, Value: 1}, {Row: j, Col: j, Value: 1}, {Row: i, Col: j, Value: -1}, {Row: j, Col: i, Value: -1},
		})
	}
	for i := range n {
		if (i+1)%width > 0 {
			join(i, i+1)
		}
		if i+width < n {
			join(i, i+width)
		}
	}
	return b
}

// hiddenRow has a first row of free entries that shows only in differences of members.
func hiddenRow(n int) basis {
	b := basis{rows: n, cols: n}
	for j := 1; j < n-1; j++ {
		own := []linop.Entry{{Row: j, Col: j, Value: 1}, {Row: j + 1, Col: j + 1, Value: 0.5}}
		b.members = append(b.members, own, append(own[:2:2], linop.Entry{Row: 0, Col: j, Value: 0.01}))
	}
	return b
}

// bumps has wide Gaussian bumps along the diagonal, which are nearly dependent.
func bumps(n int) basis {
	b := basis{rows: n, cols: n, members: make([][]linop.Entry, n)}
	for k := range n {
		for i := max(k-20, 0); i < min(k+21, n); i++ {
			b.members[k] = append(b.members[k], linop.Entry{Row: i, Col: i, Value: math.Exp(-float64((i-k)*(i-k)) / 9)})
		}
	}
	return b
}

// drawn has q dense matrices.
func drawn(q int, draw func(s *random.Stream) dense.Mat) basis {
	var b basis
	stream := random.New(1, "basis")
	for range q {
		m := draw(stream)
		var entries []linop.Entry
		for i := range m.Rows {
			for j, v := range m.Row(i) {
				entries = append(entries, linop.Entry{Row: i, Col: j, Value: v})
			}
		}
		b = basis{m.Rows, m.Cols, append(b.members, entries)}
	}
	return b
}

func gaussian(q, rows, cols int) basis {
	return drawn(q, func(s *random.Stream) dense.Mat { return s.Gaussian(rows, cols) })
}

// subspace has matrices whose columns all lie in one random subspace.
func subspace(q, n, rank int) basis {
	u := random.New(2, "subspace").Gaussian(n, rank)
	return drawn(q, func(s *random.Stream) dense.Mat { return dense.Mul(u, s.Gaussian(rank, n)) })
}

// residuals are ways for A to differ from a member, made from Gaussian noise.
var residuals = []struct {
	name  string
	entry func(i, j int, noise dense.Mat) float64
}{
	{"flat", func(i, j int, g dense.Mat) float64 { return g.At(i, j) }},
	{"one row", func(i, j int, g dense.Mat) float64 { return g.At(i, j) * indicator(i == 0) }},
	{"three rows", func(i, j int, g dense.Mat) float64 { return g.At(i, j) * indicator(i >= 2 && i < 5) }},
	{"row and flat", func(i, j int, g dense.Mat) float64 {
		return g.At(i, j) * (1 + math.Sqrt(float64(g.Rows))*indicator(i == g.Rows-1))
	}},
	{"rank one", func(i, j int, g dense.Mat) float64 { return g.At(i, 0) * g.At(0, j) }},
	{"one entry", func(i, j int, g dense.Mat) float64 { return indicator(i == 7 && j == g.Cols-3) }},
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// near returns a member plus a residual of a tenth its size.
func (b basis) near(residual int) dense.Mat {
	a, e, g := b.member(), dense.New(b.rows, b.cols), random.New(1, "residual").Gaussian(b.rows, b.cols)
	for i := range e.Rows {
		for j := range e.Cols {
			e.Set(i, j, residuals[residual].entry(i, j, g))
		}
	}
	a.AddScaled(0.1*a.Norm()/e.Norm(), e)
	return a
}

// learn runs the driver, with checks off unless the options ask for them. It
// may miss its target but must not fail.
func learn(t testing.TB, a linop.Operator, f family.Family, opt family.Options) *family.Result {
	t.Helper()
	if opt.Check == 0 {
		opt.Check = family.NoCheck
	}
	res, err := family.Learn(t.Context(), a, f, opt)
	if err != nil && !errors.Is(err, family.ErrTargetNotMet) {
		t.Fatal(err)
	}
	return res
}
