package pattern

import (
	"sync"

	"github.com/matprobe/matprobe/internal/dense"
)

// extended is inputs x above the sums of their rows up to each, and above the sums
// from each on. A few of its rows cost far less than the whole.
type extended struct {
	x     dense.Mat
	marks func() dense.Mat // row k is the sum of the first k·markEvery rows of x
}

const markEvery = 64

func newExtended(x dense.Mat) extended {
	return extended{x, sync.OnceValue(func() dense.Mat {
		marks := dense.New(x.Rows/markEvery+1, x.Cols)
		for k := 1; k < marks.Rows; k++ {
			copy(marks.Row(k), marks.Row(k-1))
			addRows(marks.Row(k), 1, x.RowRange((k-1)*markEvery, k*markEvery))
		}
		return marks
	})}
}

func (e extended) rows(which []int32) dense.Mat {
	picked, n := dense.New(len(which), e.x.Cols), e.x.Rows
	for k, j := range which {
		switch row, i := picked.Row(k), int(j)%n; int(j) / n {
		case 0:
			copy(row, e.x.Row(i))
		case 1:
			e.addFirst(row, 1, i+1)
		default:
			e.addFirst(row, 1, n)
			e.addFirst(row, -1, i)
		}
	}
	return picked
}

// addFirst adds to sum c times each of the first count rows of x.
func (e extended) addFirst(sum []float64, c float64, count int) {
	mark := count / markEvery
	dense.Axpy(c, e.marks().Row(mark), sum)
	addRows(sum, c, e.x.RowRange(mark*markEvery, count))
}

func addRows(sum []float64, c float64, x dense.Mat) {
	for i := range x.Rows {
		dense.Axpy(c, x.Row(i), sum)
	}
}

func (e extended) whole() dense.Mat {
	all, n := dense.VStack(e.x, e.x, e.x), e.x.Rows
	for j := 1; j < n; j++ {
		dense.Axpy(1, all.Row(n+j-1), all.Row(n+j))
		dense.Axpy(1, all.Row(3*n-j), all.Row(3*n-j-1))
	}
	return all
}
