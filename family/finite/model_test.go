package finite_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/finite"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// stencil returns the operator with c on its diagonal and −1 just above, and
// counts the vectors that it is given.
func stencil(n int, c float64, vectors *int) linop.Operator {
	times := func(step int) func(context.Context, *mat.Dense, *mat.Dense) error {
		return func(_ context.Context, dst, x *mat.Dense) error {
			out, in := dense.Of(dst), dense.Of(x)
			*vectors += in.Cols
			out.CopyFrom(in)
			out.Scale(c)
			out.RowRange(1-step, n-step).AddScaled(-1, in.RowRange(step, n-1+step))
			return nil
		}
	}
	return linop.Func{Rows: n, Apply: times(1), ApplyT: times(0)}
}

func TestHugeMembersStayOperators(t *testing.T) {
	const n = 40_000
	var vectors int
	f := finite.Family{Count: 5, Member: func(i int) (linop.Operator, error) { return stencil(n, float64(i), &vectors), nil }}
	res, err := family.Learn(t.Context(), stencil(n, 2.4, new(int)), f, family.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if r := res.Report; *r.Member != 2 || r.Queries.Total > 20 || vectors > 1000 || math.Abs(r.Error.Relative-0.4/2.6) > 0.01 {
		t.Errorf("%d products with members, report %+v", vectors, r)
	}
}

func TestModelsSaveAsEntries(t *testing.T) {
	const n = 40
	stream := random.New(11, "models")
	full := stream.Gaussian(n, n)
	sparse, _ := linop.NewSparse(n, n, []int{0, 5}, []int{3, 5}, []float64{1, 2})
	for _, test := range []struct {
		member linop.Operator
		layout string
	}{
		{linop.NewDense(full.Dense()), "dense"},
		{sparse, "csr"},
		{stencil(n, 2, new(int)), "csr"},
		{lowRank(stream.Gaussian(n, 2), stream.Gaussian(n, 2)), "dense"},
	} {
		want := testkit.Entries(t, test.member)
		f := finite.Family{Members: []linop.Operator{linop.NewDense(dense.Eye(n).Dense()), test.member}}
		record := learn(t, want, f, family.Options{}).Model.Scaled(4).Record()
		decoded, err := finite.Entries()[0].Decode(record)
		if err != nil {
			t.Fatal(err)
		}
		if record.Layout != test.layout || testkit.TrueError(t, want, decoded.Scaled(0.25)) > 1e-13 {
			t.Errorf("%T was saved wrongly, as %s", test.member, record.Layout)
		}
	}
}

func TestSavingReportsAFailingMember(t *testing.T) {
	var broken error
	eye := linop.NewDense(dense.Eye(30).Dense())
	member := linop.Func{Rows: 30, Apply: func(ctx context.Context, dst, x *mat.Dense) error { return errors.Join(broken, eye.Mul(ctx, dst, x)) }}
	res := learn(t, dense.Eye(30), finite.Family{Members: []linop.Operator{member}}, family.Options{})
	broken = errors.New("the solver has gone")
	if err := res.Model.Record().Err(); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
