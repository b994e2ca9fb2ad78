package remote

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/cmplx"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

func TestComplexOperatorsCrossTheWire(t *testing.T) {
	stream := random.New(1, "test")
	general := stream.GaussianIn(dense.Complex, 4, 4)
	hermitian, symmetric := general.Clone(), general.Clone()
	hermitian.Symmetrize()
	symmetric.SymmetrizePlain()
	for _, a := range []linop.Operator{linop.DenseOf(general.ColRange(0, 3)), linop.AsHermitian(linop.DenseOf(hermitian)), linop.AsSymmetric(linop.DenseOf(symmetric))} {
		requests, ask := io.Pipe()
		answers, answer := io.Pipe()
		go func() { _ = Serve(t.Context(), a, requests, answer) }()
		pool, err := Connect(t.Context(), answers, ask, Config{})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := pool.Traits(), linop.TraitsOf(a); !got.Complex || got.Hermitian != want.Hermitian || got.Symmetric != want.Symmetric {
			t.Errorf("the traits are %+v, want %+v", got, want)
		}
		for _, adjoint := range []bool{false, true} {
			out, in := a.Dims()
			if adjoint {
				out, in = in, out
			}
			x, got, want := stream.GaussianIn(dense.Complex, in, 7), dense.Complex.New(out, 7), dense.Complex.New(out, 7)
			err := errors.Join(linop.Product(t.Context(), got, pool, x, adjoint), linop.Product(t.Context(), want, a, x, adjoint))
			if got.AddScaled(-1, want); err != nil || got.Norm() > 1e-13 {
				t.Errorf("adjoint %t: off by %g, %v", adjoint, got.Norm(), err)
			}
		}
		if err := pool.Mul(t.Context(), dense.New(4, 1).Dense(), dense.New(4, 1).Dense()); !errors.Is(err, linop.ErrComplex) {
			t.Errorf("a real product gives %v", err)
		}
		_ = errors.Join(pool.Close(), ask.Close(), answer.Close())
	}
}

func TestComplexFrames(t *testing.T) {
	frame := func(tag string, count int, numbers ...float64) string {
		var b strings.Builder
		_ = writeFrame(&b, tag, count, le.Bytes(numbers))
		return b.String()
	}
	plain := linop.DenseOf(dense.Wrap(2, 2, []float64{1, 2, 0, 1}))
	twisted := linop.DenseOf(dense.FromComplex(2, 2, []complex128{1, 2i, 0, 1i}))
	for name, c := range map[string]struct {
		a       linop.Operator
		request string
		want    []complex128
	}{
		"MULT is the adjoint": {twisted, frame(tagMulT, 1, 1, 0, 0, 0), []complex128{1, -2i}},
		"by rows":             {twisted, frame(tagByRows, 0) + frame(tagMul, 2, 1, 0, 0, 0, 0, 0, 1, 0), []complex128{1, 2i, 0, 1i}},
		"phase":               {twisted, frame(tagLogDet, 0, 0, 0), []complex128{0, 1}},
		"a real operator":     {plain, frame(tagComplex, 0) + frame(tagMul, 1, 0, 0, 0, 1), []complex128{2i, 1i}},
		"a complex shift":     {plain, frame(tagComplex, 0) + frame(tagSolve, 1, 0, 1, 2, 0, 0, 0), []complex128{1 - 1i, 0}},
		"its determinant":     {plain, frame(tagComplex, 0) + frame(tagLogDet, 0, 0, 1), []complex128{math.Ln2, 1}},
		"and real again":      {plain, frame(tagComplex, 0) + frame(tagMul, 0) + frame(tagMul, 1, 0, 1), []complex128{2 + 1i}},
	} {
		var out bytes.Buffer
		if err := Serve(t.Context(), c.a, strings.NewReader(c.request), &out); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got := make([]complex128, len(c.want)) // the numbers of the last answer, in pairs
		if body := out.Bytes()[bytes.LastIndex(out.Bytes(), []byte(tagOkay))+headerSize:]; copy(le.Bytes(got), body) != len(body) {
			t.Errorf("%s: %d bytes", name, len(body))
		}
		for k := range got {
			if cmplx.Abs(got[k]-c.want[k]) > 1e-15 {
				t.Errorf("%s: got %v, want %v", name, got, c.want)
			}
		}
	}
}
