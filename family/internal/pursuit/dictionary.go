package pursuit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/matprobe/matprobe/internal/dense"
)

// dictionary holds the atoms: for each column of A, its entries in the probes.
type dictionary struct {
	Search
	x        dense.Mat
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
	d := &dictionary{Search: s, x: x, screen: dense.NewScreen(x)}
	d.maxAtoms = min(x.Cols-1, x.Cols/2+1, s.Limit.candidates(), x.Rows)
	d.usual = d.shortlist(usualShortlist)
	for s := range d.maxAtoms + 1 {
		d.choices = append(d.choices, logChoose(x.Rows, s)+(logChoose(x.Cols, s)+float64(s))/2)
		d.significant = append(d.significant, -math.Expm1(-2*math.Log(float64(x.Rows))/float64(x.Cols-s)))
	}
	return d
}

func logChoose(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }

func (d *dictionary) shortlist(length int) shortlist {
	share := 3 * float64(length) / float64(d.x.Rows)
	if share >= 1 || d.x.Cols < 2 {
		return shortlist{length, 0}
	}
	return shortlist{length, math.Sqrt(1 - mathext.InvRegIncBeta(float64(d.x.Cols-1)/2, 0.5, share))}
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
		f.query.Set(f.residual)
		f.nearest = largest{count: list.length, cut: list.cosine * math.Sqrt(f.rest()), heap: f.nearest.heap[:0]}
	}
	near := make([]int, 0, 64)
	for tile := range d.screen.Tiles() {
		for _, f := range fits {
			near = d.screen.Near(near[:0], tile, &f.query, f.nearest.cut)
			for _, col := range near {
				f.nearest.add(col, f.along(col))
			}
		}
	}
}
