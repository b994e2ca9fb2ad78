package pattern

import (
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/sparse"
)

// round is one signed colouring of the columns, in which no row of the support
// has two columns of one colour, and what A answered to it. Probe c holds the
// signs of the columns of colour c. They are real in either field, so each plane of A is probed alike.
// The width of a round is its number of colours, which is its cost in products.
type round struct {
	colours   int
	code      []int32 // for each column, twice its colour, plus 1 if its sign is minus
	collision float64 // the chance that two far columns have one colour

	values   []float64 // B_ij = sign(j)·answers[i, colour(j)] on the support
	residual dense.Mat // A·X − B·X, which is the answers with zeros where B took them
}

func decode(code int32) (colour int, sign float64) { return int(code >> 1), float64(1 - 2*(code&1)) }

// fill sets x to the probes from colour first on, times scale.
func (r round) fill(x dense.Mat, first int, scale float64) {
	re := x.Real()
	parallel.Range(x.Rows, 1+(1<<14)/x.Cols, func(lo, hi int) {
		x.RowRange(lo, hi).Zero()
		for j, code := range r.code[lo:hi] {
			if c, sign := decode(code); c >= first {
				re.Data[(lo+j)*re.Stride+c-first] = scale * sign
			}
		}
	})
}

// answered returns the round with the answers y, which it keeps and changes.
func (r round) answered(s sparse.Support, y dense.Mat) round {
	values := s.Zeros(y.Field())
	for plane, parts := range s.Planes(values) {
		y := y.Plane(plane)
		s.EachRange(func(lo, hi int) {
			for i := lo; i < hi; i++ {
				row, into := y.Data[i*y.Stride:], parts[s.Start[i]:]
				for k, j := range s.Row(i) {
					c, sign := decode(r.code[j])
					into[k], row[c] = sign*row[c], 0
				}
			}
		})
	}
	r.values, r.residual = values, y
	return r
}

// answers sets y to the answers as they came.
func (r round) answers(s sparse.Support, y dense.Mat) {
	s.EachRange(func(lo, hi int) {
		y.RowRange(lo, hi).CopyFrom(r.residual.RowRange(lo, hi))
		for plane, parts := range s.Planes(r.values) {
			y := y.Plane(plane)
			for i := lo; i < hi; i++ {
				row, from := y.Data[i*y.Stride:], parts[s.Start[i]:]
				for k, j := range s.Row(i) {
					c, sign := decode(r.code[j])
					row[c] = sign * from[k]
				}
			}
		}
	})
}

// refinement returns an unanswered round in which every second column of the count
// fullest colours has moved to a new one, and lists those colours. That doubles
// the distance between their columns. Only the new probes need to be asked,
// since the answers for what stayed follow by subtraction.
func (r round) refinement(count int) (fine round, parents []int) {
	sizes, order := make([]int, r.colours), make([]int, r.colours)
	for _, code := range r.code {
		sizes[code>>1]++
	}
	for c := range order {
		order[c] = c
	}
	slices.SortStableFunc(order, func(a, b int) int { return sizes[b] - sizes[a] })
	parents = order[:count]

	fine = round{colours: r.colours + count, code: dense.Make[int32](len(r.code)), collision: r.collision}
	turns := make([][2]int32, r.colours) // the colours that the next two columns get
	for c := range turns {
		turns[c] = [2]int32{int32(c), int32(c)}
	}
	for k, c := range parents {
		turns[c][1] = int32(r.colours + k)
		fraction := float64(sizes[c]) / float64(len(r.code))
		fine.collision -= fraction * fraction / 2
	}
	for j, code := range r.code {
		turn := &turns[code>>1]
		fine.code[j], turn[0], turn[1] = turn[0]<<1|code&1, turn[1], turn[0]
	}
	return fine, parents
}

// stage is the rounds that are averaged together: one, or a pair.
type stage []round

func (s stage) probes() (count int) {
	for _, r := range s {
		count += r.colours
	}
	return count
}

// residuals returns some columns of the residuals, as a sample of them all.
func (s stage) residuals() (parts []dense.Mat) {
	for _, r := range s {
		parts = append(parts, r.residual.ColRange(0, min(r.colours, comparedProbes/len(s))))
	}
	return parts
}

// gramOf returns the inner products of the columns of blocks set side by side.
func gramOf(parts ...dense.Mat) dense.Mat {
	rows := make([]dense.Mat, len(parts))
	products := make([][]dense.Mat, len(parts))
	for a, part := range parts {
		for b := range a {
			products[a] = append(products[a], products[b][a].T())
		}
		products[a] = append(products[a], dense.Gram(part))
		for _, other := range parts[a+1:] {
			products[a] = append(products[a], dense.TMul(part, other))
		}
		rows[a] = dense.HStack(products[a]...)
	}
	return dense.VStack(rows...)
}
