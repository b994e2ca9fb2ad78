// Package pursuit finds the large entries of a matrix from its products with
// Gaussian probes, by orthogonal matching pursuit on each row.
package pursuit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/matprobe/matprobe/family/internal/sketch"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
)

// Entry is an entry of a row, with the variance of its estimate.
type Entry struct {
	Col         int
	Value, Imag float64 // the real and the imaginary part
	Variance    float64

	marginal bool // it could be a fluke
}

// Sure reports whether chance does not explain the entry.
func (e Entry) Sure() bool { return !e.marginal }

func bySize(a, b Entry) int {
	if x, y := a.modulus(), b.modulus(); x != y {
		return cmp.Compare(y, x)
	}
	return byColumn(a, b)
}

func byColumn(a, b Entry) int { return a.Col - b.Col }

// Row is what is known of one row of a matrix.
type Row struct {
	Entries []Entry // by column
	Rest    float64 // the squared norm of all its other entries
	freedom int     // the probes that are left over to estimate Rest; 0 if it was not searched

	Read    bool // the row was seen whole, so it hides nothing larger than Entries
	flagged bool // the best column that was turned down fitted better than most do by chance
	settled bool // its search ended before any column was turned down
}

// With returns a copy of the row that holds e in its column.
func (r Row) With(e Entry) Row {
	r.Entries = slices.DeleteFunc(slices.Clone(r.Entries), func(old Entry) bool { return old.Col == e.Col })
	at, _ := slices.BinarySearchFunc(r.Entries, e, byColumn)
	r.Entries = slices.Insert(r.Entries, at, e)
	return r
}

// Search holds the settings of a search for the entries of a member of Limit.
type Search struct {
	Limit         Limit
	Floor         float64 // a squared norm that in one row is only rounding
	RelativeFloor float64 // the share of a row's own squared norm that is
	Share         float64 // the share of the error that may be left in rows that are not searched
	Cheap         bool    // products are so quick that saving a few is not worth a long search

	// Noise is the variance that a row's entries may have, as a share of its Rest.
	// Until then entries beyond the limit are sought too, as finding them cuts it.
	Noise float64
}

// Update fits every row that has not been read to y = A·x, where x is Gaussian in the field of y.
// The columns of a row's Entries are tried first.
//
// Each pass over a row costs x.Rows·x.Cols operations on bytes and adds one column
// or more. A row takes no pass if its old columns explain or settle it.
func (s Search) Update(ctx context.Context, rows []Row, x, y dense.Mat) error {
	y = sideBySide(y)
	d, chosen := newDictionary(x, s), s.choose(rows, y, x.Cols)
	d.maxAtoms = min(d.maxAtoms, s.Limit.longest(rows))
	parallel.Range(len(chosen), max(batch/2, len(chosen)/64), func(lo, hi int) {
		fits := d.newFits(min(batch, hi-lo))
		for some := range slices.Chunk(chosen[lo:hi], batch) {
			for k, i := range some {
				fits[k].start(y.Row(i), rows[i].Entries)
			}
			d.pursue(ctx, fits[:len(some)])
			for k, i := range some {
				rows[i] = fits[k].finish()
			}
		}
	})
	d.retry(ctx, rows, y, len(chosen))
	return context.Cause(ctx)
}

// choose returns the rows worth searching, and empties the others.
func (s Search) choose(rows []Row, y dense.Mat, probes int) (chosen []int) {
	energies := dense.Make[float64](len(rows))
	parallel.Range(len(rows), 1<<13, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if energy := dense.Dot(y.Row(i), y.Row(i)) / float64(probes); energy > s.Floor {
				energies[i] = energy
			}
		}
	})
	least := s.negligible(energies)
	for i, energy := range energies {
		switch {
		case rows[i].Read:
		case energy > least:
			chosen = append(chosen, i)
		default:
			rows[i] = Row{Rest: energy}
		}
	}
	return chosen
}

// negligible returns the energy of a row that need not be searched. A member has
// entries in Count rows at most, and the search may miss Share of the error. That
// is more than Count rows hold if many more rows are as heavy, or if Count rows
// are far heavier, as those take all the entries or leave their energy as error.
func (s Search) negligible(energies []float64) float64 {
	count := s.Limit.Count
	if s.Limit.PerRow || count+64 >= len(energies) {
		return 0
	}
	top := largest{count: int(min(float64(len(energies)), float64(count)/s.Share+64))}
	top.offer(0, energies)
	heaviest := top.list()
	if len(heaviest) < count {
		return 0
	}
	var light float64
	for _, energy := range energies {
		if energy < top.cut {
			light += energy
		}
	}
	return max(top.cut, s.Share/10*heaviest[count-1].Value, s.Share/10*light/float64(count))
}

// Trial searches a few rows, and returns how much squared error a search of all
// would at least leave in doubt. It returns 0 if that search is about as quick.
func (s Search) Trial(ctx context.Context, rows []Row, x, y dense.Mat) (float64, error) {
	const tried, trimmed = 128, 8
	if len(rows) < 4*tried || s.Limit.Size(len(rows), x.Rows) < len(rows) {
		return 0, nil
	}
	scale := float64(len(rows)) / tried
	if !s.Limit.PerRow {
		s.Limit.Count = int(float64(s.Limit.Count) / scale)
	}
	which, some, answers := scattered(tried, len(rows)), make([]Row, tried), y.Field().New(tried, y.Cols)
	dense.GatherRows(answers, y, which)
	for k, i := range which {
		some[k] = rows[i]
		some[k].Entries = slices.Clone(rows[i].Entries)
	}
	if err := s.Update(ctx, some, x, answers); err != nil {
		return 0, err
	}
	excess := s.Limit.Select(some, x.Rows).In(x.Field()).excess(nil, tried, -0.5)
	slices.Sort(excess.Rows)
	return scale * (min(excess.Bound, floats.Sum(excess.Rows)) - floats.Sum(excess.Rows[tried-trimmed:])), nil
}

// scattered returns all the indices below n if there are no more than count, and
// otherwise count of them, evenly spread but with no period.
func scattered(count, n int) []int {
	which := make([]int, min(count, n))
	for k := range which {
		lo, hi := k*n/len(which), (k+1)*n/len(which)
		_, turn := math.Modf(float64(k) * math.Phi)
		which[k] = lo + int(turn*float64(hi-lo))
	}
	return which
}

// Outliers returns the rows that have not been read, and in which so many
// probes leave clearly more unexplained than in an ordinary row. A complex probe counts twice.
func Outliers(rows []Row, probes int) (which []int) {
	var rests []float64
	for _, i := range scattered(1024, len(rows)) {
		rests = append(rests, rows[i].Rest)
	}
	slices.Sort(rests)
	m := float64(probes)
	ordinary := rests[len(rests)/4] * sketch.ChiSquared(m, 1-0.1/float64(len(rows))) / sketch.ChiSquared(m, 0.25)
	for i := range rows {
		if !rows[i].Read && rows[i].Rest > ordinary {
			which = append(which, i)
		}
	}
	return which
}
