package banded

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// frontal is the multifrontal factorisation in an order of nested dissection.
// Each part takes the updates of its children, eliminates its own unknowns in
// a dense matrix, and passes an update of its rim on. No rows are exchanged.
type frontal struct {
	Determinant
	root *part
	data []float64 // for each part, the factors of its children and then its own
}

// threshold is the largest multiplier that stands in for partial pivoting.
const threshold = 10

// errNeedsExchanges reports a matrix that only an elimination with exchanges of rows can take.
var errNeedsExchanges = errors.New("the diagonal has too small a pivot")

// ownFactors are the columns of L and the rows of U that a part's own unknowns have.
type ownFactors struct {
	square        dense.Mat // both triangles
	right, belowT dense.Mat // U right of that, and the transpose of L below it
}

// own finds them in the data of the whole part.
func (p *part) own(data []float64) ownFactors {
	w, rim := p.hi-p.lo, len(p.rim)
	data = data[p.entries-w*(w+2*rim):]
	return ownFactors{dense.Wrap(w, w, data), dense.Wrap(w, rim, data[w*w:]), dense.Wrap(w, rim, data[w*(w+rim):])}
}

// assembly is a frontal factorisation in progress.
type assembly struct {
	*dissection
	matrix   *Matrix
	pivoting Pivoting
}

func (d *dissection) factor(ctx context.Context, m *Matrix, pivoting Pivoting) (Factors, error) {
	f := &frontal{root: d.root, data: dense.Make[float64](d.root.entries)}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	_, f.Determinant = (&assembly{d, m, pivoting}).eliminate(ctx, fail, d.root, f.data)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return reordered{f, d.order, d.order}, nil
}

// eliminate fills the data of a part, and returns its update and the product
// of its pivots. They mean nothing once ctx has ended.
func (a *assembly) eliminate(ctx context.Context, fail func(error), p *part, data []float64) (dense.Mat, Determinant) {
	updates, dets := make([]dense.Mat, len(p.children)), make([]Determinant, len(p.children))
	p.eachChild(func(k int, child *part) {
		if ctx.Err() == nil {
			updates[k], dets[k] = a.eliminate(ctx, fail, child, data[child.start:])
		}
	})
	det := NewDeterminant()
	if ctx.Err() != nil {
		return dense.Mat{}, det
	}
	f, update := p.own(data), dense.New(len(p.rim), len(p.rim))
	a.load(p, f)
	for k, child := range p.children {
		f.add(update, updates[k], child.inParent)
		det.merge(dets[k])
	}
	if err := f.factor(&det, a.pivoting); err != nil {
		fail(err)
	}
	dense.Gemm(true, false, -1, f.belowT, f.right, 1, update)
	return update, det
}

// load places the entries of the matrix that no child has taken.
func (a *assembly) load(p *part, f ownFactors) {
	m, w := a.matrix, p.hi-p.lo
	for r, i := range a.order[p.lo:p.hi] {
		for at, j := range a.row(i) {
			if place := a.place[j]; int(place) >= p.hi {
				f.right.Set(r, p.position(place)-w, m.scale(i)*m.Values[a.rowStart[i]+at])
			} else if int(place) >= p.lo {
				f.square.Set(r, int(place)-p.lo, m.scale(i)*m.Values[a.rowStart[i]+at])
			}
		}
		f.square.Row(r)[r] += m.scale(i) * m.Shift
		for _, j := range a.graph.neighbours(int32(i)) {
			if place := a.place[j]; int(place) >= p.hi {
				f.belowT.Set(r, p.position(place)-w, m.scale(int(j))*a.entry(m.Values, int(j), i))
			}
		}
	}
}

// add spreads a child's update over f and the update of f's own part.
func (f ownFactors) add(update, child dense.Mat, positions []int32) {
	w := f.square.Rows
	own, _ := slices.BinarySearch(positions, int32(w))
	for r, i := range positions {
		left, step, right := f.square.Data, 1, f.right
		if r < own {
			left = left[int(i)*w:]
		} else {
			i -= int32(w)
			left, step, right = f.belowT.Data[min(int(i), len(f.belowT.Data)):], f.belowT.Stride, update
		}
		values, rest := child.Row(r), right.Row(int(i))
		for c, j := range positions[:own] {
			left[int(j)*step] += values[c]
		}
		for c, j := range positions[own:] {
			rest[int(j)-w] += values[own+c]
		}
	}
}

