package main

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/finite"
	"github.com/matprobe/matprobe/family/linear"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/family/sum"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// subject is a kind of family, with the tasks and symmetries that it takes.
type subject struct {
	name, takes string
	draw        func(t *trial) instance
}

func (s subject) can(what string) bool { return slices.Contains(strings.Fields(s.takes), what) }

// instance is a family of one size.
type instance struct {
	family  family.Family
	unsized string // the spelling that leaves the size to a target, if there is one
	rank    int    // of lowrank

	points dense.Mat // that the job is given, if any

	member func() dense.Mat // a random one

	// optimum returns the least error in the family, found without the product.
	// Where nobody can find it, it is that of some member, and bounded is set.
	optimum func(a dense.Mat) float64
	bounded bool

	project func(a dense.Mat) dense.Mat // the best member, if it is a linear function of a

	// bestInverse returns the S that minimises ‖I − SA‖, if that is what the family aims at.
	// The optimum is then the error of S⁻¹.
	bestInverse func(a dense.Mat) dense.Mat
}

func subjects() []subject {
	const anyShape = "learn solve rectangular one-sided "
	return []subject{
		{"lowrank", "learn solve fit rectangular psd", lowRank},
		{"diagonal", anyShape + "fit covariance psd", func(t *trial) instance { return masked(t, parse("diagonal"), band(0)) }},
		{"banded", anyShape + "fit covariance psd", banded},
		{"blockdiag", anyShape + "fit covariance psd", blockDiagonal},
		{"pattern", anyShape + "fit covariance psd", scattered},
		{"sparse", anyShape, func(t *trial) instance { return largest(t, false) }},
		{"sparserows", anyShape, func(t *trial) instance { return largest(t, true) }},
		{"toeplitz", anyShape + "fit covariance", averaged("toeplitz", func(i, j, _ int) int { return i - j })},
		{"circulant", "learn solve one-sided fit covariance psd", averaged("circulant", func(i, j, n int) int { return (i - j + n) % n })},
		{"hankel", anyShape + "fit", averaged("hankel", func(i, j, _ int) int { return i + j })},
		{"hodlr", "learn solve fit covariance psd", hodlr},
		{"hss", "learn solve fit covariance psd", hss},
		{"butterfly", "learn rectangular", butterfly},
		{"diagonal+lowrank", "learn solve fit covariance rectangular psd", plusLowRank("diagonal")},
		{"banded+lowrank", "learn solve fit covariance rectangular", plusLowRank("banded")},
		{"blockdiag+lowrank", "learn solve fit rectangular", plusLowRank("blockdiag")},
		{"sparserows+lowrank", "learn solve rectangular", plusLowRank("sparserows")},
		{"linear", anyShape + "fit", span},
		{"finite", anyShape + "fit", list},
		{"auto", anyShape + "fit psd", auto},
		{"near", "learn solve fit one-sided psd points", near},
		{"inverse", "learn solve fit one-sided points", sparseInverse},
		{"multiscale", "learn solve fit psd points", multiscale},
	}
}

func subjectNames() (names []string) {
	for _, s := range subjects() {
		names = append(names, s.name)
	}
	// The families with the most ways to go wrong are drawn more often.
	return append(names, "lowrank", "lowrank", "hss", "diagonal+lowrank", "multiscale")
}

func subjectNamed(name string) subject {
	all := subjects()
	return all[max(0, slices.IndexFunc(all, func(s subject) bool { return s.name == name }))]
}

func parse(format string, args ...any) family.Family {
	f, err := matprobe.Parse(fmt.Sprintf(format, args...))
	check(err)
	return f
}

// tail returns the distance of a from the matrices of the given rank.
func tail(a dense.Mat, rank int) float64 {
	s := dense.SingularValues(a)
	return floats.Norm(s[min(rank, len(s)):], 2)
}

func lowRank(t *trial) instance {
	k := t.between(1, min(30, t.rows/4, t.cols/4))
	return instance{
		family: parse("lowrank:%d", k), unsized: "lowrank", rank: k,
		member:  func() dense.Mat { return t.rotated(t.between((k+1)/2, k)) },
		optimum: func(a dense.Mat) float64 { return tail(a, k) },
	}
}

// subspace returns the instance of a family that is the range of project.
func subspace(t *trial, f family.Family, project func(dense.Mat) dense.Mat) instance {
	return instance{
		family: f, project: project,
		member:  func() dense.Mat { return t.dominant(project(t.random())) },
		optimum: func(a dense.Mat) float64 { return distance(a, project(a)) },
	}
}

