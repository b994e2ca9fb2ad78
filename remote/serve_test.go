//go:build unix

package remote

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

func fakeOperator(rows, cols int) *linop.Dense {
	a := mat.NewDense(rows, cols, nil)
	for i := range rows {
		a.Set(i, i%cols, float64(i+1))
	}
	return linop.NewDense(a)
}

func frame(tag string, count uint32, numbers ...float64) string {
	return string(binary.LittleEndian.AppendUint32([]byte(tag), count)) + string(le.Bytes(numbers))
}

// triangle is [2 1; 0 −4], and counts its factorisations.
type triangle struct {
	*linop.Dense
	factored int
}

func newTriangle() *triangle {
	return &triangle{Dense: linop.NewDense(mat.NewDense(2, 2, []float64{2, 1, 0, -4}))}
}

func (a *triangle) Factor(_ context.Context, shift float64) (linop.Factorization, error) {
	a.factored++
	p, q := 2+shift, shift-4
	if p*q == 0 {
		return nil, linop.ErrSingular
	}
	return inverse{linop.NewDense(mat.NewDense(2, 2, []float64{1 / p, -1 / (p * q), 0, 1 / q})), p * q}, nil
}

type inverse struct {
	*linop.Dense
	det float64
}

func (inverse) Definite() bool { return false }

func (m inverse) LogDet() (logAbs, sign float64, err error) {
	return math.Log(math.Abs(m.det)), math.Copysign(1, m.det), nil
}

func TestServe(t *testing.T) {
	a := newTriangle()
	var requests, want string
	for _, c := range [][2]string{
		{frame("MULN", 2, 1, 0, 1, 1), frame("OKAY", 2, 2, 0, 3, -4)},
		{frame("ROWS", 0) + frame("MULN", 2, 1, 1, 0, 1), frame("OKAY", 2, 2, 3, 0, -4)},
		{frame("MULN", 2, 1, 1, 0, 1), frame("OKAY", 2, 3, -4, 1, -4)},
		{frame("MULT", 1, 1, 1), frame("OKAY", 1, 2, -3)},
		{frame("MULN", 0), frame("OKAY", 0)},
		{frame("SOLN", 1, 0, 3, -4), frame("OKAY", 1, 1, 1)},
		{frame("SOLT", 1, 2, 4, -1), frame("OKAY", 1, 1, 1)},
		{frame("SOLT", 1, 0, 2, -3), frame("OKAY", 1, 1, 1)},
		{frame("LDET", 0, 4), frame("OKAY", 3, math.Inf(-1), 0, 0)},
		{frame("DEFN", 0, 2), frame("OKAY", 1, 0)},
		{frame("SOLN", 1, math.NaN(), 1, 1), frame("FAIL", 33) + "the shift must be finite, not NaN"},
	} {
		requests, want = requests+c[0], want+c[1]
	}
	var out bytes.Buffer
	if err := Serve(t.Context(), a, strings.NewReader(requests+frame("LDET", 0, 0)), &out); err != nil {
		t.Fatal(err)
	}
	hello, got, _ := strings.Cut(out.String(), "\n")
	logDet, ok := strings.CutPrefix(got, want+frame("OKAY", 3))
	if !ok || !strings.Contains(hello, `"solve":true`) {
		t.Fatalf("got %s and\n%q, want\n%q", hello, got, want)
	}
	if v := decode(strings.NewReader(logDet), 3, false); math.Abs(v[0]-math.Log(8)) > 1e-14 || v[1] != -1 || v[2] != 0 {
		t.Errorf("the log-determinant is %v", v)
	}
	if a.factored != 3 {
		t.Errorf("three shifts took %d factorisations", a.factored)
	}
}

func TestServeRefuses(t *testing.T) {
	for request, want := range map[string]string{
		"hello, world":                "unknown request",
		"MUL":                         "ended inside",
		frame("MULN", 1e6, 1):         "ended inside",
		frame("MULN", math.MaxUint32): "max_block",
	} {
		wantError(t, Serve(t.Context(), newTriangle(), strings.NewReader(request), io.Discard), want)
	}
}

// mutations returns seeded copies of text, each with one byte changed and some cut short.
func mutations(text string, n int) (changed []string) {
	source := random.New(1, text).Rand()
	for range n {
		b := []byte(text)
		b[source.IntN(len(b))] ^= 1 << source.IntN(8)
		changed = append(changed, string(b[:min(len(b), source.IntN(3*len(b)))]))
	}
	return changed
}

