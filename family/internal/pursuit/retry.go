package pursuit

import (
	"cmp"
	"context"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// retry gives other beginnings to the rows whose search seems to have failed. A
// greedy search fails mostly by its first choice, and the last few rows to fail
// would otherwise set the number of probes for all. The effort is at most a few
// times that of the search, and ends when it finds nothing.
func (d *dictionary) retry(ctx context.Context, rows []Row, y dense.Mat, searched int) {
	if d.maxAtoms < 2 || d.probes > mostRetried {
		return
	}
	failed, effort, idle := d.failures(rows), searched/2+4*patience, 0
	if d.Cheap {
		effort = searched/8 + 4*patience
	}
	for w := 0; w < mostWaves && 0 < len(failed) && len(failed) <= effort && idle < patience; w++ {
		list, found := d.shortlist(1+(w+1)*wave), make([]bool, len(failed))
		parallel.Range(len(failed), max(1, len(failed)/64), func(lo, hi int) {
			fits := d.newFits(1 + wave)
			for k := lo; k < hi; k++ {
				found[k] = d.restart(ctx, &rows[failed[k]], y.Row(failed[k]), fits, list)
			}
		})
		var left []int
		for k, i := range failed {
			if !found[k] {
				left = append(left, i)
			}
		}
		if effort, idle = effort-len(failed), idle+len(failed); len(left) < len(failed) {
			idle = 0
		}
		failed = left
	}
}

// failures returns the outlying rows, without the lightest, which together
// hardly matter.
func (d *dictionary) failures(rows []Row) []int {
	which := slices.DeleteFunc(Outliers(rows, d.x.Cols), func(i int) bool { return rows[i].freedom == 0 || rows[i].settled })
	slices.SortStableFunc(which, func(i, j int) int { return cmp.Compare(rows[i].Rest, rows[j].Rest) })
	var room float64
	for i := range rows {
		room += d.Share / 4 * rows[i].Rest
	}
	for len(which) > 0 && rows[which[0]].Rest < room {
		room, which = room-rows[which[0]].Rest, which[1:]
	}
	return which
}

// restart pursues a row from its sure entries and each atom of the last wave of
// a shortlist. If one of those fits is clearly better it takes it, and says so.
func (d *dictionary) restart(ctx context.Context, row *Row, answers []float64, fits []*rowFit, list shortlist) bool {
	base, seeds := fits[0], slices.Clone(row.Entries)
	base.start(answers, seeds)
	goal := base.logNFA() - sure
	seeds = slices.DeleteFunc(seeds, func(e Entry) bool { return e.marginal })
	if base.start(answers, seeds); base.done() {
		return false
	}
	d.pass(fits[:1], list)
	atoms := base.nearest.list()
	if atoms = atoms[min(len(atoms), list.length-wave):]; len(atoms) == 0 {
		return false
	}
	fits = fits[1:][:len(atoms)]
	for k, f := range fits {
		f.start(answers, seeds)
		f.extend(atoms[k : k+1])
	}
	d.pursue(ctx, fits)
	best := slices.MinFunc(fits, func(a, b *rowFit) int { return cmp.Compare(a.logNFA(), b.logNFA()) })
	if best.logNFA() >= goal {
		return false
	}
	*row = best.finish()
	return true
}
