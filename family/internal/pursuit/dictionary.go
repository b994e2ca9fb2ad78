package pursuit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/matprobe/matprobe/internal/dense"
)

// dictionary holds the atoms: for each column of A, its entries in the probes.
type dictionary struct {
	Search
	field    dense.Field
	probes   int
	x        dense.Mat // see sideBySide
	screen   *dense.Screen
	maxAtoms int
	usual    shortlist

	// By the number of atoms in a fit:
	choices     []float64 // the logarithm of the ways to fit by chance
	significant []float64 // the share of the residual that the last must explain, if none is to by chance
}

// shortlist is how many atoms a pass returns, and the cosine with the residual
// that about three times as many reach by chance.
type shortlist struct {
	length int
	cosine float64
}

func newDictionary(x dense.Mat, s Search) *dictionary {
	d := &dictionary{Search: s, field: x.Field(), probes: x.Cols, x: sideBySide(x)}
	d.screen = dense.NewScreen(d.x)
	d.maxAtoms = min(x.Cols-1, x.Cols/2+1, s.Limit.candidates(), x.Rows)
	d.usual = d.shortlist(usualShortlist)
	for s := range d.maxAtoms + 1 {
		d.choices = append(d.choices, logChoose(x.Rows, s)+d.half()*(logChoose(x.Cols, s)+float64(s)))
		d.significant = append(d.significant, -math.Expm1(-math.Log(float64(x.Rows))/d.half()/float64(x.Cols-s)))
	}
	return d
}

// half returns half of the degrees of freedom in one number. The share of noise in m answers
// that one atom explains follows the law Beta(half, half·(m − 1)).
func (d *dictionary) half() float64 { return float64(d.field.Planes()) / 2 }

func logChoose(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }

func (d *dictionary) shortlist(length int) shortlist {
	share := 3 * float64(length) / float64(d.x.Rows)
	if share >= 1 || d.probes < 2 {
		return shortlist{length, 0}
	}
	return shortlist{length, math.Sqrt(1 - mathext.InvRegIncBeta(d.half()*float64(d.probes-1), d.half(), share))}
}

// pursue extends the fits together, until none is worth another pass.
func (d *dictionary) pursue(ctx context.Context, fits []*rowFit) {
	for fits = slices.Clone(fits); ctx.Err() == nil; {
		if fits = slices.DeleteFunc(fits, (*rowFit).done); len(fits) == 0 {
			return
		}
		d.pass(fits, d.usual)
		for _, f := range fits {
			f.extend(f.nearest.list())
		}
	}
}

// pass collects for each fit the atoms nearest to its residual.
func (d *dictionary) pass(fits []*rowFit, list shortlist) {
	for _, f := range fits {
		f.setQueries()
		f.nearest = largest{count: list.length, cut: list.cosine * math.Sqrt(f.rest()), heap: f.nearest.heap[:0]}
	}
	near := make([]int, 0, 64)
	for tile := range d.screen.Tiles() {
		for _, f := range fits {
			near = f.near(near[:0], tile)
			for _, col := range near {
				f.nearest.add(col, f.along(col))
			}
		}
	}
}

// setQueries rounds the residual r for the screen, and if it is complex also i·r.
func (f *rowFit) setQueries() {
	if f.query.Set(f.residual); f.field == dense.Complex {
		f.turned = append(append(f.turned[:0], f.residual[f.probes:]...), f.residual[:f.probes]...)
		floats.Scale(-1, f.turned[:f.probes])
		f.turnedQuery.Set(f.turned)
	}
}

// near appends to an empty list the atoms of a tile that may be nearer to the residual than
// the cut. One part of a complex inner product then exceeds cut/√2.
func (f *rowFit) near(list []int, tile int) []int {
	if f.field == dense.Real {
		return f.screen.Near(list, tile, &f.query, f.nearest.cut)
	}
	cut := f.nearest.cut / math.Sqrt2
	list = f.screen.Near(f.screen.Near(list, tile, &f.query, cut), tile, &f.turnedQuery, cut)
	slices.Sort(list)
	return slices.Compact(list)
}
