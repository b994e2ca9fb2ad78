package matfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

// layout is where the numbers of a table lie, as far as its first lines show.
type layout struct {
	choices
	body    []*row // the rows of data within the sample
	typical *row   // one of them, which the others must resemble
	width   int    // cells in a row, its label included
	labeled bool   // the first column names the rows
	above   []*row // titles, headers and a size line
	names   *row   // the last of those that has about a name for each column
	size    *row   // a first line that states the shape
}

var errNoNumbers = errors.New("the file holds no numbers")

// findLayout skips what cannot be data, and what the file or the user marks as
// labels. A line that might be data stays in the body.
func findLayout(sample []line, c choices) (layout, error) {
	if len(sample) == 0 {
		return layout{}, errNoNumbers
	}
	separator := findSeparator(sample, c.comma == yes)
	var rows []*row
	for _, l := range sample {
		if !onlySeparators(l.text, separator) {
			rows = append(rows, describeRow(l, separator))
		}
	}
	if every(rows, func(r *row) bool { return r.named && r.names == r.width-1 }) {
		return layout{}, errNoNumbers
	}
	typical := typicalRow(rows)
	l := layout{choices: c, body: rows, typical: typical, width: max(typical.width, 1)}
	l.labeled = typical.named && l.width > 1 && every(rows, func(r *row) bool { return !r.numeric || r.width != l.width })
	for len(l.body) > 1 && l.skips(l.body[0], l.body[1:]) {
		l.above, l.body = append(l.above, l.body[0]), l.body[1:]
	}
	return l, l.findIndex()
}

// typicalRow returns the last row of the commonest kind, taking complete rows before others.
func typicalRow(rows []*row) *row {
	type kind struct {
		width int
		named bool
	}
	for _, eligible := range []func(*row) bool{(*row).complete, (*row).fits} {
		var best *row
		seen, most := map[kind]int{}, 0
		for _, r := range rows {
			if k := (kind{r.width, r.named}); eligible(r) {
				if seen[k]++; seen[k] >= most {
					best, most = r, seen[k]
				}
			}
		}
		if best != nil {
			return best
		}
	}
	return rows[len(rows)-1]
}

var (
	// indexMark is what pandas, R and people put above an index, and idName what may also be measured.
	indexMark = regexp.MustCompile(`^(?:|#|Unnamed: 0)$`)
	idName    = regexp.MustCompile(`^(?i:index|idx|id|row|row[ _.]?(?:names?|id)|n[or]\.)$`)
	// wording is a word of three letters, a ruled line, or dashes in place of units.
	wording = regexp.MustCompile(`\pL{3}|^[-=_*+|:\s]*(?:---|===)[-=_*+|:\s]*$|^-(?:[,;|\s]+-)+$`)
	letter  = regexp.MustCompile(`\pL`)
)

// skips reports whether r, which stands above the other rows, is no data.
func (l *layout) skips(r *row, below []*row) bool {
	switch {
	case r != l.typical && l.isText(r, below):
		if r.width >= l.width-1 && (r.width <= l.width || r.separator != blanks) || l.lists(r) {
			l.names = r
		}
	case l.above == nil && r.numeric && r.width <= 2 && r.width != l.width && r.first >= 1 && r.last == float64(l.width):
		l.size = r
	case l.header == no, l.names != nil && l.names.width == l.width && l.names.numbers == 0:
		return false
	case l.header == yes, r != l.typical && l.marksHeader(r, below):
		l.names, l.header = r, no
	default:
		return false
	}
	return true
}

// isText reports whether r is mostly words, as a title or a header is.
func (l *layout) isText(r *row, below []*row) bool {
	numbers := r.numbers + count(r.numeric)
	words := r.cells - numbers - r.missing - count(isMissing(r.corner.text))
	switch {
	case words == 0:
		return r.width == 0 && below[0].named && !l.labeled // a blank row above the header of one column
	case l.labeled && r.named && words == 1:
		// Only a header below it, or its place, tells a title from a named row with gaps.
		return l.names == nil && r.width == 1 || below[0].names > 0
	case numbers == 0:
		return r.named || wording.Match(r.text) || words > 1 && letter.Match(r.text) && (r.names > 0 || !l.typical.complex)
	case r.width == l.width: // a row of data with a fault must not pass for a header
		return (r.named || r.names > 0) && words-count(l.labeled) > numbers && (l.names == nil || l.names.width != l.width)
	}
	return (r.named || r.names > 0) && (words > numbers || numbers < 2)
}

// lists reports whether r is names between separators. A title has a space after its comma.
func (l *layout) lists(r *row) bool {
	return r.separator != blanks && r.width > 1 && !bytes.Contains(r.text, []byte(", "))
}

// marksHeader recognises the numbers that R and pandas write above columns.
func (l *layout) marksHeader(r *row, below []*row) bool {
	indexed, counts := l.labeled || countsRows(below), r.countsFrom(0) || r.countsFrom(1)
	switch {
	case r.numbers != r.width-1, r.width > l.width, r.width < l.width-1:
		return false
	case r.corner.quoted && r.quoted == r.numbers && r.integers == r.numbers && below[0].quoted == 0 && l.width > 1:
		return true
	case r.width < l.width:
		return r.numeric && counts && indexed
	case indexMark.Match(r.corner.text), idName.Match(r.corner.text):
		return indexed || r.named || r.countsFrom(0) && r.width > 2
	}
	return r.named && counts && countsRows(below)
}

// findIndex takes a first column of numbers for labels if its quotes or the header say so.
func (l *layout) findIndex() error {
	h := l.names
	switch {
	case l.index != open:
		l.labeled = l.index == yes
	case l.width == 1 || l.labeled:
	case every(l.body, func(r *row) bool { return r.corner.quoted && r.startsWithInteger() && r.quoted == 0 }):
		l.labeled = true // R quotes row names, and no numbers
	case h == nil:
	case h.width == l.width && len(h.corner.text) == 0 && h.missing > h.cells-h.width:
		return fmt.Errorf("line %d: several columns have no name, so it is unclear which are an index; name the columns of data, and keep at most one index", h.number)
	case h.width == l.width:
		l.labeled = indexMark.Match(h.corner.text) || h.named && h.names == 0 && countsRows(l.body)
	case h.width == l.width-1 && h.cells < l.body[0].cells: // R gives its row names no header cell
		l.labeled = countsRows(l.body) && (h.numeric || h.width > 2 || l.lists(h))
	}
	switch {
	case h == nil:
	case h.width > l.width && l.body[0].cells >= h.width:
		l.width = h.width // the last columns are empty, which the first row will report
	case l.lists(h) && h.width < l.width-count(l.labeled) && len(l.body) > 1 && h.number+1 == l.body[0].number && l.index == open:
		return fmt.Errorf("line %d has %d names for %d columns; add :index to the file's name if the first column is an index, or start the line with # if it is a title", h.number, h.width, l.width)
	}
	return nil
}
