package covariance

import (
	"math"
	"math/bits"

	"github.com/matprobe/matprobe/internal/dense"
)

// groups divides samples into runs of copies of one draw, as a bootstrap or a Markov
// chain gives them. Group g is the rows from groups[g] to groups[g+1]−1.
type groups []int

func (g groups) len() int { return len(g) - 1 }

// groupRepeats returns the samples with each one's copies moved up behind it.
//
// Discrete samples also repeat by chance, and those are separate draws. Then many
// that differ agree in half of their variables too.
func groupRepeats(samples dense.Mat) (dense.Mat, groups) {
	labels, count := labelRows(samples)
	if count < samples.Rows {
		if _, byHalf := labelRows(samples.ColRange(samples.Cols/2, samples.Cols)); samples.Cols == 1 || float64(byHalf) < apartByHalf*float64(count) {
			count = samples.Rows
		}
	}
	starts := make(groups, count+1)
	if count == samples.Rows {
		for g := range starts {
			starts[g] = g
		}
		return samples, starts
	}
	for _, g := range labels {
		starts[g+1]++
	}
	for g := range count {
		starts[g+1] += starts[g]
	}
	grouped, filled := dense.New(samples.Rows, samples.Cols), make([]int, count)
	for i, g := range labels {
		copy(grouped.Row(starts[g]+filled[g]), samples.Row(i))
		filled[g]++
	}
	return grouped, starts
}

// labelRows numbers the different rows in the order in which they first appear.
func labelRows(m dense.Mat) (labels []int, count int) {
	labels, seen := make([]int, m.Rows), make(map[uint64]int, m.Rows)
	for i := range labels {
		var hash uint64
		for _, v := range m.Row(i) {
			hi, lo := bits.Mul64(hash^math.Float64bits(v)^0xa0761d6478bd642f, 0x9e3779b97f4a7c15)
			hash = hi ^ lo
		}
		if _, ok := seen[hash]; !ok {
			seen[hash] = len(seen)
		}
		labels[i] = seen[hash]
	}
	return labels, len(seen)
}

// standardError returns that of the mean of a value for each of the first samples. It
// uses the means of batches, since copies and the steps of a chain are not independent.
func (g groups) standardError(values []float64) float64 {
	count, mean := 0, 0.0
	for g[count] < len(values) {
		count++
	}
	for _, v := range values {
		mean += v / float64(len(values))
	}
	parts, squares := min(count, batches), 0.0
	for k := range parts {
		var sum float64
		for _, v := range values[g[k*count/parts]:g[(k+1)*count/parts]] {
			sum += v - mean
		}
		squares += sum * sum
	}
	return math.Sqrt(squares*float64(parts)/float64(max(parts-1, 1))) / float64(len(values))
}
