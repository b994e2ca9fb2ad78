package journal

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

const rows, cols = 3, 2

var (
	matrix       = dense.Wrap(rows, cols, []float64{1, 2, 3, 4, 5, 6})
	errPreempted = errors.New("preempted")
)

// solver multiplies by matrix one vector at a time, last first.
type solver struct {
	products int
	workers  int
	dieAt    int            // the product that fails, from 1
	factor   [2]float64     // relative error of A and of Aᵀ
	noise    float64        // relative
	source   *random.Stream // of the noise
}

func (*solver) Dims() (int, int)       { return rows, cols }
func (s *solver) Traits() linop.Traits { return linop.Traits{Transpose: true, Workers: s.workers} }

func (s *solver) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return s.MulIncremental(ctx, dst, x, false, func(int, int) error { return nil })
}

func (s *solver) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return s.MulIncremental(ctx, dst, x, true, func(int, int) error { return nil })
}

func (s *solver) MulIncremental(_ context.Context, dst, x *mat.Dense, transpose bool, done func(lo, hi int) error) error {
	for j := dense.Of(x).Cols - 1; j >= 0; j-- {
		if s.products++; s.products == s.dieAt {
			return errPreempted
		}
		y, factor := dense.Of(dst).ColRange(j, j+1), s.factor[0]
		if transpose {
			factor = s.factor[1]
		}
		dense.Gemm(transpose, false, 1+factor, matrix, dense.Of(x).ColRange(j, j+1), 0, y)
		if s.noise > 0 {
			y.AddScaled(s.noise*y.Norm(), s.source.Gaussian(y.Rows, 1))
		}
		if err := done(j, j+1); err != nil {
			return err
		}
	}
	return nil
}

func probes(n, k int) dense.Mat { return random.New(1, "probes").Gaussian(n, 40).ColRange(0, k) }

func mustOpen(t *testing.T, path string, op linop.Operator) *Journal {
	t.Helper()
	j, err := Open(t.Context(), path, op)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	return j
}

// apply returns how far the journal's answers are from those of matrix.
func apply(t *testing.T, j *Journal, x dense.Mat) float64 {
	t.Helper()
	transpose, reported := x.Rows == rows, 0
	y := dense.New(rows+cols-x.Rows, x.Cols+1).ColRange(0, x.Cols)
	err := j.MulIncremental(t.Context(), y.Dense(), x.Dense(), transpose, func(lo, hi int) error {
		reported += hi - lo
		return nil
	})
	if err != nil || reported != x.Cols {
		t.Fatalf("%d of %d columns were reported: %v", reported, x.Cols, err)
	}
	dense.Gemm(transpose, false, -1, matrix, x, 1, y)
	return y.Norm() / x.Norm()
}

// recorded returns a journal of 10 products with op and then 4 with its transpose.
func recorded(t *testing.T, op linop.Operator) (path string, content []byte) {
	path = filepath.Join(t.TempDir(), "j")
	j := mustOpen(t, path, op)
	apply(t, j, probes(cols, 10))
	apply(t, j, probes(rows, 4))
	j.Close()
	return path, contents(t, path)
}

func contents(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func fileOf(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "j")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestResumeInsideABlock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "j")
	j := mustOpen(t, path, &solver{dieAt: 8})
	if err := j.Mul(t.Context(), mat.NewDense(rows, 20, nil), probes(cols, 20).Dense()); !errors.Is(err, errPreempted) {
		t.Fatal(err)
	}
	before := j.Elapsed()
	j.Close()

	op := new(solver)
	j = mustOpen(t, path, op)
	if before <= 0 || (j.Elapsed()-before).Abs() > 1 {
		t.Errorf("the earlier run took %v, and is now said to have taken %v", before, j.Elapsed())
	}
	if e := apply(t, j, probes(cols, 30)); e > 1e-14 || j.Replayed() != 7 || op.products != 1+23 {
		t.Errorf("error %v with %d products replayed and %d paid for", e, j.Replayed(), op.products)
	}
}

func TestProbesMatchToRounding(t *testing.T) {
	path, _ := recorded(t, linop.NewDense(matrix.Dense()))
	op := new(solver)
	j := mustOpen(t, path, op)
	for _, c := range []struct {
		change float64
		paid   int
	}{{0, 1}, {1e-13, 1}, {1e-9, 15}} {
		for _, x := range []dense.Mat{probes(cols, 10), probes(rows, 4)} {
			x.Scale(1 + c.change)
			if e := apply(t, j, x); e > 1e-11 {
				t.Errorf("a change of %v gives an error of %v", c.change, e)
			}
		}
		if op.products != c.paid {
			t.Errorf("after a change of %v, %d products are paid for, want %d", c.change, op.products, c.paid)
		}
	}
}

