package hier

import (
	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
)

// oneSide is probes and their answers, cut down to the coordinates of one node.
// The last held columns take no part in any fit, and only measure it.
type oneSide struct {
	probes, answers dense.Mat
	held            int
}

// width returns how many columns may be fitted.
func (s oneSide) width() int { return s.probes.Cols - s.held }

func (s oneSide) columns(lo, hi int) oneSide {
	return oneSide{probes: s.probes.ColRange(lo, hi), answers: s.answers.ColRange(lo, hi)}
}

func (s oneSide) fitted() oneSide  { return s.columns(0, s.width()) }
func (s oneSide) heldOut() oneSide { return s.columns(s.width(), s.probes.Cols) }

// sample is what products say of one node: first (x, Ax), and then, unless A is
// symmetric, (y, Aᵀy).
type sample []oneSide

func sides(symmetric bool) int {
	if symmetric {
		return 1
	}
	return 2
}

func (s sample) symmetric() bool { return len(s) == 1 }

func (s sample) width() int { return min(s[0].width(), s[len(s)-1].width()) }

// stack returns the sample of a parent, from those that its children passed up.
func stack(w *arena.Scratch, upper, lower sample) sample {
	out := make(sample, len(upper))
	for i, u := range upper {
		out[i] = oneSide{w.Stack(u.probes, lower[i].probes), w.Stack(u.answers, lower[i].answers), u.held}
	}
	return out
}

// batches is a sample in the groups of columns in which they
// were asked, so that growing copies nothing. The last says how many are held.
type batches []sample

func (b batches) size() int       { return b[0][0].probes.Rows }
func (b batches) symmetric() bool { return b[0].symmetric() }

func (b batches) columns(side int) int {
	total := 0
	for _, s := range b {
		total += s[side].probes.Cols
	}
	return total
}

func (b batches) width() int {
	last := b[len(b)-1]
	return min(b.columns(0)-last[0].held, b.columns(len(last)-1)-last[len(last)-1].held)
}

// rows gathers rows lo to hi−1.
func (b batches) rows(w *arena.Scratch, lo, hi int) sample {
	return b.gather(w, func(m dense.Mat) dense.Mat { return m.RowRange(lo, hi) })
}

// joined returns all the columns side by side.
func (b batches) joined(w *arena.Scratch) sample {
	if len(b) == 1 {
		return b[0]
	}
	return b.gather(w, func(m dense.Mat) dense.Mat { return m })
}

func (b batches) gather(w *arena.Scratch, part func(dense.Mat) dense.Mat) sample {
	out := make(sample, len(b[0]))
	for i, first := range b[0] {
		columns := b.columns(i)
		field := first.answers.Field()
		out[i] = oneSide{w.MatIn(field, part(first.probes).Rows, columns), w.MatIn(field, part(first.answers).Rows, columns), b[len(b)-1][i].held}
		at := 0
		for _, s := range b {
			to := out[i].columns(at, at+s[i].probes.Cols)
			to.probes.CopyFrom(part(s[i].probes))
			to.answers.CopyFrom(part(s[i].answers))
			at += to.probes.Cols
		}
	}
	return out
}

// holding returns the same columns with the given numbers held out on the two sides.
func (b batches) holding(right, left int) batches {
	last := append(sample(nil), b[len(b)-1]...)
	last[len(last)-1].held, last[0].held = left, right
	return append(b[:len(b)-1:len(b)-1], last)
}

// held returns how many of the pairs with A are held out.
func (b batches) held() int { return b[len(b)-1][0].held }

// halves splits the columns into two groups of width/2 on each side.
func (b batches) halves() (first, second batches) {
	half, at := b.width()/2, make([]int, len(b[0]))
	for _, s := range b {
		early, late := make(sample, len(s)), make(sample, len(s))
		for i, in := range s {
			clamp := func(column int) int { return min(max(column-at[i], 0), in.probes.Cols) }
			early[i], late[i] = in.columns(0, clamp(half)), in.columns(clamp(half), clamp(2*half))
			at[i] += in.probes.Cols
		}
		first, second = append(first, early), append(second, late)
	}
	return first, second
}

// normSquared estimates ‖A‖², for Gaussian probes.
func (b batches) normSquared() float64 {
	sum, count := 0.0, 0
	for _, s := range b {
		for _, side := range s {
			sum, count = sum+square(side.answers.Norm()), count+side.answers.Cols
		}
	}
	return sum / float64(max(count, 1))
}
