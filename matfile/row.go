package matfile

import (
	"bytes"
	"math"
	"regexp"
	"slices"
)

// row describes a line under one choice of separator.
type row struct {
	line
	separator byte
	cells     int
	width     int // without the empty cells at the end

	corner         cell // the first cell
	numeric, named bool // it is a number; it is a name

	// Counts of the cells after the first. Integers are written without a point.
	numbers, integers, names, missing, quoted int

	// The outermost cells, leaving out a corner that is no number, if they are
	// integers, and otherwise NaN.
	first, last float64
	complex     bool // some cell is
	consecutive bool // integers rise by 1 from first to last
}

func describeRow(l line, separator byte) *row {
	r := &row{line: l, separator: separator, first: math.NaN(), last: math.NaN()}
	for c := range cells(l.text, separator) {
		number, v := isNumber(c.text, separator), bareInteger(c.text)
		if !number {
			_, _, f := parseComplex(c)
			number, r.complex = f != realForm, r.complex || f != realForm
		}
		name := !number && isName(c.text)
		if r.cells++; r.cells == 1 {
			r.corner, r.numeric, r.named = c, number, name
		} else {
			r.numbers += count(number)
			r.integers += count(!math.IsNaN(v))
			r.names += count(name)
			r.missing += count(!number && isMissing(c.text))
			r.quoted += count(c.quoted)
		}
		if len(c.text) == 0 {
			continue
		}
		if r.width = r.cells; r.cells <= 2-count(r.numeric) {
			r.first, r.last, r.consecutive = v, v, !math.IsNaN(v)
		} else {
			r.last, r.consecutive = v, r.consecutive && v == r.last+1
		}
	}
	return r
}

// fits reports whether r is numbers, some perhaps missing, after at most one label.
func (r *row) fits() bool {
	return r.numbers+r.missing == r.cells-1 && (r.numeric || r.numbers > 0)
}

// complete reports whether r fits and has no entry missing.
func (r *row) complete() bool { return r.fits() && r.numbers == r.width-1 && (r.numeric || r.named) }

// countsFrom reports whether r is n, n+1, n+2 and so on.
func (r *row) countsFrom(n float64) bool { return r.consecutive && r.first == n }

func (r *row) startsWithInteger() bool { return r.numeric && !math.IsNaN(r.first) }

// countsRows reports whether the first cells of rows count up from 0 or 1.
func countsRows(rows []*row) bool {
	for k, r := range rows {
		if !r.numeric || r.first != rows[0].first+float64(k) {
			return false
		}
	}
	return rows[0].first == 0 || rows[0].first == 1
}

// floatsOnly reports whether rows have no integers after their first cells.
func floatsOnly(rows []*row) bool { return every(rows, func(r *row) bool { return r.integers == 0 }) }

func every(rows []*row, holds func(*row) bool) bool {
	return !slices.ContainsFunc(rows, func(r *row) bool { return !holds(r) })
}

// separators are tried in this order: between semicolons or tabs, a comma may lie within a number.
var separators = []byte{';', '\t', '|', ',', blanks}

// findSeparator lets each line vote for the first separator that parts it into numbers.
func findSeparator(sample []line, decimalComma bool) byte {
	candidates := separators
	if decimalComma && !slices.ContainsFunc(sample, func(l line) bool { return quotedComma.Match(l.text) }) {
		candidates = bytes.ReplaceAll(separators, []byte(","), nil)
	}
	votes, best := map[byte]int{}, byte(0)
	for _, l := range sample {
		for _, separator := range candidates {
			if separator != blanks && !slices.Contains(l.text, separator) {
				continue
			}
			r := describeRow(l, separator)
			indented := separator == '\t' && len(r.corner.text) == 0
			if r.cells > 1 && r.fits() && !indented && (r.numeric || r.corner.quoted || !holdsOnlyNumbers(r.corner.text)) {
				if votes[separator]++; votes[separator] >= votes[best] {
					best = separator
				}
				break
			}
		}
	}
	if best != 0 {
		return best
	}
	// One column, or no good row: then the likeliest separator gives the clearest message.
	for _, separator := range candidates {
		if describeRow(sample[len(sample)-1], separator).width > 1 {
			return separator
		}
	}
	return blanks
}

var quotedComma = regexp.MustCompile(`\d,\d+"`)

// holdsOnlyNumbers recognises a first cell that is no label, but was cut at the wrong separator.
func holdsOnlyNumbers(s []byte) bool {
	for piece := range bytes.FieldsFuncSeq(s, func(r rune) bool { return r < 128 && slices.Contains(separators, byte(r)) }) {
		if _, _, f := parseComplex(cell{text: piece}); f == realForm && !isNumber(piece, blanks) {
			return false
		}
	}
	return len(s) > 0
}
