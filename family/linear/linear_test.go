package linear_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/driver"
	"github.com/matprobe/matprobe/family/linear"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

type problem struct {
	name  string
	basis basis
	most  int // products for a member
}

// problems reach every kind of part, solver and design.
func problems() []problem {
	return []problem{
		{"band", band(120, 2), 10},
		{"stripes", stripes(400, 3), 1},
		{"first row", firstRow(120), 1},
		{"first column", firstColumn(120), 1},
		{"corner", corner(121, 11), 11},
		{"staircase", staircase(150), 32},
		{"rectangular toeplitz", toeplitz(70, 110), 10},
		{"toeplitz and hankel", toeplitz(80, 80).plus(hankel(80)), 18},
		{"springs", springs(20, 20), 10},
		{"springs twice", springs(20, 10).plus(springs(20, 10)), 10},
		{"springs and band", springs(150, 1).plus(band(150, 1)), 10},
		{"hidden row", hiddenRow(200), 10},
		{"dense", gaussian(40, 50, 70), 5},
		{"dense twice", gaussian(20, 50, 50).plus(gaussian(30, 50, 50)), 5},
		{"subspace", subspace(60, 50, 3), 3},
	}
}

// checkCoefficients requires a model's coefficients to give its entries.
func checkCoefficients(t *testing.T, b basis, m family.Model) {
	t.Helper()
	sum := b.combination(m.(linear.Model).Coefficients())
	if d := testkit.TrueError(t, sum, m); !(d <= 1e-12*sum.Norm()) {
		t.Errorf("the coefficients give a matrix %g from the model, of norm %g", d, sum.Norm())
	}
}

// meanProducts learns with each of some seeds, and passes each result to check.
func meanProducts(t *testing.T, a linop.Operator, f family.Family, opt family.Options, seeds uint64, check func(*family.Result)) (mean float64) {
	if testing.Short() {
		seeds = min(seeds, 2)
	}
	for opt.Seed = range seeds {
		res := learn(t, a, f, opt)
		check(res)
		mean += float64(res.Report.Queries.Total)
	}
	return mean / float64(seeds)
}

func TestMembersComeBack(t *testing.T) {
	for _, p := range problems() {
		t.Run(p.name, func(t *testing.T) {
			a := p.basis.member()
			products := meanProducts(t, testkit.NewBox(a), p.basis.family(), family.Options{}, 3, func(res *family.Result) {
				if e := testkit.TrueError(t, a, res.Model) / a.Norm(); !(e < 1e-13) || !res.Report.Met {
					t.Errorf("relative error %g, report %+v", e, res.Report)
				}
				checkCoefficients(t, p.basis, res.Model)
			})
			if products > float64(p.most) {
				t.Errorf("%g products on average", products)
			}
		})
	}
}

func TestTargets(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for _, p := range problems() {
		t.Run(p.name, func(t *testing.T) {
			a, f := p.basis.near(0), p.basis.family()
			best := p.basis.best(t, a)
			tol := 1.3 * best / a.Norm()
			for _, c := range []struct {
				opt   family.Options
				ratio float64
				met   bool
			}{
				{family.Options{Method: family.ReadMethod}, 1 + 1e-10, true},
				{family.Options{Eps: 0.2}, 1.2, true},
				{family.Options{Tol: tol}, 1.3, true},
				{family.Options{Tol: tol / 4}, 1.1, false},
				{family.Options{Queries: 40}, 1.15, true},
				{family.Options{Method: "one-round"}, 1.15, true},
			} {
				res := learn(t, testkit.NewBox(a), f, c.opt)
				ratio := testkit.TrueError(t, a, res.Model) / best
				if r := res.Report; !(ratio <= c.ratio) || r.Met != c.met || c.opt.Method == "" && c.met && r.Stop == family.StopRead {
					t.Errorf("%+v: ratio %.3f, report %+v", c.opt, ratio, r)
				}
				checkCoefficients(t, p.basis, res.Model)
			}
		})
	}
}

