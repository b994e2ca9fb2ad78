package linop_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/internal/sparse"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

func vecFunc(m *mat.Dense) linop.VecFunc {
	by := func(m mat.Matrix) func(context.Context, []float64, []float64) error {
		return func(_ context.Context, dst, x []float64) error {
			for i := range dst {
				for j, v := range x {
					dst[i] += m.At(i, j) * v
				}
			}
			clear(x) // a copy, so this must do no harm
			return nil
		}
	}
	rows, cols := m.Dims()
	return linop.VecFunc{Rows: rows, Cols: cols, Apply: by(m), ApplyT: by(m.T())}
}

func TestOperatorsMultiplyAndCheckShapes(t *testing.T) {
	m, square := gaussian(1, 7, 4), gaussian(2, 5, 5)
	d := linop.NewDense(m)
	var shifted, gram mat.Dense
	shifted.Sub(square, mat.NewDiagDense(5, []float64{2, 2, 2, 2, 2}))
	gram.Mul(m.T(), m)
	for name, c := range map[string]struct {
		a    linop.Operator
		want mat.Matrix
	}{
		"dense":      {d, m},
		"sparse":     {sparseOf(square), square},
		"func":       {linop.Func{Rows: 7, Cols: 4, Apply: d.Mul, ApplyT: d.MulT}, m},
		"vector":     {vecFunc(m), m},
		"transposed": {linop.Transposed(vecFunc(m)), m.T()},
		"shifted":    {linop.Shifted(vecFunc(square), -2), &shifted},
		"symmetric":  {linop.AsSymmetric(linop.Func{Rows: 4, Apply: linop.NewDense(&gram).Mul}), &gram},
	} {
		checkOperator(t, name, c.a, c.want, 1e-14)
		rows, cols := c.a.Dims()
		checkError(t, c.a.Mul(t.Context(), gaussian(1, rows, 2), gaussian(1, cols+1, 2)), "with one vector in each column")
		checkError(t, c.a.Mul(t.Context(), gaussian(1, rows, 3), gaussian(1, cols, 2)), "its destination is")
		checkError(t, c.a.Mul(t.Context(), new(mat.Dense), gaussian(1, cols, 2)), "not an empty one")
	}
}

func TestMissingPartsAreErrors(t *testing.T) {
	x := gaussian(1, 3, 1)
	forward := linop.Func{Rows: 3, Apply: linop.NewDense(gaussian(1, 3, 3)).Mul}
	for _, a := range []linop.Operator{forward, linop.Shifted(forward, 1), linop.VecFunc{Rows: 3}} {
		if _, err := tryProduct(t.Context(), a, x, true); !errors.Is(err, linop.ErrNoTranspose) {
			t.Errorf("got %v", err)
		}
	}
	_, err := tryProduct(t.Context(), linop.Func{Rows: 3}, x, false)
	checkError(t, err, "has no Apply")
	_, err = tryProduct(t.Context(), linop.AsSymmetric(linop.NewDense(gaussian(1, 2, 3))), x, false)
	checkError(t, err, "symmetry needs a square operator")
}

func TestViewsKeepCapabilities(t *testing.T) {
	has := func(a linop.Operator) (c [3]bool) {
		_, c[0] = a.(linop.Incremental)
		_, c[1] = a.(linop.Composite)
		_, c[2] = a.(linop.Factorer)
		return c
	}
	m := gaussian(1, 6, 6)
	for _, a := range []linop.Operator{linop.Func{Rows: 6}, vecFunc(m), linop.NewDense(m), must(linop.MatrixFunc(vecFunc(m), linop.Exp))} {
		for _, v := range []linop.Operator{linop.AsSymmetric(a), linop.Transposed(a), linop.Shifted(a, 1)} {
			if has(v) != has(a) {
				t.Errorf("a view of %T has %v, not %v", a, has(v), has(a))
			}
		}
	}

	v := linop.Transposed(linop.Shifted(linop.NewDense(m), 3))
	var want mat.Dense
	if err := want.Inverse(entries(linop.Shifted(v, 1))); err != nil {
		t.Fatal(err)
	}
	checkOperator(t, "factors", must(v.(linop.Factorer).Factor(t.Context(), 1)), &want, 1e-12)

	slow, x, dst := linop.Shifted(vecFunc(m), 3), gaussian(2, 6, 3), gaussian(3, 6, 3)
	final, reported := product(t, slow, x, true), 0
	err := slow.(linop.Incremental).MulIncremental(t.Context(), dst, x, true, func(lo, hi int) error {
		if reported += hi - lo; !mat.Equal(dst.Slice(0, 6, lo, hi), final.Slice(0, 6, lo, hi)) {
			t.Errorf("column %d was reported before it was final", lo)
		}
		return nil
	})
	if err != nil || reported != 3 {
		t.Errorf("%d columns reported, %v", reported, err)
	}
}

