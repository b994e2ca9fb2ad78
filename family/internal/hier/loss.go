package hier

import (
	"math"

	"github.com/matprobe/matprobe/family/internal/contract"
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
)

// loss is the share of some nodes in the squared error of a fit. For any probe
// the residual splits orthogonally into the rows that each node leaves out of
// its basis, so the shares of all nodes add up to the whole.
type loss struct {
	held     float64 // measured on the held-out probes
	variance float64 // of held, if each node's error has rank one
	probes   int     // how many were held out

	seen, expected float64 // see [analysis]
}

// measure fills in what the held-out columns of s say of the factors t. A side's
// variance goes by its expected loss where the probes happened to show less.
func (l *loss) measure(w *arena.Scratch, t factors, s sample, expected [2]float64) {
	l.held, l.variance, l.probes = 0, 0, 0
	for _, in := range s {
		l.probes += in.held
	}
	for i, in := range s {
		if in.held == 0 {
			continue
		}
		u, _ := t.bases(i)
		h := in.heldOut()
		miss := w.Clone(h.answers)
		dense.Gemm(i == 1, false, -1, t.d, h.probes, 1, miss)
		dense.Gemm(false, false, -1, u, w.TMul(u, miss), 1, miss)
		sum := dense.RealInner(miss, miss)
		l.held += sum / float64(l.probes)
		l.variance += 2 / float64(miss.Field().Planes()) * float64(in.held) * square(max(sum/float64(in.held), expected[i])/float64(l.probes))
	}
}

// add adds the loss of nodes whose errors are independent of these.
func (l *loss) add(m loss) {
	l.held += m.held
	l.variance += m.variance
	l.seen += m.seen
	l.expected += m.expected
	l.probes = max(l.probes, m.probes)
}

func total(losses []loss) (sum loss) {
	for _, l := range losses {
		sum.add(l)
	}
	return sum
}

// value returns the best guess at the squared error. A few probes can miss a
// large error, so they are not trusted far below what the fit itself expects.
func (l loss) value() float64 {
	if l.probes == 0 {
		return l.expected
	}
	return max(l.held, (l.held+l.expected)/2)
}

// estimate returns the error, with a bound from the χ² law that has the same
// mean and variance.
func (l loss) estimate() contract.Estimate {
	value := l.value()
	switch {
	case l.probes == 0:
		return contract.Guess(math.Sqrt(value))
	case l.variance == 0:
		return contract.About(math.Sqrt(value), math.Sqrt(value))
	}
	probes := float64(l.probes)
	return contract.Measured(sketch.Energy{Mean: value, Freedom: min(max(2*value*value/l.variance, probes), mostFreedom*probes)})
}