func TestConcentratedResiduals(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	const seeds = 20
	for _, b := range []basis{band(100, 0), toeplitz(64, 64)} {
		f := b.family()
		for k, residual := range residuals[1:5] {
			a := b.near(k + 1)
			best, missed := b.best(t, a), 0
			for seed := range uint64(seeds) {
				res := learn(t, testkit.NewBox(a), f, family.Options{Eps: 0.2, Seed: seed})
				if testkit.TrueError(t, a, res.Model) > 1.2*best {
					missed++
				}
			}
			if missed > 1 {
				t.Errorf("%d matrices, %s: missed in %d runs of %d", len(b.members), residual.name, missed, seeds)
			}
		}
	}
}

// The plan samples these rows, since it expects a flat residual.
func TestAResidualInHeavyRowsGetsThemRead(t *testing.T) {
	testkit.SkipIfShort(t)
	const n, seeds = 200, 5
	b, g := units(n, func(i, j int) bool { return i == j || i < 40 && j/12 == i%16 }), random.New(1, "g").Gaussian(n, n)
	a := b.member()
	a.RowRange(0, 40).AddScaled(0.01, g.RowRange(0, 40))
	best, products := b.best(t, a), 0
	for seed := range uint64(seeds) {
		res := learn(t, testkit.NewBox(a), b.family(), family.Options{Seed: seed})
		if products += res.Report.Queries.Total; testkit.TrueError(t, a, res.Model) > 1.1*best {
			t.Errorf("seed %d: %+v", seed, res.Report)
		}
	}
	if products > 75*seeds { // sampling alone takes about 100
		t.Errorf("%d products on average", products/seeds)
	}
}

func TestLightLoadsTakeOneProduct(t *testing.T) {
	const seeds = 40
	b := stripes(130, 1)
	for k, residual := range residuals {
		a := b.near(k)
		best, missed := b.best(t, a), 0
		for seed := range uint64(seeds) {
			res := learn(t, testkit.NewBox(a), b.family(), family.Options{Seed: seed})
			if res.Report.Queries.Total != 1 || !res.Report.Met {
				t.Fatalf("%s: %+v", residual.name, res.Report)
			}
			if testkit.TrueError(t, a, res.Model) > 1.1*best {
				missed++
			}
		}
		if missed > 1 {
			t.Errorf("%s: missed in %d runs of %d", residual.name, missed, seeds)
		}
	}
}

func TestLightLoadsMeetOtherTargets(t *testing.T) {
	b := stripes(400, 1)
	a := dense.Gram(random.New(1, "a").Gaussian(800, 400))
	best := b.best(t, a)
	for _, opt := range []family.Options{{Tol: 1.2 * best / a.Norm()}, {Eps: 0.001}, {Queries: 3}, {PSD: true}} {
		products := meanProducts(t, testkit.NewBox(a), b.family(), opt, 10, func(res *family.Result) {
			if ratio := testkit.TrueError(t, a, res.Model) / best; ratio > 1+cmp.Or(opt.Eps, 0.02) || !res.Report.Met {
				t.Errorf("%+v: ratio %.4f, report %+v", opt, ratio, res.Report)
			}
		})
		if products > 18 {
			t.Errorf("%+v: %g products on average", opt, products)
		}
	}
}

func TestPlanMatchesTheCount(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	const n = 400
	for _, c := range []struct {
		basis             basis
		floor, degeneracy int
		also              family.Family
	}{
		{band(n, 0), 1, 1, pattern.Diagonal{}},
		{band(n, 2), 5, 3, pattern.Banded{HalfWidth: 2}},
		{blocks(n, 4), 4, 4, pattern.BlockDiagonal{Size: 4}},
		{firstRow(n), 1, 1, nil},
		{firstColumn(n), 1, 1, nil},
		{corner(n, 20), 20, 20, nil},
	} {
		a, opt := c.basis.near(0), family.Options{Eps: 0.1}
		for i, f := range []family.Family{c.basis.family(), c.also, pattern.Given{Places: sparse(n, n, slices.Concat(c.basis.members...))}} {
			if f == nil {
				continue
			}
			plan, err := driver.Plan(t.Context(), f, n, n, opt)
			if err != nil {
				t.Fatal(err)
			}
			spent := int(math.Round(meanProducts(t, testkit.NewBox(a), f, opt, 5, func(*family.Result) {})))
			t.Logf("%s, %d matrices: planned %d, spent %d", f, len(c.basis.members), plan.Products, spent)
			if 2*max(spent, plan.Products) > 3*min(spent, plan.Products) || i == 0 && plan.Floor != c.floor ||
				!strings.HasSuffix(plan.Notes[len(plan.Notes)-1], fmt.Sprint("degeneracy ", c.degeneracy)) {
				t.Errorf("spent %d, planned %+v", spent, plan)
			}
		}
	}
}

