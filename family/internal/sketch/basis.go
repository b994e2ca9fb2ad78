package sketch

import "github.com/matprobe/matprobe/internal/dense"

// Basis is a growing orthonormal basis W: the range finder. Each vector is
// contiguous in memory, so a pass over a few of many reads nothing else.
type Basis struct {
	room  dense.Mat // whose first count rows are Wᴴ
	count int
}

// NewBasis returns an empty basis for vectors of the given length, with room
// for capacity of them. It turns complex when it is extended by complex vectors.
func NewBasis(length, capacity int) *Basis {
	return &Basis{room: dense.New(min(capacity, length), length)}
}

// Len returns the number of vectors.
func (b *Basis) Len() int { return b.count }

// Length returns the length of each vector.
func (b *Basis) Length() int { return b.room.Cols }

// Rows views Wᴴ.
func (b *Basis) Rows() dense.Mat { return b.room.RowRange(0, b.count) }

// Coordinates returns Wᴴ·x.
func (b *Basis) Coordinates(x dense.Mat) dense.Mat { return dense.Mul(b.Rows(), x) }

// Combine returns W·c, where c may leave out the last vectors.
func (b *Basis) Combine(c dense.Mat) dense.Mat { return dense.TMul(b.Rows().RowRange(0, c.Rows), c) }

// Rotate replaces the vectors W from the given one on by W·q, for an orthogonal q.
func (b *Basis) Rotate(from int, q dense.Mat) {
	const panel = 1 << 16 // numbers that are rotated at a time
	if q.Rows == 1 && q.AtC(0, 0) == 1 {
		return
	}
	rows := b.Rows().RowRange(from, b.Len())
	rotated := rows.Field().New(q.Rows, min(b.Length(), max(64, panel/q.Rows)))
	for lo := 0; lo < b.Length(); lo += rotated.Cols {
		part := rows.ColRange(lo, min(lo+rotated.Cols, b.Length()))
		dense.Gemm(true, false, 1, q, part, 0, rotated.ColRange(0, part.Cols))
		part.CopyFrom(rotated.ColRange(0, part.Cols))
	}
}

// Extend adds the directions in which y reaches outside the basis by more than
// negligible, and returns the coordinates of y. It overwrites y. The first pass is
// against the newest vectors alone, which in a Krylov method hold nearly all of y.
func (b *Basis) Extend(y dense.Mat, negligible float64) dense.Mat {
	recent := max(0, b.Len()-3*y.Cols)
	first := b.Remove(y, recent, b.Len())
	q, old, r := dense.Orthonormalize(y, negligible, func(y dense.Mat) dense.Mat { return b.Remove(y, 0, b.Len()) })
	old.RowRange(recent, b.Len()).AddScaled(1, first)
	b.grow(q.Field(), q.Cols).TransposeFrom(q)
	return dense.VStack(old, r)
}

// Remove takes from y its part along the vectors from lo to hi−1, and returns
// that part's coordinates.
func (b *Basis) Remove(y dense.Mat, lo, hi int) dense.Mat {
	rows := b.Rows().RowRange(lo, hi)
	c := dense.Mul(rows, y)
	dense.Gemm(true, false, -1, rows, c, 1, y)
	return c
}

// grow adds count vectors and views them as rows.
func (b *Basis) grow(field dense.Field, count int) dense.Mat {
	had := b.count
	if field |= b.room.Field(); had+count > b.room.Rows || field != b.room.Field() {
		larger := field.New(max(b.room.Rows, had+count, min(had*3/2, b.Length())), b.Length())
		larger.RowRange(0, had).CopyFrom(b.Rows())
		b.room = larger
	}
	b.count += count
	return b.room.RowRange(had, b.count)
}
