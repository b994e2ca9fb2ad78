package lowrank

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/sketch"
)

// gains estimates by how much a model's squared error exceeds the least. The
// remainder C can improve the model in two ways: by turning its vectors, and
// by supplying stronger terms than its weakest.
type gains struct {
	turning float64 // from turning the model's vectors
	spread  float64 // from the singular values of C that the chain has come upon
	hidden  float64 // a bound for those that no chain would have come upon
	likely  float64 // the part of hidden for which there is evidence
}

func (g gains) guess() float64 { return g.turning + g.spread }
func (g gains) bound() float64 { return g.turning + max(g.spread, g.hidden) }

// displaced returns the gain from putting a value of the given energy in place
// of the i-th weakest kept one.
func displaced(kept []float64, i int, energy float64) float64 {
	weak := kept[len(kept)-1-i]
	return max(0, energy-weak*weak)
}

// spreadGain returns the gain if C's singular values fall geometrically from
// reach, and their squares sum to rest.
func spreadGain(kept []float64, reach, rest float64) (gain float64) {
	energy := reach * reach
	fall := max(0, 1-energy/rest)
	for i := 0; i < len(kept) && energy > 0; i++ {
		gain += displaced(kept, i, energy)
		energy *= fall
	}
	return gain
}

// typicalPull is ‖Cx‖ over C's reach, for a typical open unit vector x.
const typicalPull = 0.45

// pulls scales the open parts of the kept vectors so that the squared norm of
// each estimates the gain from multiplying by it. The scale is from
// second-order perturbation, and grows as the value nears C's reach.
func pulls(open dense.Mat, kept []float64, reach float64) dense.Mat {
	scales := make([]float64, open.Cols)
	for j := range scales {
		gap := 0.5
		if value := math.Abs(kept[j]); value > reach {
			gap = max(gap, 1-(reach/value)*(reach/value))
		}
		scales[j] = typicalPull * reach / math.Sqrt(gap)
	}
	p := open.Clone()
	p.ScaleCols(scales)
	return p
}

// leastWeights[c−1] is a low quantile of χ²(c): the least weight that a
// Gaussian vector is taken to have on c directions.
var leastWeights = func() (least [64]float64) {
	for i := range least {
		c := float64(i + 1)
		least[i] = sketch.ChiSquared(c, 0.05-0.03/c)
	}
	return least
}()

// mostCopies returns how many directions could share a weight, up to a limit.
func mostCopies(weight float64, limit int) int {
	if last := leastWeights[len(leastWeights)-1]; weight >= last {
		return int(min(weight/last*float64(len(leastWeights)), float64(limit)))
	}
	copies, _ := slices.BinarySearch(leastWeights[:], weight)
	return copies
}

// copiesGain returns the gain from so many singular values of one size.
func copiesGain(kept []float64, size float64, copies int) (gain float64) {
	for i := range min(copies, len(kept)) {
		gain += displaced(kept, i, size*size)
	}
	return gain
}

// findHidden bounds the gain from singular values that the first chain would
// miss: any number of copies of one size up to repeatable, or a value above
// all that it found. The witness, if there is one, started later and afresh.
func (g *gains) findHidden(kept []float64, repeatable float64, first, witness *chain) {
	const step = 1.02
	top, weakest := math.Abs(kept[0]), math.Abs(kept[len(kept)-1])
	g.hidden, g.likely = 0, 0
	if top == 0 {
		g.hidden = math.Inf(1)
		return
	}
	size := top
	for first.weightBeyond(size*step) >= leastWeights[0] {
		size *= step
	}
	var values, weights []float64
	if witness != nil {
		values, weights = nodes(witness.links)
	}
	witnessed := 0.0
	for ; size > max(weakest, roundoff*top); size /= step {
		weight := math.Inf(1)
		if witness != nil {
			met := 0.0
			for j, v := range values {
				if math.Abs(v) >= size {
					met += weights[j] * witness.mass
				}
			}
			g.likely = max(g.likely, copiesGain(kept, size, int(min(met, 1e9))-1))
			witnessed = max(witnessed, met+witness.weightBeyond(size))
			weight = witnessed
		}
		switch {
		case size > top*(1+step)/2:
			weight = min(weight, first.weightBeyond(size))
		case size > repeatable*step:
			continue
		}
		g.hidden = max(g.hidden, copiesGain(kept, size, mostCopies(weight, len(kept))))
	}
}

// repeatable returns the largest of the values that may have more copies than
// a block of the given width has found. A wide block finds as many copies as it
// has columns, so only a cluster of nearly that many can hide more.
func repeatable(values []float64, width int) float64 {
	cluster := 1
	if width >= wideBlock {
		cluster = width * 3 / 4
	}
	for j := 0; j < len(values); j++ {
		if j+cluster <= len(values) && math.Abs(values[j+cluster-1]) >= 0.8*math.Abs(values[j]) {
			return math.Abs(values[j])
		}
	}
	return 0
}
