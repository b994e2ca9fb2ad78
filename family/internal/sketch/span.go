package sketch

import "github.com/matprobe/matprobe/internal/dense"

// Span writes long vectors in an orthonormal basis of their own span, which it
// never forms. Work on their short coordinates keeps every inner product.
type Span struct {
	parts       []dense.Mat // none if the vectors are their own coordinates
	coordinates dense.Mat
}

// Shorten replaces each matrix by its coordinates in the span of the columns of
// all, and returns that span. Matrices without columns may have any height.
func Shorten(parts ...*dense.Mat) (s Span) {
	width := 0
	for _, part := range parts {
		if part.Cols > 0 {
			s.parts, width = append(s.parts, *part), width+part.Cols
		}
	}
	if width == 0 || s.parts[0].Rows < 4*width {
		return Span{}
	}
	r, ok := dense.Cholesky(upperGram(s.parts, width))
	if ok {
		// Inner products lose the square of the condition number.
		balanced, _ := balance(r)
		ok = dense.InvertTriangular(balanced).Norm() < 30*float64(width)
	}
	if !ok {
		r = dense.RFactor(s.parts...)
	}
	s.coordinates = r
	for _, part := range parts {
		*part, r = r.ColRange(0, part.Cols), r.ColRange(part.Cols, r.Cols)
	}
	return s
}

// upperGram returns the inner products of all the columns, from the diagonal up.
func upperGram(parts []dense.Mat, width int) dense.Mat {
	gram, i := dense.FieldOf(parts...).New(width, width), 0
	for p, a := range parts {
		j := i + a.Cols
		gram.Slice(i, j, i, j).CopyFrom(dense.Gram(a))
		for _, b := range parts[p+1:] {
			dense.Gemm(true, false, 1, a, b, 0, gram.Slice(i, i+a.Cols, j, j+b.Cols))
			j += b.Cols
		}
		i += a.Cols
	}
	return gram
}

// balance returns a copy of m with columns of length 1 or 0, and their factors.
func balance(m dense.Mat) (balanced dense.Mat, factors []float64) {
	balanced, factors = m.Clone(), m.ColNorms()
	for j, norm := range factors {
		factors[j] = 1 / max(norm, 0x1p-500)
	}
	balanced.ScaleCols(factors)
	return balanced, factors
}

// Vectors returns the vectors that have the coordinates c. It combines the given
// columns, so a direction in which those are weak carries their rounding errors.
func (s Span) Vectors(c dense.Mat) dense.Mat {
	if s.parts == nil {
		return c
	}
	balanced, factors := balance(s.coordinates)
	weights := dense.LeastSquares(balanced, c)
	weights.ScaleRows(factors)
	vectors, at := weights.Field().New(s.parts[0].Rows, c.Cols), 0
	for _, part := range s.parts {
		if own := weights.RowRange(at, at+part.Cols); own.Norm() != 0 {
			dense.Gemm(false, false, 1, part, own, float64(min(at, 1)), vectors)
		}
		at += part.Cols
	}
	return vectors
}