func masked(t *trial, f family.Family, holds func(i, j int) bool) instance {
	return subspace(t, f, planewise(func(a dense.Mat) dense.Mat {
		return entries(a.Rows, a.Cols, func(i, j int) float64 { return a.At(i, j) * indicator(holds(i, j)) })
	}))
}

func band(b int) func(i, j int) bool { return func(i, j int) bool { return max(i-j, j-i) <= b } }

func banded(t *trial) instance {
	b := t.between(1, 4)
	in := masked(t, parse("banded:%d", b), band(b))
	in.unsized = "banded"
	return in
}

func blockDiagonal(t *trial) instance {
	s := t.between(2, 10)
	return masked(t, parse("blockdiag:%d", s), func(i, j int) bool { return i/s == j/s })
}

// scattered is a symmetric pattern: the diagonal and a few more places in each row.
func scattered(t *trial) instance {
	n, each := max(t.rows, t.cols), t.between(1, 3)
	mask := dense.Eye(n)
	for range each * n {
		i, j := t.rng.IntN(n), t.rng.IntN(n)
		mask.Set(i, j, 1)
		mask.Set(j, i, 1)
	}
	places := sparse(mask.Slice(0, t.rows, 0, t.cols))
	return masked(t, pattern.Given{Places: places, Name: "scattered"}, func(i, j int) bool { return mask.At(i, j) != 0 })
}

// largest is the family that keeps the largest entries, of each row or in all.
func largest(t *trial, byRow bool) instance {
	each := t.between(3, 6)
	f, count, length := parse("sparserows:%d", each), each, t.cols
	if !byRow {
		f, count, length = parse("sparse:%d", each*t.rows), each*t.rows, t.rows*t.cols
	}
	return instance{
		family: f,
		member: func() dense.Mat {
			n := max(t.rows, t.cols)
			place := t.rng.Perm(n)
			neighbours := func(i, j int) bool { return band(1)(place[i], place[j]) }
			return masked(t, f, neighbours).member()
		},
		optimum: func(a dense.Mat) (rest float64) {
			for group := range slices.Chunk(a.Abs().Data, length) {
				slices.SortFunc(group, func(x, y float64) int { return cmp.Compare(y, x) })
				rest = math.Hypot(rest, floats.Norm(group[count:], 2))
			}
			return rest
		},
	}
}

// averaged is a family whose members are constant on each class of places.
func averaged(name string, class func(i, j, n int) int) func(*trial) instance {
	return func(t *trial) instance {
		return subspace(t, parse("%s", name), planewise(func(a dense.Mat) dense.Mat {
			sums, counts := make([]float64, 2*(a.Rows+a.Cols)), make([]float64, 2*(a.Rows+a.Cols))
			for i := range a.Rows {
				for j, v := range a.Row(i) {
					sums[a.Cols+class(i, j, a.Cols)] += v
					counts[a.Cols+class(i, j, a.Cols)]++
				}
			}
			floats.Div(sums, counts)
			return entries(a.Rows, a.Cols, func(i, j int) float64 { return sums[a.Cols+class(i, j, a.Cols)] })
		}))
	}
}

// hodlrOptimum returns the distance of a from the HODLR matrices of a rank and leaf size.
func hodlrOptimum(a dense.Mat, rank, leaf int) float64 {
	n, h := a.Rows, a.Rows/2
	if n <= leaf {
		return 0
	}
	return floats.Norm([]float64{
		tail(a.Slice(0, h, h, n), rank), tail(a.Slice(h, n, 0, h), rank),
		hodlrOptimum(a.Slice(0, h, 0, h), rank, leaf), hodlrOptimum(a.Slice(h, n, h, n), rank, leaf),
	}, 2)
}

// semiseparable returns a matrix whose blocks off the diagonal have the given rank.
func (t *trial) semiseparable(rank int) dense.Mat {
	part := func() dense.Mat { return dense.MulT(t.normal(t.rows, rank), t.normal(t.rows, rank)) }
	upper, lower, reach := part(), part(), t.logUniform(5, 1000)
	if t.symmetric() {
		lower = upper.T()
	} else if t.plainSymmetric() {
		lower = upper.As(dense.PlainTransposed)
	}
	decay := func(i, j int) float64 { return math.Exp(-math.Abs(float64(i-j)) / reach) }
	upper.MulEntries(entries(t.rows, t.rows, func(i, j int) float64 { return indicator(i <= j) * decay(i, j) }))
	lower.MulEntries(entries(t.rows, t.rows, func(i, j int) float64 { return indicator(i > j) * decay(i, j) }))
	upper.AddScaled(1, lower)
	return t.dominant(upper)
}