func (f ownFactors) factor(det *Determinant, pivoting Pivoting) error {
	factorSquare(f.square)
	solveLower(f.square, f.right, false)
	dense.SolveTriangular(f.square, f.belowT, true)
	large := func(v float64) bool { return !(math.Abs(v) <= threshold) }
	for i := range f.square.Rows {
		row := f.square.Row(i)
		switch {
		case pivoting == Partial && (row[i] == 0 || slices.ContainsFunc(row[:i], large) || slices.ContainsFunc(f.belowT.Row(i), large)):
			return errNeedsExchanges
		case !pivoting.accepts(row[i]):
			return ErrPivot
		}
		det.Multiply(row[i])
	}
	return nil
}

// factorSquare replaces a by its two triangles, with pivots from the diagonal.
func factorSquare(a dense.Mat) {
	if n, h := a.Rows, a.Rows/2; n > 16 {
		first, below := a.Slice(0, h, 0, h), a.Slice(h, n, 0, h)
		factorSquare(first)
		dense.SolveTriangularRight(first, below, false)
		applyPanel(a.ColRange(0, h), a.ColRange(h, n))
		factorSquare(a.Slice(h, n, h, n))
		return
	}
	for k := range a.Rows {
		top := a.Row(k)[k:]
		for i := k + 1; i < a.Rows; i++ {
			clearBelow(top, a.Row(i)[k:])
		}
	}
}

func (f *frontal) Solve(ctx context.Context, b dense.Mat, transpose bool) error {
	w := walk{ctx.Err, b, transpose}
	room := w.room(f.root)
	w.up(f.root, f.data, room)
	w.down(f.root, f.data, room)
	return ctx.Err()
}

// walk is a solve in progress. Its methods take scratch space from room.
type walk struct {
	stopped   func() error
	y         dense.Mat
	transpose bool
}

func (w *walk) room(p *part) []float64 { return make([]float64, p.depth*w.y.Cols) }

// up solves with L, or with Uᵀ, and returns what is to be added to the rim.
func (w *walk) up(p *part, data, room []float64) dense.Mat {
	owed, y := dense.Wrap(len(p.rim), w.y.Cols, room), w.y.RowRange(p.lo, p.hi)
	clear(owed.Data)
	var early []dense.Mat
	if p.heavy() {
		if w.stopped() != nil {
			return owed
		}
		early = make([]dense.Mat, len(p.children))
		p.eachChild(func(k int, child *part) { early[k] = w.up(child, data[child.start:], w.room(child)) })
	}
	for k, child := range p.children {
		if early != nil {
			addRows(y, owed, early[k], child.inParent)
		} else {
			addRows(y, owed, w.up(child, data[child.start:], room[len(owed.Data):]), child.inParent)
		}
	}
	if f := p.own(data); w.transpose {
		dense.SolveTriangular(f.square, y, true)
		subtract(owed, f.right, y, true)
	} else {
		solveLower(f.square, y, false)
		subtract(owed, f.belowT, y, true)
	}
	return owed
}

// addRows adds row r of src to row positions[r] of own stacked on rim.
func addRows(own, rim, src dense.Mat, positions []int32) {
	for r, i := range positions {
		to, at := rim.Data, (int(i)-own.Rows)*rim.Stride
		if at < 0 {
			to, at = own.Data, int(i)*own.Stride
		}
		if src.Cols == 1 {
			to[at] += src.Data[r]
		} else {
			dense.Axpy(1, src.Row(r), to[at:][:src.Cols])
		}
	}
}

// down solves with U, or with Lᵀ.
func (w *walk) down(p *part, data, room []float64) {
	known, y := dense.Wrap(len(p.rim), w.y.Cols, room), w.y.RowRange(p.lo, p.hi)
	for r, place := range p.rim {
		if known.Cols == 1 {
			known.Data[r] = w.y.At(int(place), 0)
		} else {
			copy(known.Row(r), w.y.Row(int(place)))
		}
	}
	if f := p.own(data); w.transpose {
		subtract(y, f.belowT, known, false)
		solveLower(f.square, y, true)
	} else {
		subtract(y, f.right, known, false)
		dense.SolveTriangular(f.square, y, false)
	}
	if !p.heavy() {
		for _, child := range p.children {
			w.down(child, data[child.start:], room)
		}
	} else if w.stopped() == nil {
		p.eachChild(func(_ int, child *part) { w.down(child, data[child.start:], w.room(child)) })
	}
}