func TestNewSparseSortsAndSums(t *testing.T) {
	rng := random.New(1, "triplets").Rand()
	for _, size := range [][3]int{{9, 5, 80}, {900, 3, 30}, {3, 900, 30}, {20, 20, 0}} {
		rows, cols := size[0], size[1]
		want, places := mat.NewDense(rows, cols, nil), map[[2]int]bool{}
		var (
			is, js []int
			values []float64
		)
		for k := range size[2] {
			i, j, v := rng.IntN(rows)/2*2, rng.IntN(cols), float64(k%3)
			is, js, values = append(is, i, i), append(js, j, j), append(values, v, v)
			want.Set(i, j, want.At(i, j)+2*v)
			places[[2]int{i, j}] = true
		}
		s := must(linop.NewSparse(rows, cols, is, js, values))
		if s.NNZ() != len(places) || s.T().T() != s {
			t.Errorf("%v: %d entries, want %d", size, s.NNZ(), len(places))
		}
		checkOperator(t, "triplets", s, want, 1e-14)
		rowStart, col, val := s.CSR()
		if !slices.Equal(slices.Collect(must(linop.NewCSR(rows, cols, rowStart, col, val)).Entries()), slices.Collect(s.Entries())) {
			t.Errorf("%v: the compressed rows differ", size)
		}
	}
}

func TestNearlyEmptySparseIsSmall(t *testing.T) {
	const n = 1 << 30
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := must(linop.NewSparse(n, n, []int{n - 1, 4, n - 1}, []int{7, 9, 7}, []float64{1, 2, 3})).T()
	runtime.ReadMemStats(&after)
	want := []linop.Entry{{Row: 7, Col: n - 1, Value: 4}, {Row: 9, Col: 4, Value: 2}}
	if got := slices.Collect(s.Entries()); !slices.Equal(got, want) || after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("%v in %d bytes", got, after.TotalAlloc-before.TotalAlloc)
	}
}

func TestSparseErrors(t *testing.T) {
	errorOf := func(_ *linop.Sparse, err error) error { return err }
	one, two := []float64{1}, []float64{1, 2}
	checkError(t, errorOf(linop.NewSparse(0, 2, nil, nil, nil)), "not 0×2")
	checkError(t, errorOf(linop.NewSparse(2, 2, []int{0}, nil, one)), "a row and a column for each value")
	checkError(t, errorOf(linop.NewSparse(2, 2, []int{0}, []int{2}, one)), "entry (0, 2)")
	checkError(t, errorOf(linop.NewCSR(2, 2, []int{0, 5, 1}, []int32{0}, one)), "row starts")
	checkError(t, errorOf(linop.NewCSR(1, 2, []int{0, 1}, []int32{-1}, one)), "entry (0, -1)")
	checkError(t, errorOf(linop.NewCSR(1, 2, []int{0, 2}, []int32{1, 1}, two)), "must increase")
}