func FuzzServe(f *testing.F) {
	for _, requests := range mutations(frame("MULN", 1, 1, 2)+frame("SOLT", 1, 0.5, 1, 2)+frame("LDET", 0, 1), 200) {
		f.Add(requests)
	}
	f.Add(frame("MULT", 1<<26, 1) + frame("LDET", 9, math.Inf(1)))
	f.Fuzz(func(t *testing.T, requests string) {
		var out bytes.Buffer
		_ = Serve(t.Context(), newTriangle(), strings.NewReader(requests), &out)
		r := bufio.NewReader(&out)
		readLine(t, r)
		if tag, _ := r.Peek(4); len(tag) > 0 && string(tag) != tagOkay && string(tag) != tagFail {
			t.Fatalf("the answer starts with %q", tag)
		}
	})
}

// FuzzWorker checks that a product succeeds only on a well-formed answer.
func FuzzWorker(f *testing.F) {
	const hello = `{"matprobe":1,"rows":2,"cols":1}` + "\n"
	f.Add("banner\n"+hello, frame("OKAY", 1, 1, 2))
	f.Add(hello, frame("OKAY", 1, 1, 2, 3))
	for i, answer := range mutations(frame("OKAY", 1, 1, 2), 40) {
		f.Add(hello, answer)
		f.Add(mutations(hello, 40)[i], frame("OKAY", 1, 1, 2))
	}
	f.Add(hello, frame("FAIL", math.MaxUint32))
	f.Add(`{"matprobe":1,"rows":1,"cols":1,"dtype":"f4","max_block":1e300}`+"\n", frame("FAIL", 2)+"no")
	f.Fuzz(func(t *testing.T, greeting, answer string) {
		asked, requests := io.Pipe()
		defer requests.Close()
		p, err := Connect(t.Context(), io.MultiReader(strings.NewReader(greeting), &reply{asked, answer}), requests, Config{Timeout: time.Minute})
		if err != nil {
			return
		}
		defer p.Close()
		rows, cols := p.Dims()
		if rows*cols > 1000 {
			return
		}
		y := dense.New(rows, 1)
		if p.Mul(t.Context(), y.Dense(), dense.New(cols, 1).Dense()) != nil {
			return
		}
		if want := frame("OKAY", 1) + string(encode(y.Data, p.hello.single())); y.Finite() && !strings.Contains(greeting+answer, want) {
			t.Fatalf("took %v from %q", y.Data, answer)
		}
	})
}

// reply yields its text once a request has come, or has not for a while.
type reply struct {
	asked io.Reader
	text  string
}

func (r *reply) Read(p []byte) (int, error) {
	if r.asked != nil {
		came := make(chan struct{})
		go func(asked io.Reader) {
			_, _ = asked.Read(make([]byte, 1))
			close(came)
			_, _ = io.Copy(io.Discard, asked)
		}(r.asked)
		waitFor(came, 5*time.Millisecond)
		r.asked = nil
	}
	if r.text == "" {
		return 0, io.EOF
	}
	n := copy(p, r.text)
	r.text = r.text[n:]
	return n, nil
}

func BenchmarkPipe(b *testing.B)   { benchmarkEcho(b, "") }
func BenchmarkSocket(b *testing.B) { benchmarkEcho(b, b.TempDir()+"/s") }

// benchmarkEcho counts the bytes of both directions, to and from another process.
func benchmarkEcho(b *testing.B, listen string) {
	const n = 1_000_000
	for _, k := range []int{1, 8, 32} {
		b.Run(fmt.Sprint("vectors=", k), func(b *testing.B) {
			p, _ := mustStart(b, Config{Command: fake(fmt.Sprint("-echo -rows ", n, " -cols ", n)), Listen: listen})
			x, y := random.New(1, "x").Gaussian(n, k).Dense(), dense.New(n, k).Dense()
			b.SetBytes(int64(2 * 8 * n * k))
			mul := func() {
				if err := p.Mul(b.Context(), y, x); err != nil {
					b.Fatal(err)
				}
			}
			for range 4 { // until the requests have their full width
				mul()
			}
			for b.Loop() {
				mul()
			}
		})
	}
}

// BenchmarkWorkers times a block of 64 products that take 20 ms each.
func BenchmarkWorkers(b *testing.B) {
	for _, workers := range []int{1, 4} {
		b.Run(fmt.Sprint(workers), func(b *testing.B) {
			p, _ := mustStart(b, Config{Command: fake("-delay 20ms"), Workers: workers})
			for b.Loop() {
				if err := multiply(b.Context(), p, 64, false); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
