package hodlr_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
)

// learn returns the result for a hidden matrix and its true error.
func learn(t testing.TB, a dense.Mat, f family.Family, opt family.Options) (*family.Result, float64) {
	t.Helper()
	res := testkit.Learn(t, testkit.NewBox(a), f, opt)
	return res, testkit.TrueError(t, a, res.Model)
}

// eachBlock visits the low-rank blocks of a, for a leaf size.
func eachBlock(a dense.Mat, leaf int, visit func(block dense.Mat)) {
	if n, h := a.Rows, a.Rows/2; n > leaf {
		visit(a.Slice(0, h, h, n))
		visit(a.Slice(h, n, 0, h))
		eachBlock(a.Slice(0, h, 0, h), leaf, visit)
		eachBlock(a.Slice(h, n, h, n), leaf, visit)
	}
}

// optimum returns the least error of hodlr:rank with the default leaves, by gonum's SVD.
func optimum(a dense.Mat, rank int) (least float64) {
	eachBlock(a, 4*rank, func(block dense.Mat) {
		var svd mat.SVD
		svd.Factorize(block.Dense(), mat.SVDNone)
		for _, s := range svd.Values(nil)[rank:] {
			least = math.Hypot(least, s)
		}
	})
	return least
}

// generic returns a member whose blocks share nothing.
func generic(n, rank int, symmetric bool) dense.Mat {
	stream := random.New(0, "generic")
	a := stream.Gaussian(n, n)
	eachBlock(a, 4*rank, func(block dense.Mat) {
		dense.Gemm(false, true, 3/math.Sqrt(float64(n)), stream.Gaussian(block.Rows, rank), stream.Gaussian(block.Cols, rank), 0, block)
	})
	for i := 0; symmetric && i < n; i++ {
		for j := range i {
			a.Set(j, i, a.At(i, j))
		}
	}
	return a
}

// hardCase returns the matrix of arXiv 2407.04686 on which plain peeling at
// rank 1 multiplies its errors. Its size is a power of two.
func hardCase(n int) dense.Mat {
	a := dense.New(n, n)
	for i := 0; i < n; i += 2 {
		a.Set(i, 0, 1)
	}
	for i := 2; i <= n; i *= 2 {
		a.Set(i-1, 1, 1e8)
	}
	return a
}