func TestOneSided(t *testing.T) {
	for _, p := range []problem{{"first column", firstColumn(100), 1}, {"corner", corner(100, 10), 10}, {"arrow", firstColumn(100).plus(band(100, 0)), 30}} {
		a := p.basis.near(0)
		best := p.basis.best(t, a)
		for _, tol := range []float64{0, 1.2 * best / a.Norm()} {
			box := testkit.NewBox(a)
			box.NoTranspose = true
			products := meanProducts(t, box, p.basis.family(), family.Options{Eps: 0.1, Tol: tol}, 10, func(res *family.Result) {
				if ratio := testkit.TrueError(t, a, res.Model) / best; ratio > 1.1 || !res.Report.Met {
					t.Errorf("%s: ratio %.3f, report %+v", p.name, ratio, res.Report)
				}
			})
			if products > float64(p.most)+14*math.Ceil(tol) {
				t.Errorf("%s: %g products on average", p.name, products)
			}
		}
	}
}

// A budget below what determines the model must not magnify the residual.
func TestSmallBudgets(t *testing.T) {
	b := band(100, 3)
	exact, noisy := b.member(), testkit.Noisy(b.member(), 0.5, 1)
	for queries := 1; queries <= 12; queries++ {
		opt := family.Options{Queries: queries}
		if e := testkit.TrueError(t, noisy, learn(t, testkit.NewBox(noisy), b.family(), opt).Model); e > noisy.Norm() {
			t.Errorf("%d queries: the error is %.3g times that of zero", queries, e/noisy.Norm())
		}
		if e := testkit.TrueError(t, exact, learn(t, testkit.NewBox(exact), b.family(), opt).Model); queries >= 7 && e > 1e-10*exact.Norm() {
			t.Errorf("%d queries leave a member with error %g", queries, e/exact.Norm())
		}
	}
}

func TestScalesAndZeros(t *testing.T) {
	for _, b := range []basis{gaussian(12, 30, 40), springs(300, 1), band(40, 0)} {
		want := random.New(3, "weights").Gaussian(len(b.members), 1).Col(0)
		a := b.combination(want)
		for k, entries := range b.members {
			scale := math.Pow(10, float64(k%5*140-280))
			want[k] /= scale
			for at := range entries {
				entries[at].Value *= scale
			}
		}
		b.members, want = append(b.members, nil, []linop.Entry{{Row: 5, Col: 9}}), append(want, 0, 0)
		got := learn(t, testkit.NewBox(a), b.family(), family.Options{}).Model.(linear.Model).Coefficients()
		if !slices.EqualFunc(got, want, func(x, y float64) bool { return math.Abs(x-y) <= 1e-9*math.Abs(y) }) {
			t.Errorf("got coefficients %.3g…, want %.3g…", got[:6], want[:6])
		}
	}

	zeros := basis{rows: 30, cols: 30, members: make([][]linop.Entry, 3)}
	for _, opt := range []family.Options{{}, {Tol: 0.1}, {Queries: 5}, {Symmetric: true}} {
		res := learn(t, testkit.NewBox(dense.Eye(30)), zeros.family(), opt)
		if _, err := linear.Entries()[0].Decode(res.Model.Record()); err != nil || testkit.Entries(t, res.Model).Norm() != 0 || res.Report.Met != (opt.Tol == 0) {
			t.Errorf("a span of zeros: %v, %+v", err, res.Report)
		}
	}
}

