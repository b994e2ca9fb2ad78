package matfile

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Some numbers of a table may be labels or totals, with nothing to mark them.
// The tests here only decide whether to ask the user. Two cases are answered
// without asking: pandas's own numbering, and the number of rows that is expected.

// fewRows is how many rows it takes before a pattern among integers is more than chance.
const fewRows = 4

func (t *table) settleDoubts() error {
	for _, settle := range []func() error{t.checkEntryList, t.settleHeader, t.settleIndex, t.checkEntryList, t.checkComments, t.checkTotals, t.checkLastColumn} {
		if err := settle(); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) isSquareOperator() bool { return t.src.role == asOperator && t.rows == t.cols }

// checkEntryList refuses an operator that may be the lines "i j value", or "i j".
func (t *table) checkEntryList() error {
	if t.src.role != asOperator || t.index == no || t.cols != 2 && t.cols != 3 {
		return nil
	}
	i, j := t.column(0), t.column(1)
	indices := slices.Concat(i, j)
	switch {
	case !whole(indices), slices.Min(indices) < 0:
	case t.imag != nil && (t.cols == 2 || t.labeled || !every(t.body, (*row).startsWithInteger)):
	case t.rows < fewRows && (t.cols == 2 || slices.ContainsFunc(t.column(2), isWhole)):
	case slices.Max(indices) <= 1 && distinct(floats.AddScaledTo(i, i, 2, j)) < t.rows: // zeros and ones
	default:
		return fmt.Errorf("this may be a list of entries (row, column, value); save it as Matrix Market if so, or add :noindex to the file's name if it is a matrix of %d columns", t.cols)
	}
	return nil
}

func (t *table) settleHeader() error {
	if t.header == no || t.size != nil || t.rows < 2 || len(t.body) < 2 || t.rows == t.src.rows || t.body[0].complex {
		return nil
	}
	top, rest := t.body[0], t.body[1:]
	// With index=False, pandas numbers the columns and writes every entry as a float.
	numbered := t.names == nil && top.countsFrom(0) && top.separator != blanks && t.cols > 2
	floats := floatsOnly(rest) && !slices.ContainsFunc(rest, (*row).startsWithInteger)
	switch doubtful := numbered && !t.mirrored() || t.firstRowStandsOut(); {
	case numbered && floats, t.rows == t.src.rows+1 && (doubtful || top.countsFrom(0)), t.header == yes && doubtful:
		t.above, t.body = append(t.above, top), rest
		t.keep(1, 0)
	case doubtful:
		return twoReadings(top.number, quote(top.text), "a header", "header")
	}
	return nil
}

// mirrored reports whether the first row and the first column start alike, as in A[i,j] = i+j.
func (t *table) mirrored() bool {
	n := min(t.rows, t.cols)
	return n > 2 && slices.Equal(t.row(0)[:n], t.column(0)[:n])
}

// firstRowStandsOut reports whether the first row has a trait of labels, such
// as years or wavelengths, that no other row of the sample has.
func (t *table) firstRowStandsOut() bool {
	top, v, n := t.body[0], t.row(0), min(len(t.body), t.rows)
	only := func(trait func(k int) bool) bool {
		for k := range n {
			if trait(k) != (k == 0) {
				return false
			}
		}
		return true
	}
	integers := func(k int) int { return t.body[k].integers + count(!t.labeled && t.body[k].startsWithInteger()) }
	mostlyIntegers := func(k int) bool { return integers(k) == t.cols || k > 0 && 2*integers(k) >= t.cols }
	switch {
	case t.isSquareOperator(), t.src.role == asPoints: // a row too many would not go unnoticed
		return false
	case t.cols == 2 && t.rows > 2 && integers(0) == 2 && v[0] == float64(t.rows-1) && v[1] == 2: // the shape
		return true
	case distinct(v) < t.cols:
		return false
	case top.numeric && integers(0) == t.cols-1 && isWhole(v[0]) && !top.startsWithInteger(): // 1.0,2,3
		return false
	case t.cols == 1:
		return only(mostlyIntegers) && (v[0] == 0 || t.farAbove())
	case only(mostlyIntegers):
		return t.rows > 2 || top.consecutive
	case t.rows < fewRows || !monotone(v):
		return false
	}
	return (t.cols > 2 || integers(0) == 2) && t.farAbove() ||
		t.cols > 2 && only(func(k int) bool { return evenlySpaced(t.row(k)) }) && (t.cols > 3 || math.Abs(v[1]-v[0]) != 1) ||
		t.cols > 7 && only(func(k int) bool { return monotone(t.row(k)) }) ||
		t.cols > 2 && only(func(k int) bool { return len(t.body[k].text) < 2*len(top.text) })
}

// farAbove reports whether each entry of the first row exceeds those below it by more than their range.
func (t *table) farAbove() bool {
	for j, v := range t.row(0) {
		if rest := t.column(j)[1:]; v <= 2*slices.Max(rest)-slices.Min(rest) {
			return false
		}
	}
	return t.rows >= fewRows
}

var timeName = regexp.MustCompile(`^(?i:date|time|datetime|timestamp|day|month|year)$`)

func (t *table) settleIndex() error {
	if t.index != open || t.labeled || t.size != nil || t.cols < 2 || t.rows < 2 {
		return nil
	}
	first, h := t.column(0), t.names
	counting, leavesSquare := counts(first), t.rows == t.cols-1 && t.rows > 2
	var index, doubtful bool
	switch floats := floatsOnly(t.body); {
	case h != nil && timeName.Match(h.corner.text) && t.src.role != asPoints && t.rows > 2 && monotone(first):
		doubtful = true
	case !every(t.body, (*row).startsWithInteger), !whole(first):
	case h != nil && h.width == t.width && idName.Match(h.corner.text):
		unique := distinct(first) == t.rows
		index = counting && (first[0] == 0 || first[0] == 1) || unique && leavesSquare && t.src.role == asOperator
		doubtful = unique || slices.IsSorted(first)
	case h != nil && h.width > 1 && h.width == t.width-1 && (floats || counting):
		doubtful = distinct(first) == t.rows
	case !counting, t.mirrored():
	case floats && first[0] == 0 && h == nil && t.body[0].separator != blanks:
		index, doubtful = leavesSquare, true // as pandas writes with header=False
	case t.isSquareOperator() && h == nil, t.rows < 3:
	default:
		doubtful = floats || leavesSquare || h != nil || t.rows > fewRows && t.src.role != asPoints
	}
	if !index && doubtful {
		return twoReadings(t.body[0].number, "the first column", "an index", "index")
	}
	if t.labeled = index; index {
		t.keep(0, 1)
	}
	return nil
}

// noteComments looks through the comments so far for a row whose label starts with the mark.
func (t *table) noteComments(lines *lineReader) {
	for _, l := range lines.comments {
		if t.commentRow > 0 || t.comments != open || t.names != nil && l.number < t.names.number {
			continue
		}
		if r := describeRow(l, t.separator); r.fits() && r.width == t.width {
			t.commentRow = l.number
		}
	}
	lines.comments = lines.comments[:0]
}

// checkComments refuses such a comment if the rows have labels.
func (t *table) checkComments() error {
	if t.commentRow == 0 || !t.labeled {
		return nil
	}
	return twoReadings(t.commentRow, "what looks like a row with a label", "a comment", "comments")
}

// summaryName is the label of a row that sums up others.
var summaryName = regexp.MustCompile(`^(?i:(?:(?:grand|sub|overall|column)[ -]?)?(?:totals?|sums?|means?|averages?|avg|median|std|st(?:d|andard)?\.? ?dev(?:iation)?|totale?|summe|gesamt|mittelwert))[.:]?$`)

func (t *table) isSummary(label []byte) bool {
	if t.footer == no || len(label) == 0 || label[0] < 'A' || !summaryName.Match(label) {
		return false
	}
	// An operator may have the same names for its rows and columns.
	return t.src.role != asOperator || t.names == nil || !bytes.Contains(t.names.text, label)
}

// checkTotals refuses a last row that holds the sums of the others, whatever its label.
func (t *table) checkTotals() error {
	if t.footer != open || t.rows < fewRows || t.cols < 2 || t.rows == t.src.rows || !t.labeled && t.src.role != asData {
		return nil
	}
	totals := 0
	for j, last := range t.row(t.rows - 1) {
		// The margin is for rounding to the digits that a spreadsheet shows.
		totals += count(math.Abs(floats.Sum(t.column(j)[:t.rows-1])-last) < 0.01*math.Abs(last))
	}
	if 3*totals <= 2*t.cols {
		return nil
	}
	return twoReadings(t.lastLine, "the last row", "the total of the others", "footer")
}

// matlabTabs is how save -ascii -tabs ends a line.
var matlabTabs = regexp.MustCompile(`e[-+]\d+\t$`)

// checkLastColumn refuses a separator at the end of each line where an empty
// column after it would complete a square.
func (t *table) checkLastColumn() error {
	if t.size != nil || matlabTabs.Match(t.body[0].text) || t.cols == 1 || t.rows != t.cols+1 ||
		!every(t.body, func(r *row) bool { return r.cells == r.width+1 }) {
		return nil
	}
	return fmt.Errorf("line %d, column %d: the cell is empty, like those below it; write 0 in them, or delete the last separator of each line if the matrix is %d×%d",
		t.body[0].number, t.width+1, t.rows, t.cols)
}

var splitDecimal = regexp.MustCompile(`^\s*([-+]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+))(?:,(\d+)(?:[eE][-+]?\d+)?)?\s*$`)

// checkDecimalCommas refuses lines such as 1,5 that may each be one number,
// unless something shows that they are two.
func (l *layout) checkDecimalCommas(src source) error {
	var suspect *row
	left, right, lengths, padded := map[string]bool{}, map[string]bool{}, map[int]bool{}, false
	for _, r := range l.body {
		match := splitDecimal.FindSubmatch(r.text)
		if match == nil {
			return nil
		}
		if half := match[2]; len(half) > 0 {
			suspect, padded = cmp.Or(suspect, r), padded || len(half) > 1 && half[len(half)-1] == '0'
			left[string(match[1])], right[string(half)], lengths[len(half)] = true, true, true
		}
	}
	switch n := len(l.body); {
	case l.comma != open, suspect == nil, suspect.separator != ',':
	case l.names != nil && l.names.width == 2 && l.lists(l.names):
	case padded && len(lengths) > 1: // only a fixed number of decimals ends them in zeros
	case n == 1 && src.rows == 2, src.role == asOperator && !left["-0"] && (l.names == nil || l.names.width == 2 || l.names.number+1 < suspect.number):
	case src.role == asPoints && len(left) > 1 && len(left)*len(right) == n: // a grid
	default:
		return fmt.Errorf("line %d: %s may be two numbers, or one with a decimal comma; add :point to the file's name if two, or :comma if one", suspect.number, quote(suspect.text))
	}
	return nil
}

func isWhole(v float64) bool { return v == math.Trunc(v) }

func whole(v []float64) bool { return floats.Count(isWhole, v) == len(v) }

func distinct(v []float64) int { return len(slices.Compact(slices.Sorted(slices.Values(v)))) }

// steps reports whether each difference of neighbours has a property, given the first difference.
func steps(v []float64, holds func(step, first float64) bool) bool {
	for k := 1; k < len(v); k++ {
		if !holds(v[k]-v[k-1], v[1]-v[0]) {
			return false
		}
	}
	return true
}

func counts(v []float64) bool { return steps(v, func(step, _ float64) bool { return step == 1 }) }

func monotone(v []float64) bool {
	return steps(v, func(step, first float64) bool { return step*first > 0 })
}

func evenlySpaced(v []float64) bool {
	return steps(v, func(step, first float64) bool { return math.Abs(step-first) < 1e-6*math.Abs(first) })
}