func hodlr(t *trial) instance {
	k := t.between(1, 6)
	return instance{
		family: parse("hodlr:%d", k), unsized: "hodlr",
		member:  func() dense.Mat { return t.semiseparable(k) },
		optimum: func(a dense.Mat) float64 { return hodlrOptimum(a, k, 4*k) },
	}
}

func hss(t *trial) instance {
	k := t.between(2, 8)
	return instance{
		family: parse("hss:%d", k), unsized: "hss", bounded: true,
		member: func() dense.Mat { return t.semiseparable(k / 2) }, optimum: dense.Mat.Norm,
	}
}

// butterfly's member is only near one: a cosine or Fourier transform on uneven points.
func butterfly(t *trial) instance {
	return instance{
		family: parse("butterfly:%d", t.between(4, 12)), unsized: "butterfly", bounded: true, optimum: dense.Mat.Norm,
		member: func() dense.Mat {
			x, frequency := t.line(max(t.rows, t.cols)), t.logUniform(0.2, 2)*float64(min(t.rows, t.cols))
			if t.field() == dense.Complex {
				return entries(t.rows, t.cols, func(i, j int) complex128 { return cmplx.Rect(1, frequency*x[i]*x[j]) })
			}
			return entries(t.rows, t.cols, func(i, j int) float64 { return math.Cos(frequency * x[i] * x[j]) })
		},
	}
}

func plusLowRank(name string) func(*trial) instance {
	return func(t *trial) instance {
		first, k := subjectNamed(name).draw(t), t.between(1, min(12, t.rows/8, t.cols/8))
		f := sum.Family{First: first.family, Rank: k}
		in := instance{
			family: f, bounded: true,
			optimum: func(a dense.Mat) float64 { return min(first.optimum(a), tail(a, k)) },
			member: func() dense.Mat {
				s, l := first.member(), t.rotated(k)
				s.AddScaled(t.logUniform(0.1, 10)*s.Norm()/l.Norm(), l)
				return s
			},
		}
		if name == "diagonal" && t.is("task", "covariance") {
			in.unsized = "diagonal+lowrank"
		}
		return in
	}
}

// span is the combinations of the identity and of blocks that overlap, as the
// elements of a mesh do.
func span(t *trial) instance {
	q, n := t.between(3, 24), min(t.rows, t.cols)
	var basis []linop.Operator
	flat := t.field().New(q, t.rows*t.cols)
	for k := range q {
		b, g := flat.RowRange(k, k+1).Reshape(t.rows, t.cols), t.random()
		lo, hi := max(0, k-1)*n/q, (k+1)*n/q
		b.Slice(lo, hi, lo, hi).CopyFrom(g.Slice(lo, hi, lo, hi))
		if k == 0 {
			b.Slice(0, n, 0, n).CopyFrom(dense.Eye(n))
		}
		basis = append(basis, sparse(b))
	}
	flat.Conjugate()
	return subspace(t, linear.Family{Basis: basis}, func(a dense.Mat) dense.Mat {
		weights := dense.LeastSquares(dense.MulT(flat, flat), dense.Mul(flat, a.Clone().Reshape(flat.Cols, 1)))
		return dense.TMul(flat, weights).Reshape(t.rows, t.cols)
	})
}

// list is zero and a few banded matrices, some of them near each other.
func list(t *trial) instance {
	member := masked(t, nil, band(2)).member
	centre := member()
	all := []*linop.Sparse{sparse(dense.New(t.rows, t.cols))}
	for range t.between(2, 30) {
		m := centre.Clone()
		m.AddScaled(t.logUniform(0.01, 1), member())
		all = append(all, sparse(m))
	}
	var f finite.Family
	for _, m := range all {
		f.Members = append(f.Members, m)
	}
	return instance{
		family: f,
		member: func() dense.Mat { return read(pick(t.rng, all[1:]...)) },
		optimum: func(a dense.Mat) float64 {
			least := math.Inf(1)
			for _, m := range all {
				least = min(least, distance(a, read(m)))
			}
			return least
		},
	}
}

func auto(t *trial) instance {
	names := []string{"lowrank", "banded", "toeplitz", "diagonal+lowrank", "hss"}
	if t.rows != t.cols {
		names = names[:4]
	}
	return instance{family: parse("auto"), unsized: "auto", member: subjectNamed(pick(t.rng, names...)).draw(t).member}
}