func TestNearlyDependentBases(t *testing.T) {
	const n = 60
	powers := basis{rows: n, cols: n, members: make([][]linop.Entry, 25)}
	for k := range powers.members {
		for i := range n {
			powers.members[k] = append(powers.members[k], linop.Entry{Row: i, Col: i, Value: math.Pow(float64(i+1)/n, float64(k))})
		}
	}
	for _, b := range []basis{powers, bumps(400)} {
		a := b.member()
		res := learn(t, testkit.NewBox(a), b.family(), family.Options{})
		if e := testkit.TrueError(t, a, res.Model) / a.Norm(); !(e < 1e-12) || res.Report.Queries.Total > 6 {
			t.Errorf("%d matrices: relative error %g, report %+v", len(b.members), e, res.Report)
		}
	}
	if _, err := driver.Plan(t.Context(), bumps(5000).family(), 5000, 5000, family.Options{}); err == nil || !strings.Contains(err.Error(), "nearly") {
		t.Errorf("too many to orthonormalise: %v", err)
	}
}

func TestSymmetricAndSemidefinite(t *testing.T) {
	for _, b := range []basis{band(150, 1), arrowhead(150), toeplitz(150, 150)} {
		member := b.member()
		member.Symmetrize()
		member.AddScaled(-dense.SymEigValues(member)[0], dense.Eye(150))
		a := testkit.Noisy(member, 0.05, 1)
		a.Symmetrize()
		best := b.best(t, a)
		plain := learn(t, testkit.NewBox(a), b.family(), family.Options{}).Report.Queries.Total
		for _, opt := range []family.Options{{Symmetric: true}, {PSD: true}} {
			res := learn(t, testkit.NewBox(a), b.family(), opt)
			m := testkit.Entries(t, res.Model)
			if ratio := testkit.Distance(a, m) / best; ratio > 1.1 || !res.Model.Traits().Symmetric || testkit.Distance(m, m.T()) != 0 {
				t.Errorf("ratio %.3f, traits %+v, report %+v", ratio, res.Model.Traits(), res.Report)
			}
			if least := dense.SymEigValues(m)[0]; opt.PSD && least < -1e-13*m.Norm() || !opt.PSD && res.Report.Queries.Total > plain {
				t.Errorf("least eigenvalue %g; %d products without symmetry; report %+v", least, plain, res.Report)
			}
			checkCoefficients(t, b, res.Model)
			if _, err := linear.Entries()[0].Decode(res.Model.Record()); err != nil {
				t.Error(err)
			}
		}
	}

	a := dense.Gram(random.New(1, "a").Gaussian(60, 60))
	b := firstRow(60).plus(band(60, 0))
	res := learn(t, testkit.NewBox(a), b.family(), family.Options{Symmetric: true})
	if ratio := testkit.TrueError(t, a, res.Model) / b.best(t, a); ratio > 1.1 || res.Model.Traits().Symmetric {
		t.Errorf("a span that lacks transposes: ratio %.3f, traits %+v", ratio, res.Model.Traits())
	}
}

