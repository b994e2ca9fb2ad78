package pursuit

import (
	"fmt"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/dense"
)

// Limit is the most nonzeros that a matrix may have, in all or in each row.
type Limit struct {
	Count  int
	PerRow bool
}

// Size returns the most nonzeros of a rows×cols matrix.
func (l Limit) Size(rows, cols int) int {
	if l.PerRow {
		return rows * min(l.Count, cols)
	}
	return min(l.Count, rows*cols)
}

// candidates returns the most entries worth finding in one row. Those beyond the
// limit cut the noise in the others.
func (l Limit) candidates() int { return 4*l.Count + 8 }

// longest returns the most entries worth finding in any of the rows. Time grows as
// the square of a row's length, so the long ones that are still open share the
// candidates. Few rows of a member can be long.
func (l Limit) longest(rows []Row) int {
	const long = 32
	count := 0
	for i := range rows {
		if !l.PerRow && !rows[i].Read && rows[i].Rest > 0 && len(rows[i].Entries) >= long/2 {
			count++
		}
	}
	return long + l.candidates()/max(count, 1)
}

// maxPlaces is the most places that are searched. A pass over them takes as many
// operations on bytes for each probe.
const maxPlaces = 1 << 34

// CheckSize returns an error if a search of a rows×cols matrix would take too long.
func (l Limit) CheckSize(rows, cols int) error {
	if !l.PerRow {
		rows = min(rows, l.Count)
	}
	if rows*cols > maxPlaces {
		return fmt.Errorf("finding an unknown support would search %d rows of %d places, and the limit is %d places in all; give the pattern if you know it",
			rows, cols, maxPlaces)
	}
	return nil
}

// Probes returns about how many probes find the given number of entries in a row.
func Probes(entries float64, cols int) float64 {
	entries = min(entries, float64(cols))
	return 4 + 1.5*entries*math.Log(1+float64(cols)/entries)
}

// ReadRow returns a row whose entries are all given.
func (l Limit) ReadRow(values []float64, floor float64) Row {
	top := largest{count: l.candidates(), cut: math.Sqrt(floor / float64(len(values)))}
	top.offer(0, values)
	row := Row{Entries: top.list(), Read: true}
	slices.SortFunc(row.Entries, byColumn)
	row.setRest(values, floor)
	return row
}

func (r *Row) setRest(values []float64, floor float64) {
	from := 0
	for _, e := range r.Entries {
		r.Rest += dense.Dot(values[from:e.Col], values[from:e.Col])
		from = e.Col + 1
	}
	if r.Rest += dense.Dot(values[from:], values[from:]); r.Rest <= floor {
		r.Rest = 0
	}
}

// ReadRowOf is ReadRow for a matrix of one row, in either field.
func (l Limit) ReadRowOf(values dense.Mat, floor float64) Row {
	if values.Field() == dense.Real {
		return l.ReadRow(values.Row(0), floor)
	}
	return withValues([]Row{l.ReadRow(values.Abs().Row(0), floor)}, values)[0]
}

// withValues turns the rows of the moduli of a into those of a.
func withValues(rows []Row, a dense.Mat) []Row {
	for i, row := range rows {
		for k, e := range row.Entries {
			row.Entries[k] = EntryOf(e.Col, a.AtC(i, e.Col))
		}
	}
	return rows
}

// ReadAll returns the rows of a, with the entries that the nearest member may use.
func (l Limit) ReadAll(a dense.Mat) []Row {
	if a.Field() == dense.Complex {
		return withValues(l.ReadAll(a.Abs()), a)
	}
	rows := make([]Row, a.Rows)
	if l.PerRow {
		for i := range rows {
			rows[i] = l.ReadRow(a.Row(i), 0)
		}
		return rows
	}
	top := largest{count: l.Count + 2}
	for i := range rows {
		top.offer(i*a.Cols, a.Row(i))
	}
	for _, e := range slices.SortedFunc(slices.Values(top.list()), byColumn) {
		row := &rows[e.Col/a.Cols]
		row.Entries = append(row.Entries, Entry{Col: e.Col % a.Cols, Value: e.Value})
	}
	for i := range rows {
		rows[i].Read = true
		rows[i].setRest(a.Row(i), 0)
	}
	return rows
}
