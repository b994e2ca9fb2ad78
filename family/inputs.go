package family

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/oracle"
)

// describeInputs says what the pairs can and cannot tell.
func describeInputs(p Pairs, held int) (notes []string) {
	if held == 0 {
		notes = append(notes, "there are too few pairs to hold any out, so the error is not known")
	} else {
		notes = append(notes, fmt.Sprintf("the error holds for inputs like these; it comes from a fit that held out %d pairs, and includes any noise in the outputs", held))
	}
	x := p.X
	if x.Empty() {
		x = p.Y
	}
	if x.Cols > x.Rows {
		notes = append(notes, fmt.Sprintf("the arrays were read as %d pairs with inputs of length %d, one pair in each column; if each row is a pair, transpose them", x.Cols, x.Rows))
	}
	if gaps := unexcited(x); len(gaps) > 0 {
		notes = append(notes, "the inputs "+strings.Join(gaps, "; they ")+"; in the directions that they miss, only the family's structure supports the model")
	}
	return notes
}

// unexcited lists the ways in which inputs miss directions.
func unexcited(x oracle.Block) (gaps []string) {
	energies := energiesOf(x)
	if rank := dense.Rank(energies, 1e-12); rank < x.Rows {
		gaps = append(gaps, fmt.Sprintf("excite only %d of the %d directions", rank, x.Rows))
	}
	var idle []int
	for i := range x.Rows {
		if !slices.ContainsFunc(x.Row(i), func(v float64) bool { return v != 0 }) {
			idle = append(idle, i)
		}
	}
	if len(idle) > 0 {
		gaps = append(gaps, fmt.Sprintf("are always zero in %d coordinates, starting with %v", len(idle), idle[:min(len(idle), 5)]))
	}
	if lag := dense.Inner(x.RowRange(1, x.Rows), x.RowRange(0, x.Rows-1)) / floats.Sum(energies); lag > 0.5 {
		gaps = append(gaps, fmt.Sprintf("are smooth (lag-one correlation %.3g), so they hardly excite vectors that oscillate", lag))
	}
	return gaps
}

// evenlySpread reports whether no direction that the inputs could span is ten
// times weaker than the strongest.
func evenlySpread(x oracle.Block) bool {
	return x.Empty() || dense.Rank(energiesOf(x), 0.01) == min(x.Rows, x.Cols)
}

// energiesOf returns the squared singular values of x, the largest first.
func energiesOf(x oracle.Block) []float64 {
	if x.Cols > x.Rows {
		x = x.T()
	}
	energies := dense.SymEigValues(dense.Gram(x))
	slices.Reverse(energies)
	return energies
}