func TestToDenseReadsTheNarrowSide(t *testing.T) {
	for _, size := range [][2]int{{300, 270}, {270, 300}, {1, 5}} {
		m := gaussian(1, size[0], size[1])
		black := &box{Operator: linop.NewDense(m)}
		if !mat.Equal(entries(black), m) || black.vectors != min(size[0], size[1]) {
			t.Errorf("%v: wrong entries, or %d products", size, black.vectors)
		}
		if !mat.Equal(entries(linop.Func{Rows: size[0], Cols: size[1], Apply: black.Mul}), m) {
			t.Errorf("%v: wrong entries without a transpose", size)
		}
	}
	_, err := linop.ToDense(t.Context(), linop.Func{Rows: 1 << 20})
	checkError(t, err, "cannot store a 1048576×1048576 matrix densely")
}

// One vector takes a path of its own through a full band, which a gap or a stray entry must leave.
func TestBandTimesOneVector(t *testing.T) {
	for _, c := range [][4]int{{1, 0, 0}, {9, 0, 0}, {16, 1, 1}, {43, 0, 3}, {70, 5, 2}, {20, 9, 9}, {50, 2, 2, 1}, {70001, 1, 0}} {
		n, lower, upper, stray := c[0], c[1], c[2], c[3]
		a := build(n, func(add func(i, j int, v float64)) {
			for i := range n {
				for j := i - lower; j <= i+upper; j++ {
					if i == n/2 && j == i+upper {
						j += stray
					}
					add(i, j, math.Sin(float64(3*i+j*j%7+1)))
				}
			}
		})
		pair := gaussian(1, n, 2)
		for _, transpose := range []bool{false, true} {
			want := dense.Of(product(t, a, pair, transpose)).ColRange(0, 1).Clone()
			x, got := dense.Of(pair).ColRange(0, 1).Clone(), mat.DenseCopyOf(gaussian(2, n, 1))
			if err := linop.Apply(t.Context(), got, a, x.Dense(), transpose); err != nil {
				t.Fatal(err)
			}
			checkClose(t, fmt.Sprint(c, transpose), got, want.Dense(), 1e-15)
		}
	}
}

func TestDiagonal(t *testing.T) {
	for _, shape := range [][2]int{{3, 3}, {3, 5}, {5, 3}, {40, 3}} {
		want := mat.NewDense(shape[0], shape[1], nil)
		for i := range 3 {
			want.Set(i, i, float64(i+1))
		}
		d := (*linop.Sparse)(must(sparse.Diagonal(shape[0], shape[1], []float64{1, 2, 3})))
		checkOperator(t, fmt.Sprint(shape), d, want, 0)
		if d.IsSymmetric() != (shape[0] == shape[1]) {
			t.Errorf("%v: symmetric is %t", shape, d.IsSymmetric())
		}
	}
	_, err := sparse.Diagonal(2, 3, nil)
	checkError(t, err, "has 2 entries, not 0")
}

func TestOneEntrySpoilsSymmetry(t *testing.T) {
	const n = 12
	for spoilt := -1; spoilt < n*n; spoilt++ {
		s := build(n, func(add func(i, j int, v float64)) {
			for k := range n * n {
				if i, j := k/n, k%n; k == spoilt {
					add(i, j, -1)
				} else if max(i-j, j-i) <= 2 {
					add(i, j, float64(i*j))
				}
			}
		})
		if s.IsSymmetric() != (spoilt < 0 || spoilt%(n+1) == 0) {
			t.Errorf("entry %d: symmetric is %t", spoilt, s.IsSymmetric())
		}
	}
}

func TestAssembleSumsAcrossStripes(t *testing.T) {
	const rows, cols = 1001, 70
	rng, want := random.New(1, "triplets").Rand(), mat.NewDense(rows, cols, nil)
	runs := make([][]sparse.Triplet, 5)
	for k := range 100000 {
		i, j, v := rng.IntN(rows), rng.IntN(cols), float64(k%7)
		runs[k%5] = append(runs[k%5], sparse.Triplet{Row: int32(i), Col: int32(j), Value: v})
		want.Set(i, j, want.At(i, j)+v)
	}
	s := (*linop.Sparse)(must(sparse.Assemble(rows, cols, runs, 0)))
	rowStart, col, val := s.CSR()
	checkOperator(t, "sum", must(linop.NewCSR(rows, cols, rowStart, col, val)), want, 1e-14)
}
