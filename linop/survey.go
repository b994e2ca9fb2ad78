package linop

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
)

// survey is what one pass over the entries tells of M.
type survey struct {
	dominant    bool    // each diagonal entry outweighs the rest of its row, by a clear margin
	positive    bool    // every diagonal entry is above 0
	least, most float64 // of the rows' sums of sizes
}

func (m *stored) survey() (survey, error) {
	if math.IsNaN(m.shift) || math.IsInf(m.shift, 0) {
		return survey{}, fmt.Errorf("the shift must be finite, not %g", m.shift)
	}
	all := survey{dominant: true, positive: true, least: math.Inf(1)}
	var merging sync.Mutex
	m.inParts(func(lo, hi int) {
		s := m.surveyRows(lo, hi)
		merging.Lock()
		defer merging.Unlock()
		all = survey{all.dominant && s.dominant, all.positive && s.positive, min(all.least, s.least), max(all.most, s.most)}
	})
	for i := 0; i < m.n && !(all.most <= math.MaxFloat64); i++ {
		if _, values := m.row(i); !dense.Column(values).Finite() {
			return all, errors.New("cannot factorise a matrix with a NaN or infinite entry")
		}
	}
	return all, nil
}

// margin is how much of a row's size must be left after any cancellation, for
// a solve to keep 11 digits without further checks.
const margin = 1e-4

func (m *stored) surveyRows(lo, hi int) survey {
	s := survey{dominant: true, positive: true, least: math.Inf(1)}
	if m.band != nil && m.band.Whole(lo, hi) {
		return s.with(m.val[m.rowStart[lo]:m.rowStart[hi]], m.band.Width(), m.band.Lower, m.shift)
	}
	for i := lo; i < hi; i++ {
		cols, values := m.row(i)
		var summary [2]float64 // a row with the same diagonal entry and sum of sizes
		for k, v := range values {
			if int(cols[k]) == i {
				summary[0] = v
			} else {
				summary[1] += math.Abs(v)
			}
		}
		s = s.with(summary[:], 2, 0, m.shift)
	}
	return s
}

// with takes in rows of one width, which have their diagonal entries at one place.
func (s survey) with(rows []float64, width, place int, shift float64) survey {
	for ; len(rows) >= width; rows = rows[width:] {
		sum, own := 0.0, math.Abs(rows[place])
		for _, v := range rows[:width] {
			sum += math.Abs(v)
		}
		diagonal := rows[place] + shift
		size := sum - own + math.Abs(diagonal)
		if !(2*math.Abs(diagonal)-size > margin*(size+own)) {
			s.dominant = false
		}
		if diagonal <= 0 {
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

// mayBeDefinite reports whether the diagonal is positive and M symmetric up to rounding.
func (m *stored) mayBeDefinite(s survey) bool { return s.positive && m.symmetric(64*epsilon) }
