package random

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
)

var draws = map[string]func(*Stream, int, int) dense.Mat{
	"gaussian":         (*Stream).Gaussian,
	"signs":            (*Stream).Signs,
	"complex gaussian": func(s *Stream, rows, cols int) dense.Mat { return s.GaussianIn(dense.Complex, rows, cols) },
	"phases":           func(s *Stream, rows, cols int) dense.Mat { return s.SignsIn(dense.Complex, rows, cols) },
}

func TestVectorsDependOnlyOnPosition(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for name, draw := range draws {
		runtime.GOMAXPROCS(1)
		whole := draw(New(1, "x"), 9000, 70)
		runtime.GOMAXPROCS(4)
		s := New(1, "x")
		if pieces := dense.HStack(draw(s, 9000, 3), draw(s, 9000, 58), draw(s, 9000, 9)); !dense.Equal(whole, pieces) {
			t.Errorf("%s: the vectors changed with the blocks or the threads", name)
		}
	}
}

func TestVectorsAreUncorrelatedWithUnitVariance(t *testing.T) {
	const n = 20000
	for name, draw := range draws {
		s := New(1, "x")
		ones := dense.Wrap(n, 1, slices.Repeat([]float64{1}, n))
		gram := dense.Gram(dense.HStack(ones, draw(s, n, 66), draw(s.Sub(0), n, 2), draw(New(2, "x"), n, 2), draw(New(1, "y"), n, 2)))
		gram.AddScaled(-n, dense.Eye(gram.Rows))
		if worst := slices.Max(gram.Abs().Data) / math.Sqrt(n); worst > 5 {
			t.Errorf("%s: an inner product is %.1f deviations from its mean", name, worst)
		}
	}
}

func TestComplexVectorsAreCircular(t *testing.T) {
	const n = 20000
	for _, name := range []string{"complex gaussian", "phases"} {
		z := draws[name](New(1, "x"), n, 8)
		if worst := slices.Max(dense.TMul(z.As(dense.Conjugated), z).Abs().Data) / math.Sqrt(n); worst > 5 {
			t.Errorf("%s: an entry of zᵀ·z is %.1f deviations from zero", name, worst)
		}
	}
}

// Journals replay only the probes that a later release draws again.
func TestStreamsAreFrozen(t *testing.T) {
	s := New(7, "frozen")
	got := slices.Concat(s.Gaussian(2, 1).Data, s.Signs(1, 6).Data, []float64{s.Rand().Float64()})
	want := []float64{0.8712881789260102, -0.5357302948731348, -1, -1, -1, 1, 1, 1, 0.8930116303175116}
	if !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
	gotComplex := slices.Concat(s.GaussianIn(dense.Complex, 1, 1).Complex128s(), s.SignsIn(dense.Complex, 1, 6).Complex128s())
	if !slices.Equal(gotComplex, []complex128{-0.8129198850584404 + 0.18806693065147073i, 1i, -1, 1i, -1i, 1, -1}) {
		t.Errorf("got %#v", gotComplex)
	}
}

func TestNormalsAreThoseOfTheLibrary(t *testing.T) {
	got, source := make([]float64, 1<<23), splitMix(5)
	newNormals().fill(got, 1, 5)
	rng := rand.New(&source)
	for i, v := range got {
		if want := rng.NormFloat64(); v != want {
			t.Fatalf("number %d is %v, not %v", i, v, want)
		}
	}
}

func BenchmarkFill(b *testing.B) {
	s, m := New(1, "x"), dense.New(1<<14, 4)
	for name, fill := range map[string]func(dense.Mat){"gaussian": s.FillGaussian, "signs": s.FillSigns} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(8 * len(m.Data)))
			for b.Loop() {
				fill(m)
			}
		})
	}
}
