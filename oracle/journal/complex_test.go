package journal

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

func TestComplexProductsAreKept(t *testing.T) {
	stream, path := random.New(1, "test"), filepath.Join(t.TempDir(), "journal")
	a, x, y := stream.GaussianIn(dense.Complex, 5, 3), stream.GaussianIn(dense.Complex, 3, 3), stream.GaussianIn(dense.Complex, 5, 2)
	near := func(got, want dense.Mat) {
		t.Helper()
		gap := got.Clone()
		if gap.AddScaled(-1, want); gap.Norm() > 1e-14*want.Norm() {
			t.Errorf("off by %g", gap.Norm())
		}
	}
	for run, width := range []int{2, 3} {
		j, err := Open(t.Context(), path, linop.DenseOf(a))
		if err != nil {
			t.Fatal(err)
		}
		ax, ahy := dense.Complex.New(5, width), dense.Complex.New(3, 2)
		if err := errors.Join(linop.Product(t.Context(), ax, j, x.ColRange(0, width), false), linop.Product(t.Context(), ahy, j, y, true), j.Close()); err != nil {
			t.Fatal(err)
		}
		near(ax, dense.Mul(a, x.ColRange(0, width)))
		near(ahy, dense.TMul(a, y))
		if j.Replayed() != 4*run {
			t.Errorf("run %d replayed %d products", run, j.Replayed())
		}
	}

	kept, err := ReadPlanes(path)
	if err != nil || !dense.Equal(kept.X, x) || !dense.Equal(kept.Y, y) {
		t.Fatalf("the probes did not come back: %v", err)
	}
	near(kept.ATY, dense.TMul(a, y))
	if _, err := Read(path); !errors.Is(err, linop.ErrComplex) {
		t.Errorf("read as real: %v", err)
	}
	file, _ := os.ReadFile(path)
	first := le.Bytes(x.ColRange(0, 1).Complex128s())
	if string(file[16:28]) != "\x02\x00\x00\x00\x05\x00\x00\x00\x03\x00\x00\x00" || string(file[48:][:len(first)]) != string(first) {
		t.Error("the file is not laid out as the manual says")
	}
	for _, other := range []dense.Mat{a.As(dense.Conjugated), a.Real(), dense.New(10, 6)} {
		if _, err := Open(t.Context(), path, linop.DenseOf(other)); !errors.Is(err, ErrOtherOperator) {
			t.Errorf("another operator gives %v", err)
		}
	}
}