func TestFit(t *testing.T) {
	b := springs(100, 1).plus(firstRow(100))
	draw := func(a dense.Mat, right, left int) contract.Pairs {
		stream := random.New(1, "pairs")
		x, y := stream.Gaussian(100, right), stream.Gaussian(100, left)
		return contract.Pairs{X: x, AX: dense.Mul(a, x), Y: y, ATY: dense.TMul(a, y)}
	}
	member, noisy := b.member(), b.near(0)
	for _, c := range []struct {
		a           dense.Mat
		right, left int
		most        float64
	}{
		{member, 3, 1, 1e-11 * member.Norm()}, {member, 0, 5, 1e-11 * member.Norm()}, {noisy, 15, 15, 1.1 * b.best(t, noisy)},
	} {
		res, err := driver.Fit(t.Context(), draw(c.a, c.right, c.left), b.family(), family.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if e := testkit.TrueError(t, c.a, res.Model); !(e <= c.most) {
			t.Errorf("%d right and %d left pairs: error %g, want %g", c.right, c.left, e, c.most)
		}
	}
	if _, err := driver.Fit(t.Context(), draw(member, 20, 0), b.family(), family.Options{}); !errors.Is(err, family.ErrTooFewPairs) {
		t.Errorf("20 right pairs for a row of 100: %v", err)
	}
}

func TestRefusals(t *testing.T) {
	one := func(entries ...linop.Entry) linop.Operator { return sparse(20, 20, entries) }
	for _, c := range []struct {
		basis []linop.Operator
		opt   family.Options
		want  string
	}{
		{nil, family.Options{}, "holds no matrices"},
		{[]linop.Operator{one(), nil}, family.Options{}, "matrix 1 of linear:given, counted from 0, is nil"},
		{[]linop.Operator{one(), sparse(20, 21, nil)}, family.Options{}, "is 20×21, but the operator is 20×20"},
		{[]linop.Operator{one(linop.Entry{Value: math.NaN()})}, family.Options{}, "NaN or Inf"},
		{[]linop.Operator{one(linop.Entry{Value: math.Inf(-1)})}, family.Options{}, "NaN or Inf"},
		{springs(20, 1).family().Basis, family.Options{PSD: true}, "must hold the identity"},
		{gaussian(9, 20, 20).family().Basis, family.Options{Memory: 1 << 14}, "memory limit"},
	} {
		box := testkit.NewBox(dense.Eye(20))
		_, err := family.Learn(t.Context(), box, linear.Family{Basis: c.basis}, c.opt)
		if err == nil || !strings.Contains(err.Error(), c.want) || box.Products() > 0 {
			t.Errorf("got %v after %d products, want %q", err, box.Products(), c.want)
		}
	}
}

func TestDenseModel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	b := gaussian(20, 40, 40)
	var f linear.Family
	for _, m := range b.family().Basis {
		f.Basis = append(f.Basis, linop.NewDense(testkit.Entries(t, m).Dense()))
	}
	f.Basis[0] = &testkit.Box{A: f.Basis[0]} // any operator may be in a basis
	a := b.near(0)
	var models []family.Model
	for _, threads := range []int{1, 3} {
		runtime.GOMAXPROCS(threads)
		models = append(models, learn(t, testkit.NewBox(a), f, family.Options{}).Model)
	}
	decoded, err := linear.Entries()[0].Decode(models[0].Record())
	if err != nil {
		t.Fatal(err)
	}
	if d := testkit.TrueError(t, testkit.Entries(t, models[1]), decoded); d != 0 || decoded.Parameters() != 20 {
		t.Errorf("the decoded model from one thread is %g from that of three, with %d parameters", d, decoded.Parameters())
	}
	checkCoefficients(t, b, decoded.Scaled(3))
	if _, sparse := decoded.(family.SparseModel); sparse {
		t.Error("a dense basis gave a sparse model")
	}
	marked := decoded.Record()
	marked.Symmetric = true
	if _, err := linear.Entries()[0].Decode(marked); err == nil {
		t.Error("a false mark of symmetry was accepted")
	}
}

func TestDenseAndSparseMembersTogether(t *testing.T) {
	const n = 40
	lower := drawn(1, func(s *random.Stream) dense.Mat {
		g := s.Gaussian(n, n)
		return testkit.Fill(n, n, func(i, j int) float64 { return g.At(i, j) * indicator(j <= i+2) })
	})
	for _, b := range []basis{lower, lower.plus(stripes(n, 6)), lower.plus(band(n, 4)), gaussian(2, n, n).plus(band(n, 4))} {
		f := b.family()
		f.Basis[0] = linop.NewDense(testkit.Entries(t, f.Basis[0]).Dense())
		a := b.near(0)
		res := learn(t, testkit.NewBox(a), f, family.Options{Eps: 0.3})
		if ratio := testkit.TrueError(t, a, res.Model) / b.best(t, a); ratio > 1.3 || !res.Report.Met {
			t.Errorf("%d matrices: ratio %.3f, report %+v", len(b.members), ratio, res.Report)
		}
		checkCoefficients(t, b, res.Model)
	}
}

func TestLargeSparseBasisStaysSparse(t *testing.T) {
	const n = 30_000 // a dense matrix would take 7 GB
	b := basis{rows: n, cols: n}
	for k := range 2000 {
		b.members = append(b.members, []linop.Entry{{Row: 7 * k, Col: 11 * k, Value: 1}, {Row: 7*k + 7, Col: 11*k + 11, Value: 2}})
	}
	f := b.family()
	res := learn(t, nearMember(t, f, 0), f, family.Options{Check: 4, Memory: 1 << 30})
	if m, ok := res.Model.(family.SparseModel); !ok || m.Sparse().NNZ() != 2001 || !(res.Report.Error.Relative < 1e-13) {
		t.Errorf("model of type %T, report %+v", res.Model, res.Report)
	}
}