// The oracle repeats a probe to see whether the answers change.
func TestOwnRunIsNotReplayed(t *testing.T) {
	op := new(solver)
	j := mustOpen(t, filepath.Join(t.TempDir(), "j"), op)
	apply(t, j, probes(cols, 1))
	apply(t, j, probes(cols, 1))
	if op.products != 2 {
		t.Errorf("%d products", op.products)
	}
}

func TestOtherOperatorLeavesTheJournalAlone(t *testing.T) {
	_, content := recorded(t, new(solver))
	content = append(content, "torn"...)
	path := fileOf(t, content)
	for _, op := range []linop.Operator{
		&solver{factor: [2]float64{1, 1}},
		&solver{factor: [2]float64{1e-8, 1e-8}},
		&solver{factor: [2]float64{1e-3, 1e-3}, noise: 1e-6, source: random.New(1, "noise")},
		linop.NewDense(matrix.T().Dense()),
	} {
		if _, err := Open(t.Context(), path, op); !errors.Is(err, ErrOtherOperator) || !bytes.Equal(contents(t, path), content) {
			t.Errorf("%+v: %v", op, err)
		}
	}
}

func TestNoisyOperatorIsTheSame(t *testing.T) {
	for seed := range uint64(20) {
		op := &solver{noise: 1e-6, source: random.New(seed, "noise")}
		path, _ := recorded(t, op)
		j := mustOpen(t, path, op)
		apply(t, j, probes(cols, 10))
		apply(t, j, probes(rows, 4))
		if j.Replayed() != 14 || op.products > 14+6 {
			t.Errorf("seed %d: %d replayed, %d paid for", seed, j.Replayed(), op.products)
		}
	}
}

func TestFixedTransposeKeepsTheOtherSide(t *testing.T) {
	path, _ := recorded(t, &solver{factor: [2]float64{0, 1}})
	for _, replayed := range []int{10, 14} {
		j := mustOpen(t, path, new(solver))
		if e := apply(t, j, probes(cols, 10)) + apply(t, j, probes(rows, 4)); e > 1e-14 || j.Replayed() != replayed {
			t.Errorf("error %v with %d replayed, want %d", e, j.Replayed(), replayed)
		}
		j.Close()
	}
	if pairs, err := Read(path); err != nil || dense.Of(pairs.Y).Cols != 4 {
		t.Errorf("Read gives %v, %v", pairs.Y, err)
	}
}

func TestRollbackAndRemove(t *testing.T) {
	path, content := recorded(t, new(solver))
	j := mustOpen(t, path, new(solver))
	apply(t, j, probes(cols, 20))
	if err := j.Rollback(); err != nil || j.Empty() || !bytes.Equal(contents(t, path), content) {
		t.Errorf("Rollback did not restore the file: %v", err)
	}
	if err := j.Remove(); err != nil {
		t.Fatal(err)
	}
	if !mustOpen(t, path, new(solver)).Empty() {
		t.Error("the journal was not removed")
	}
}

func TestNaNIsNotRecorded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "j")
	x := probes(cols, 3)
	x.Set(0, 1, math.MaxFloat64)
	apply(t, mustOpen(t, path, linop.NewDense(matrix.Dense())), x)
	if pairs, err := Read(path); err != nil || dense.Of(pairs.AX).Cols != 2 || pairs.X.At(0, 1) != x.At(0, 2) || pairs.Y != nil {
		t.Errorf("Read gives %v, %v", pairs, err)
	}
}

