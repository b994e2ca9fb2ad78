package butterfly

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// nonuniform returns a cosine transform between sorted random points.
func nonuniform(rows, cols int) dense.Mat {
	rng := random.New(1, "points").Rand()
	points := func(n int) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = rng.Float64()
		}
		slices.Sort(x)
		return x
	}
	x, y := points(rows), points(cols)
	return testkit.Fill(rows, cols, func(i, j int) float64 { return math.Cos(math.Pi * float64(min(rows, cols)) * x[i] * y[j]) })
}

// bessel returns a Hankel transform.
func bessel(n int) dense.Mat {
	return testkit.Fill(n, n, func(i, j int) float64 { return math.J0(math.Pi * float64(i*j) / float64(n)) })
}

// chirp returns a symmetric kernel whose ranks grow towards one corner.
func chirp(n int) dense.Mat {
	return testkit.Fill(n, n, func(i, j int) float64 {
		return math.Cos(float64(n) * square(float64(i)/float64(n)) * square(float64(j)/float64(n)))
	})
}

// cuts returns the boundaries of the nodes at each depth, as documented.
func cuts(n, depth int) [][]int {
	all := [][]int{{0, n}}
	for d := range depth {
		next := []int{0}
		for k, hi := range all[d][1:] {
			lo := all[d][k]
			next = append(next, lo+(hi-lo)/2, hi)
		}
		all = append(all, next)
	}
	return all
}

// randomMember multiplies out random sparse factors, from the column leaves to
// the row leaves.
func randomMember(rows, cols, depth, rank int) dense.Mat {
	stream, blocks := random.New(2, "factors"), 1<<depth
	rowLeaves, colLeaves := cuts(rows, depth)[depth], cuts(cols, depth)[depth]
	z := make([]dense.Mat, blocks)
	for j := range z {
		z[j] = dense.New(rank, cols)
		stream.FillGaussian(z[j].ColRange(colLeaves[j], colLeaves[j+1]))
	}
	for level := 1; level <= depth; level++ {
		next, across := make([]dense.Mat, blocks), blocks>>level
		for k := range next {
			from := k/across/2*2*across + 2*(k%across)
			next[k] = dense.Mul(stream.Gaussian(rank, 2*rank), dense.VStack(z[from], z[from+1]))
		}
		z = next
	}
	for i := range z {
		z[i] = dense.Mul(stream.Gaussian(rowLeaves[i+1]-rowLeaves[i], rank), z[i])
	}
	return dense.VStack(z...)
}

// levelTail returns the distance of the blocks of one level of a from a rank.
func levelTail(a dense.Mat, depth, level, rank int) float64 {
	rows, cols := cuts(a.Rows, depth)[level], cuts(a.Cols, depth)[depth-level]
	var total float64
	for i := range len(rows) - 1 {
		for j := range len(cols) - 1 {
			total += tail(dense.SingularValues(a.Slice(rows[i], rows[i+1], cols[j], cols[j+1])), rank)
		}
	}
	return math.Sqrt(total)
}

// hidden returns a gallery operator that does not tell of its symmetry.
func hidden(t testing.TB, spelling string) *testkit.Box {
	t.Helper()
	a, err := gallery.Parse(spelling)
	if err != nil {
		t.Fatal(err)
	}
	return &testkit.Box{A: a}
}

func learn(t testing.TB, a linop.Operator, f Family, opt family.Options) *family.Result {
	t.Helper()
	res, err := family.Learn(context.Background(), a, f, opt)
	if err != nil {
		t.Fatalf("%s, %+v: %v", f, opt, err)
	}
	return res
}
