package direct

import (
	"errors"
	"math"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
)

// survey is what one pass over the entries tells of M.
type survey struct {
	dominant    bool    // each diagonal entry outweighs the rest of its row, by a clear margin
	positive    bool    // every diagonal entry has a real part above 0
	least, most float64 // of the rows' sums of sizes
}

func (m *shifted) survey() (survey, error) {
	all := survey{dominant: true, positive: true, least: math.Inf(1)}
	var merging sync.Mutex
	m.inParts(func(lo, hi int) {
		s := m.surveyRows(lo, hi)
		merging.Lock()
		defer merging.Unlock()
		all = survey{all.dominant && s.dominant, all.positive && s.positive, min(all.least, s.least), max(all.most, s.most)}
	})
	for i := 0; i < m.n && !(all.most <= math.MaxFloat64); i++ {
		if _, sizes := m.sizesOfRow(i); !dense.Column(sizes).Finite() {
			return all, errors.New("cannot factorise a matrix with a NaN or infinite entry")
		}
	}
	return all, nil
}

// margin is how much of a row's size must be left after any cancellation, for
// a solve to keep 11 digits without further checks.
const margin = 1e-4

func (m *shifted) surveyRows(lo, hi int) survey {
	s := survey{dominant: true, positive: true, least: math.Inf(1)}
	for i := lo; i < hi; i++ {
		cols, first := m.row(i)
		var sum, own float64
		for _, v := range m.sizes[first:][:len(cols)] {
			sum += math.Abs(v)
		}
		diagonal := m.shiftAt(i)
		if k, ok := find(cols, i); ok {
			own, diagonal = math.Abs(m.sizes[first+k]), diagonal+m.value(first+k)
		}
		pivot := modulus(diagonal)
		size := sum - own + pivot
		if !(2*pivot-size > margin*(size+own)) {
			s.dominant = false
		}
		if real(diagonal) <= 0 {
			s.positive = false
		}
		if !(s.least <= size && size <= s.most) {
			s.least, s.most = min(s.least, size), max(s.most, size)
		}
	}
	return s
}

// moderate reports whether elimination without scaling is far from overflow and underflow.
func (s survey) moderate() bool { return s.least > 1e-100 && s.most < 1e100 }

// balanced reports whether the rows are so alike in size that scaling them would gain little.
func (s survey) balanced() bool { return s.moderate() && s.most <= 256*s.least }

// mayBeDefinite reports whether the diagonal is positive and M Hermitian up to rounding.
func (m *shifted) mayBeDefinite(s survey) bool {
	return s.positive && m.mirrored(dense.Adjoint, 64*epsilon)
}