func TestCutOrDamagedAnywhere(t *testing.T) {
	_, content := recorded(t, new(solver))
	size := int(shape{rows: rows, cols: cols}.recordSize())
	for at := 0; at < len(content); at += 13 {
		damaged := bytes.Clone(content)
		damaged[max(at, headerSize)] ^= 1
		for text, want := range map[string]int{string(content[:at]): max(0, at-headerSize) / size, string(damaged): 13} {
			path := fileOf(t, []byte(text))
			for _, want := range []int{want, 14} {
				j := mustOpen(t, path, new(solver))
				if e := apply(t, j, probes(cols, 10)) + apply(t, j, probes(rows, 4)); e > 1e-14 || j.Replayed() != want {
					t.Fatalf("byte %d: error %v with %d replayed, want %d", at, e, j.Replayed(), want)
				}
				j.Close()
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	inUse, content := recorded(t, new(solver))
	mustOpen(t, inUse, new(solver))
	edited := func(at int) string {
		changed := bytes.Clone(content)
		changed[at]++
		return fileOf(t, changed)
	}
	for path, want := range map[string]string{
		inUse:                      "in use by another run",
		fileOf(t, []byte("1,2\n")): "not a matprobe journal",
		edited(17):                 "version 257",
		edited(20):                 "damaged",
		t.TempDir():                "not a regular file",
	} {
		before, _ := os.ReadFile(path)
		_, err := Open(t.Context(), path, new(solver))
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), want) || !bytes.Equal(before, after) {
			t.Errorf("the error is %v, want %q and the file as it was", err, want)
		}
	}
}

func TestResumingKeepsTheFirstWorkers(t *testing.T) {
	for _, first := range []int{1, 4} {
		path := filepath.Join(t.TempDir(), "j")
		_ = mustOpen(t, path, &solver{workers: 9}).Close() // a run that got no answer leaves no mark
		for run, workers := range []int{first, 7, 1} {
			j := mustOpen(t, path, &solver{workers: workers})
			apply(t, j, probes(cols, run+1))
			if got := j.Traits().Workers; got != first || j.Replayed() != run {
				t.Errorf("begun with %d, run %d: %d workers, %d products replayed", first, run, got, j.Replayed())
			}
			_ = j.Close()
		}
		if pairs, err := Read(path); err != nil || !mat.Equal(pairs.X.ColView(0), probes(cols, 1).Dense()) || pairs.X.RawMatrix().Cols != 3 {
			t.Errorf("begun with %d: Read gives %v, %v", first, pairs, err)
		}
	}
}

// Every later release must read testdata/version1.journal.
func TestVersion1(t *testing.T) {
	path := fileOf(t, contents(t, "testdata/version1.journal"))
	x, y := mat.NewDense(cols, 2, []float64{1, 0.5, -1, 2}), mat.NewDense(rows, 1, []float64{1, 0, -2})
	pairs, err := Read(path)
	if err != nil || !mat.Equal(pairs.X, x) || !mat.Equal(pairs.AX, mat.NewDense(rows, 2, []float64{-1, 4.5, -1, 9.5, -1, 14.5})) ||
		!mat.Equal(pairs.Y, y) || !mat.Equal(pairs.ATY, mat.NewDense(cols, 1, []float64{-9, -10})) {
		t.Fatalf("Read gives %v, %v", pairs, err)
	}
	op := new(solver)
	op.workers = 8
	j := mustOpen(t, path, op)
	if workers := j.Traits().Workers; workers != 1 {
		t.Errorf("it was begun with a block for %d workers", workers)
	}
	if e := apply(t, j, dense.Of(x)) + apply(t, j, dense.Of(y)); e != 0 || op.products != 1 || j.Elapsed().Seconds() != 4.5 {
		t.Errorf("error %v from %d products, after %v", e, op.products, j.Elapsed())
	}
}

func FuzzOpen(f *testing.F) {
	seed, err := os.ReadFile("testdata/version1.journal")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed, false)
	source := random.New(1, "fuzz").Rand()
	for i := range 200 {
		changed := bytes.Clone(seed)
		changed[source.IntN(len(seed))] = byte(source.Uint32())
		f.Add(changed, i%4 > 0)
	}
	f.Add(shape{rows: math.MaxUint32, cols: math.MaxUint32}.header(), false)
	f.Fuzz(func(t *testing.T, content []byte, reseal bool) {
		// Without sound checksums the fuzzer would not get past them.
		r := make(record, shape{rows: rows, cols: cols}.recordWords())
		for at := headerSize; reseal && at+8*len(r) <= len(content); at += 8 * len(r) {
			content = bytes.Clone(content)
			copy(le.Bytes(r), content[at:])
			r.seal(r.kind(), r.seconds())
			copy(content[at:], le.Bytes(r))
		}
		path := fileOf(t, content)
		_, _ = Read(path)
		j, err := Open(t.Context(), path, new(solver))
		if err != nil {
			if !bytes.Equal(contents(t, path), content) {
				t.Fatalf("the file changed, although %v", err)
			}
			return
		}
		defer j.Close()
		if e := apply(t, j, probes(cols, 2)); e > 1e-14 {
			t.Fatalf("error %v", e)
		}
	})
}

func BenchmarkJournal(b *testing.B) {
	const n, k = 100_000, 64
	op := linop.Func{Rows: n, Apply: func(_ context.Context, dst, x *mat.Dense) error {
		dst.Copy(x)
		return nil
	}}
	x, y, path := random.New(1, "x").Gaussian(n, k).Dense(), mat.NewDense(n, k, nil), filepath.Join(b.TempDir(), "j")
	for _, name := range []string{"record", "replay"} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(2 * 8 * n * k)
			for b.Loop() {
				if name == "record" {
					os.Remove(path)
				}
				j, err := Open(b.Context(), path, op)
				if err != nil {
					b.Fatal(err)
				}
				if err := errors.Join(j.Mul(b.Context(), y, x), j.Close()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
