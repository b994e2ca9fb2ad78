package finite_test

import (
	"strings"
	"testing"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/finite"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

// The members differ only in their imaginary parts, and the rivals are barely too far.
func TestComplexMembers(t *testing.T) {
	const n, count, best, seeds = 120, 12, 7, 3
	stream := random.New(1, "complex members")
	a := stream.GaussianIn(dense.Complex, n, n)
	var entries []dense.Mat
	for i := range count {
		b, d := a.Clone(), dense.MulT(stream.Gaussian(n, 2), stream.Gaussian(n, 2))
		if d.Scale(1 / d.Norm()); i != best {
			d.Scale(1.25)
		}
		b.Imag().AddScaled(1, d)
		entries = append(entries, b)
	}
	for kind, wrap := range map[string]func(dense.Mat) linop.Operator{
		"stored":   func(b dense.Mat) linop.Operator { return linop.DenseOf(b) },
		"operator": func(b dense.Mat) linop.Operator { return linop.Inexact(linop.DenseOf(b), 1e-15) },
	} {
		var f finite.Family
		for _, b := range entries {
			f.Members = append(f.Members, wrap(b))
		}
		for _, method := range []string{"race", "sketch", "deflate", "nonadaptive", "read"} {
			for seed := range uint64(seeds) {
				res := testkit.Learn(t, testkit.NewBox(a), f, family.Options{Method: method, Eps: 0.2, Seed: seed})
				if e := testkit.TrueError(t, entries[best], res.Model); !(e < 1e-10) {
					t.Errorf("%s, %s, seed %d: member %d, which is %g from the best", kind, method, seed, *res.Report.Member, e)
				}
				if r := res.Model.Record(); seed == 0 && testkit.Distance(r.Matrix("matrix", n, n), entries[best]) > 1e-10 {
					t.Errorf("%s, %s: the record differs from the model", kind, method)
				}
			}
		}
	}
}

func TestRealOperatorRefusesComplexMember(t *testing.T) {
	box := testkit.NewBox(dense.Eye(4))
	f := finite.Family{Members: []linop.Operator{linop.DenseOf(dense.Complex.Eye(4))}}
	if _, err := family.Learn(t.Context(), box, f, family.Options{}); err == nil || !strings.Contains(err.Error(), "is complex, but the operator is real") || box.Products() > 0 {
		t.Errorf("error %v after %d products", err, box.Products())
	}
}
