package matfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
)

// layout is where the numbers of a table lie.
type layout struct {
	body    []*row // the rows of data within the sample
	typical *row   // one of them, which the others must resemble
	width   int    // cells in a row, its label included
	labeled bool   // the first column names the rows
	header  *row
	size    *row // a first line that may state the shape

	doubt error // if each line may be one number with a decimal comma
}

var errNoNumbers = errors.New("the file holds no numbers")

// findLayout tells titles, a header and row labels from the data. A line that
// might be data is left in the body, where its fault is reported.
func findLayout(sample []line, src source) (layout, error) {
	if len(sample) == 0 {
		return layout{}, errNoNumbers
	}
	separator := findSeparator(sample)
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
	l := layout{body: rows, typical: typical, width: max(typical.width, 1)}
	l.labeled = typical.named && l.width > 1 && every(rows, func(r *row) bool { return !r.numeric || r.width != l.width })
	for ; l.body[0] != typical; l.body = l.body[1:] {
		r, below := l.body[0], l.body[1:]
		if l.isHeader(r, below) {
			l.header = r
		} else if r == rows[0] && l.isSize(r) {
			l.size = r
		} else if !l.isTitle(r, below) {
			break
		}
	}
	l.doubt = l.checkDecimalCommas(src)
	if err := l.findIndex(); err != nil {
		return l, cmp.Or(l.doubt, err)
	}
	return l, nil
}

// typicalRow returns a row of the commonest kind, taking complete rows before others.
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
	// indexName matches what heads a column that only numbers the rows.
	indexName = regexp.MustCompile(`^(?i:|#|unnamed: 0|index|idx|id|row|row[ _.]?(?:names?|id)|n[or]\.)$`)
	// automaticName matches the name that R or MATLAB gives to a first column.
	automaticName = regexp.MustCompile(`^(?:V|X|Var)1$`)
	tripletNames  = regexp.MustCompile(`^(?i:\W*(?:i|rows?)\W+(?:j|cols?|columns?)\W+(?:v|x|val|vals|values?|data)\W*)$`)
	ruledLine     = regexp.MustCompile(`^[-=_*+|:\s]*(?:---|===|___)[-=_*+|:\s]*$`)
	word          = regexp.MustCompile(`\pL{3}`)
)

// isHeader reports whether r names the columns of the rows below it.
func (l *layout) isHeader(r *row, below []*row) bool {
	switch {
	case r.width < l.width-1, r.width > l.width && r.separator == blanks:
		return false
	case r.wordy(), r.named && r.cells == 1 && (!l.labeled || l.header == nil):
		return true
	}
	return l.header == nil && r.numbers == r.width-1 && r.width <= l.width && l.isNumericHeader(r, below)
}

// isNumericHeader looks for a sign that the numbers in r are names.
func (l *layout) isNumericHeader(r *row, below []*row) bool {
	next := below[0]
	quoted := r.quoted == r.numbers && r.integers == r.numbers && next.quoted == 0 && next.width > 1
	numbered := countsRows(below) && (r.countsColumns() || len(below) > 1)
	switch {
	case r.numeric:
		return quoted && r.corner.quoted && r.startsWithInteger() ||
			r.width < l.width && r.countsColumns() && (numbered || l.labeled)
	case r.width < l.width:
		return false
	case len(r.corner.text) == 0:
		return quoted || numbered || l.labeled || r.countsFrom(0) && r.width > 2
	case indexName.Match(r.corner.text):
		return r.named || r.countsColumns()
	case l.labeled:
		return r.countsFrom(0) && r.width > 3 && next.integers == 0
	}
	return r.named && r.countsColumns() && numbered
}

// isSize reports whether r may be the line "rows columns", or "n", that programs write first.
func (l *layout) isSize(r *row) bool {
	return r.numeric && r.width <= 2 && r.width != l.width && r.first >= 1 && r.last == float64(l.width)
}

// isTitle reports whether r, which stands above the data, cannot be a part of it.
func (l *layout) isTitle(r *row, below []*row) bool {
	switch {
	case r.numeric: // as in "3 by 3 stiffness matrix"
		return r.names > r.numbers+1 && r.width != l.width
	case r.wordy(), ruledLine.Match(r.text):
		return true
	case !r.named: // as in "2024 results"
		return r.numbers == 0 && bytes.ContainsRune(r.corner.text, ' ') && word.Match(r.corner.text)
	case !l.labeled && bytes.ContainsRune(r.text, '=') && r.numbers < 2: // as in "n = 3"
		return true
	case !l.labeled:
		return r.width != l.width && (r.names > 0 || r.numbers < 2) || r.names >= r.numbers && r.missing == r.cells-r.width
	}
	// Among named rows, only a header below it tells a title from a row with gaps.
	for _, h := range below {
		if h.wordy() && h.width >= l.width-1 {
			return l.header == nil
		}
		if h.complete() && h.width == l.width {
			break
		}
	}
	return l.header == nil && r.width == 1
}

// headerTouches reports whether a header stands directly above the data, as a title seldom does.
func (l *layout) headerTouches() bool {
	return l.header != nil && l.body[0].number-l.header.number <= l.body[min(1, len(l.body)-1)].number-l.body[0].number
}

// findIndex takes a first column of numbers for labels if its quotes or the header say so.
func (l *layout) findIndex() error {
	h, top := l.header, l.body[0]
	switch {
	case h != nil && tripletNames.Match(h.text):
		return fmt.Errorf("line %d: %w", h.number, errListOfEntries)
	case l.width == 1 || l.labeled:
	case every(l.body, func(r *row) bool { return r.corner.quoted && r.startsWithInteger() && r.quoted == 0 }):
		l.labeled = true // R quotes row names, and no numbers
	case h == nil:
	case h.width == l.width && len(h.corner.text) == 0 && h.missing > h.cells-h.width:
		return fmt.Errorf("line %d: several columns have no name, so it is unclear which are an index; name the columns of data, and keep at most one index", h.number)
	case h.width == l.width:
		l.labeled = indexName.Match(h.corner.text) || h.named && h.names == 0
	case h.width == l.width-1 && h.cells < top.cells && every(l.body, (*row).startsWithInteger):
		// R and pandas may give an index no header cell, but a title may have as many words.
		listed := h.separator != blanks && h.width > 1 && !bytes.Contains(h.text, []byte{h.separator, ' '})
		l.labeled = h.numeric || automaticName.Match(h.corner.text) || countsRows(l.body) && listed && h.width > 2
		if !l.labeled && len(l.body) > 1 && l.headerTouches() && (listed || countsRows(l.body)) {
			return fmt.Errorf("line %d has one name too few, so the first column may be an index; delete that column if it is, or this line if it is not", h.number)
		}
	}
	if h != nil && h.width > l.width && top.cells >= h.width {
		l.width = h.width // the last columns are empty, which the first row will report
	}
	return nil
}
