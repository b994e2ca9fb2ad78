package pursuit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/matprobe/matprobe/internal/dense"
)

// Excess is how much of a member's squared error a better member could remove.
type Excess struct {
	Variance float64   // the expected part, from noise in the entries that were found
	Unseen   float64   // error that the estimate may lack, in rows whose search failed
	Bound    float64   // a cautious whole, with the entries that may have been missed
	Rows     []float64 // what each row would contribute to Bound in the worst case
}

// Excess judges the member (heuristic). With v_k the variances of its entries,
//
//	Bound = 1.15·Σv_k + 2.5·√(2·Σv_k²) + missed + Unseen + the entries that may be flukes.
//
// An entry may have been missed if its square is below 3·ln n times the variance of an
// estimate, or half of that if it is complex. The worst case is that such entries would displace the weakest of the member's.
//
// An outlying row may be one whose search failed. That comes of ill-suited probes
// and wrong columns, and both hide much of its error. With probes to spare it is
// more likely just a row with a heavier tail.
//
// Directions is how many directions share the energy of the residual.
func (s Selection) Excess(outliers []int, directions float64) Excess {
	return s.excess(outliers, directions, 1)
}

// excess is Excess with the margins for luck in the rows multiplied by caution.
func (s Selection) excess(outliers []int, directions, caution float64) Excess {
	detectionLimit := detectionFactor * math.Log(float64(s.cols)+1) / float64(s.field.Planes())
	open := s.open()
	worst := s.missed(open, detectionLimit)
	missed := min(floats.Sum(worst), s.missedGivenFlags(open, worst, detectionLimit, directions, caution))
	d := Excess{Rows: dense.Make[float64](len(s.rows))}
	for k, i := range open {
		d.Rows[i] = worst[k]
	}
	risks := dense.Make[float64](len(s.rows))
	for _, i := range outliers {
		if s.rows[i].freedom > 0 {
			risks[i] = s.risk(i)
			d.addUnseen(i, risks[i]*d.Rows[i])
		}
	}
	for _, p := range s.refuted {
		d.addUnseen(p.row, p.Square()/2)
	}
	var squares, marginal float64
	for _, p := range s.kept {
		if s.rows[p.row].Rest == 0 {
			continue
		}
		d.Rows[p.row] += p.Variance
		d.Variance, squares = d.Variance+p.Variance, squares+p.Variance*p.Variance
		if square := p.Square(); p.marginal {
			d.addUnseen(p.row, risks[p.row]*square)
			marginal += (1 - risks[p.row]) * square
		}
	}
	// A column that fits one row by chance fits all the rows that are like it.
	d.Bound = missed + d.Unseen + marginal*min(1, 3/max(directions, 1)) + varianceMargin*d.Variance + varianceDeviations*math.Sqrt(2*squares)
	return d
}

// risk returns the weight given to a failure of the search of row i. It falls
// quickly once the probes would find a row somewhat fuller than this seems to be.
func (s Selection) risk(i int) float64 {
	entries := len(s.rows[i].Entries) + 4
	if s.limit.PerRow {
		entries = s.limit.Count + 2
	}
	return min(1, math.Pow(Probes(float64(entries), s.cols)/float64(s.rows[i].freedom), 4))
}

// addUnseen counts twice what a failed row may have wrong: as entries that it
// lacks, and as those that it keeps in their place.
func (d *Excess) addUnseen(row int, energy float64) {
	d.Unseen += 2 * energy
	d.Rows[row] += 2 * energy
}

// open returns in order the rows that may hide an entry of the best member. Of
// those that were not searched, no more can than it has entries.
func (s Selection) open() (open []int) {
	unsearched := largest{count: s.limit.Size(len(s.rows), s.cols)}
	for i := range s.rows {
		switch row := &s.rows[i]; {
		case row.Read || row.settled:
		case row.freedom == 0:
			unsearched.add(i, row.Rest)
		case row.Rest > 0:
			open = append(open, i)
		}
	}
	for _, e := range unsearched.heap {
		open = append(open, e.Col)
	}
	slices.Sort(open)
	return open
}

// missed returns what each open row could gain from entries whose squares are
// level times the variance of an estimate.
func (s Selection) missed(open []int, level float64) []float64 {
	gains, order := make([]float64, len(open)), make([]Entry, len(open))
	for k, i := range open {
		order[k] = Entry{Col: k, Value: s.rows[i].Rest * min(1, level/max(float64(s.rows[i].freedom), 1e-9))}
	}
	if !s.limit.PerRow {
		slices.SortFunc(order, bySize)
	}
	kept, free := s.kept, s.limit.Count-len(s.kept)
	for _, o := range order {
		k, each := o.Col, o.Value
		if s.limit.PerRow {
			kept = s.kept[s.start[open[k]]:s.start[open[k]+1]]
			free = s.limit.Count - len(kept)
		}
		// The row takes free slots, and then those of the weakest entries.
		left := s.rows[open[k]].Rest
		taken := min(float64(free), math.Ceil(left/each))
		gains[k] = min(left, taken*each)
		for free, left = free-int(taken), left-gains[k]; len(kept) > 0; left, kept = left-each, kept[:len(kept)-1] {
			weakest := kept[len(kept)-1].Square()
			if min(each, left) <= weakest {
				break
			}
			gains[k] += min(each, left) - weakest
		}
	}
	return gains
}

// missedGivenFlags bounds the hidden energy by how few rows are flagged. One
// row says little, but entries that were hidden in many rows would flag more of
// them than chance does.
func (s Selection) missedGivenFlags(open []int, worst []float64, detectionLimit, directions, caution float64) float64 {
	var total, squares, flagged, freedom, others float64
	for k, i := range open {
		row := &s.rows[i]
		if row.freedom < leastFreedom {
			others += worst[k]
			continue
		}
		total, squares, freedom = total+row.Rest, squares+row.Rest*row.Rest, freedom+row.Rest*float64(row.freedom)
		if row.flagged {
			flagged += row.Rest
		}
	}
	independent := min(total*total/squares, 2*directions) // rows that are alike count as one
	share := flagged/total + caution*(0.7/math.Sqrt(independent)+3/independent)
	if !(share < mostFlagged) {
		return math.Inf(1)
	}
	perRow := max(-math.Log1p(-share)-flagLevel, 0.01)
	freedom /= total

	// An entry flags its row if its t statistic passes this threshold.
	planes := float64(s.field.Planes())
	left := mathext.InvRegIncBeta(planes*(freedom-1)/2, planes/2, flagLevel/float64(s.cols))
	threshold := math.Sqrt((freedom - 1) * (1 - left) / left)
	spread := math.Sqrt(1 + threshold*threshold/(2*freedom))
	passes := func(level float64) float64 {
		return distuv.UnitNormal.CDF(math.Sqrt(planes) * (math.Sqrt(level) - threshold) / spread)
	}

	bound := 0.0
	for level := detectionLimit; level > 0.5; level /= 1.4 {
		byFlags := others + level*total/freedom*perRow/(passes(level)-passes(0))
		bySlots := floats.Sum(s.missed(open, level))
		if bound = max(bound, min(byFlags, bySlots)); bySlots <= byFlags {
			break
		}
	}
	return bound
}
