package hss_test

import (
	"context"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

func factor(t testing.TB, model family.Model, shift float64) linop.Factorization {
	t.Helper()
	f, err := model.(linop.Factorer).Factor(context.Background(), shift)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func entries(t testing.TB, name string, n int) dense.Mat {
	t.Helper()
	return testkit.Entries(t, testkit.Gallery(t, name, n))
}

func relativeError(t testing.TB, a dense.Mat, model linop.Operator) float64 {
	t.Helper()
	return testkit.TrueError(t, a, model) / a.Norm()
}

// outside returns rows lo to hi−1 of a, with their diagonal block zeroed.
func outside(a dense.Mat, lo, hi int) dense.Mat {
	rows := a.RowRange(lo, hi).Clone()
	rows.ColRange(lo, hi).Zero()
	return rows
}

// greedyError returns the error of cutting each node's block row and column to
// the given rank, children first. It works on the entries, with gonum's SVD, and
// shares no code with the family.
func greedyError(a dense.Mat, rank, leaf int) float64 {
	b := a.Clone()
	cutRows := func(lo, hi int) {
		rows := outside(b, lo, hi)
		var svd mat.SVD
		var u mat.Dense
		svd.Factorize(dense.MulT(rows, rows).Dense(), mat.SVDThinU)
		svd.UTo(&u)
		weak := dense.Of(&u).ColRange(min(rank, hi-lo), hi-lo)
		b.RowRange(lo, hi).AddScaled(-1, dense.Mul(weak, dense.TMul(weak, rows)))
	}
	levels := [][][2]int{{{0, a.Rows}}}
	for depth := 0; len(levels[depth]) > 0; depth++ {
		var next [][2]int
		for _, v := range levels[depth] {
			if mid := (v[0] + v[1]) / 2; v[1]-v[0] > leaf {
				next = append(next, [2]int{v[0], mid}, [2]int{mid, v[1]})
			}
		}
		levels = append(levels, next)
	}
	for _, level := range slices.Backward(levels[1:]) {
		for range 2 {
			for _, v := range level {
				cutRows(v[0], v[1])
			}
			b = b.T()
		}
	}
	return testkit.Distance(a, b)
}

// checkMember requires a model's tiles to cover it once, and its entries to have
// the given rank outside every node's diagonal block.
func checkMember(t *testing.T, model family.Model, rank, leaf int) {
	t.Helper()
	b := testkit.Entries(t, model)
	sides := []dense.Mat{b, b.T()}
	tiles, _ := model.(family.TiledModel).Tiles()
	area := 0
	for _, tile := range tiles {
		area += tile.Rows * tile.Cols
		if tile.Dense && tile.Rows > leaf || tile.Rank > rank {
			t.Fatalf("tile %+v", tile)
		}
		for _, side := range sides {
			if s := dense.SingularValues(outside(side, tile.Row, tile.Row+tile.Rows)); len(s) > rank && s[rank] > 1e-12*b.Norm() {
				t.Fatalf("the rows or columns of %+v have the singular values %v", tile, s[:rank+1])
			}
		}
	}
	if area != b.Rows*b.Cols {
		t.Errorf("the tiles cover %d entries of %d", area, b.Rows*b.Cols)
	}
}
