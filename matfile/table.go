package matfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/matprobe/matprobe/internal/memlimit"
)

// table collects the rows of a text file.
type table struct {
	layout
	numberReader
	src      source
	rows     int
	emptyRow int // the line of the first row that has separators alone
}

// readTable reads delimited text.
func readTable(src source) (*Matrix, error) {
	lines := newLineReader(src)
	sample := lines.sample()
	if lines.err != nil {
		return nil, lines.err
	}
	found, err := findLayout(sample, src)
	if err != nil {
		return nil, err
	}
	t := table{src: src, layout: found, numberReader: numberReader{separator: found.body[0].separator}}
	m, err := t.read(sample, lines)
	// A first line 0,1 that has turned out to be a header names two columns.
	if t.doubt != nil && (err != nil || m.Rows == t.rows) {
		return nil, t.doubt
	}
	return m, err
}

// read takes the sample, and then the other lines.
func (t *table) read(sample []line, lines *lineReader) (*Matrix, error) {
	for _, l := range sample {
		if l.number >= t.body[0].number {
			if err := t.addRow(l); err != nil {
				return nil, err
			}
		}
	}
	for lines.next() {
		if err := t.addRow(lines.line); err != nil {
			return nil, err
		}
	}
	if lines.err != nil {
		return nil, lines.err
	}
	if err := t.finish(); err != nil {
		return nil, err
	}
	return t.matrix()
}

func (t *table) addRow(l line) error {
	if onlySeparators(l.text, t.separator) {
		t.emptyRow = cmp.Or(t.emptyRow, l.number)
		return nil
	}
	if t.emptyRow > 0 {
		return fmt.Errorf("line %d: the cells of this row are empty; delete the line, or write 0 in them", t.emptyRow)
	}
	if err := t.makeRoom(); err != nil {
		return err
	}
	column, width := 0, 0
	for c := range cells(l.text, t.separator) {
		if column++; column <= t.width || len(c.text) > 0 {
			width = column
		}
		if column == 1 && t.labeled || column > t.width {
			continue
		}
		if err := t.addCell(c, l, column); err != nil {
			return fmt.Errorf("line %d, column %d: %w", l.number, column, err)
		}
	}
	if width != t.width {
		return t.raggedError(l.number, width)
	}
	t.rows++
	return nil
}

func (t *table) addCell(c cell, l line, column int) error {
	if s := c.text; t.separator == ',' && column > 1 && !c.quoted && len(s) > 1 && s[0] == '0' && isDigit(s[1]) {
		return fmt.Errorf("%s has a leading zero, so the comma before it may lie within a number; %s", quote(s), adviseComma)
	}
	err := t.add(c.text, l.number)
	switch {
	case err == nil:
	case complexNumber.Match(l.text[:min(len(l.text), 1<<12)]):
		return errComplex
	case t.rows == 0 && column == 1 && len(c.text) == 0:
		return fmt.Errorf(`%w, or "index" if this line is a header above an index`, err)
	}
	return err
}

// makeRoom provides for one more row, within the limits.
func (t *table) makeRoom() error {
	switch need := len(t.values) + t.width; {
	case need > MaxEntries:
		return errTooManyEntries
	case t.src.compressed && 8*int64(need) > t.src.size:
		return errExpansion
	case need > cap(t.values):
		if err := memlimit.Check(3 * 8 * float64(need)); err != nil {
			return fmt.Errorf("reading the table %w; save it as .npy, which takes less", err)
		}
		t.values = slices.Grow(t.values, need) // doubles, where append would add a quarter
	}
	return nil
}

const adviseComma = "write numbers with a decimal point and no thousands separators, or separate cells with semicolons"

// onlySeparators recognises an empty row of a spreadsheet.
func onlySeparators(text []byte, separator byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c != separator && c != ' ' && c != '"' }) && slices.Contains(text, separator)
}

func (t *table) raggedError(line, width int) error {
	return fmt.Errorf("the rows differ in length: line %d has %d and line %d has %d cells", line, width, t.typical.number, t.width)
}

func (t *table) matrix() (*Matrix, error) {
	g := grid{t.rows, t.width - count(t.labeled), t.values}
	if t.size != nil && t.size.first != float64(g.rows) {
		return nil, t.raggedError(t.size.number, t.size.width)
	}
	g, err := t.dropNumbering(g, t.src)
	if err != nil {
		return nil, err
	}
	if err := t.checkLastColumn(g); err != nil {
		return nil, err
	}
	m, err := denseMatrix([]int{g.rows, g.cols}, g.values)
	if err != nil {
		return nil, err
	}
	m.table = true
	return m, nil
}

// checkLastColumn refuses a separator at the end of each line where an empty
// column after it would complete a square.
func (t *table) checkLastColumn(g grid) error {
	if t.size != nil || t.separator == '\t' || g.cols == 1 || g.rows != g.cols+1 ||
		!every(t.body, func(r *row) bool { return r.cells == r.width+1 }) {
		return nil
	}
	return fmt.Errorf("line %d, column %d: the cell is empty, like those below it; write 0 in them, or delete the last separator of each line if the matrix is %d×%d",
		t.body[0].number, t.width+1, g.rows, g.cols)
}
