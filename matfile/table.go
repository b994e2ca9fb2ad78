package matfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/memlimit"
)

// table collects the rows of a text file.
type table struct {
	layout
	separator  byte
	notation   notation // zero until a cell needs it
	values     []float64
	imag       []float64 // of the values; nil until one is complex
	lastForm   form
	src        source
	rows, cols int

	emptyRow   int   // the line of the first row that has separators alone
	commentRow int   // the first comment that could be a row with a label
	lastLine   int   // that held data
	held       line  // under :footer, the line that may be the last
	summaries  []int // the lines that :footer has skipped
}

// readTable reads delimited text. The words are those of [choices].
func readTable(src source, words string) (*Matrix, error) {
	c, err := parseChoices(words)
	if err != nil {
		return nil, err
	}
	lines := newLineReader(src)
	lines.keepComments = c.comments == no
	sample := lines.sample()
	if lines.err != nil {
		return nil, lines.err
	}
	found, err := findLayout(sample, c)
	doubt := found.checkDecimalCommas(src)
	if errors.Is(err, errNoNumbers) && len(lines.comments) > 0 && c.comments == open {
		err = fmt.Errorf("%w but in comments; add :nocomments to its name if those are rows", err)
	}
	if err != nil {
		return nil, cmp.Or(doubt, err)
	}
	t := table{src: src, layout: found, cols: found.width - count(found.labeled), separator: found.body[0].separator}
	t.notation = map[choice]notation{yes: decimalComma, no: decimalPoint}[c.comma]
	m, err := t.read(sample, lines)
	// A first line 0,1 that has turned out to be a header names two columns.
	if doubt != nil && (err != nil || len(t.above) == len(found.above)) {
		return nil, doubt
	}
	return m, err
}

// read takes the sample, and then the other lines.
func (t *table) read(sample []line, lines *lineReader) (m *Matrix, err error) {
	for _, l := range sample {
		if l.number >= t.body[0].number && err == nil {
			err = t.addLine(l)
		}
	}
	for err == nil && lines.next() {
		err = t.addLine(lines.line)
		t.noteComments(lines)
	}
	t.noteComments(lines)
	if err := cmp.Or(err, lines.err); err != nil {
		return nil, err
	}
	return t.matrix()
}

func (t *table) addLine(l line) error {
	if onlySeparators(l.text, t.separator) {
		t.emptyRow = cmp.Or(t.emptyRow, l.number)
		return nil
	}
	if t.footer == yes {
		if l, t.held = t.held, (line{l.number, bytes.Clone(l.text)}); l.text == nil {
			return nil
		}
	}
	if label := firstCell(l.text, t.separator); t.isSummary(label) {
		if t.footer == open {
			return twoReadings(l.number, "the row "+quote(label), "a summary of the others", "footer")
		}
		t.summaries = append(t.summaries, l.number)
		return nil
	}
	if t.emptyRow > 0 && t.emptyRow < l.number {
		return fmt.Errorf("line %d: the cells of this row are empty; delete the line, or write 0 in them", t.emptyRow)
	}
	err := t.addRow(l)
	if err != nil && t.rows == 0 && t.above == nil {
		return fmt.Errorf("%w (if the line is a header, add :header to the file's name)", err)
	}
	return err
}

func (t *table) addRow(l line) error {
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
	t.rows, t.lastLine = t.rows+1, l.number
	return nil
}

func (t *table) addCell(c cell, l line, column int) error {
	if s := c.text; t.separator == ',' && t.comma != no && column > 1 && !c.quoted && len(s) > 1 && s[0] == '0' && isDigit(s[1]) {
		return fmt.Errorf("%s has a leading zero, so the comma before it may lie within a number; separate cells with semicolons if so, or add :point to the file's name", quote(s))
	}
	v, err := t.number(c.text, l)
	if err == nil && t.imag == nil {
		t.values = append(t.values, v)
		return nil
	}
	if err == nil {
		return t.addComplex(c, v, 0, realForm)
	}
	if re, im, f := parseComplex(c); f != realForm {
		return t.addComplex(c, re, im, f)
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
		if err := memlimit.Check(3 * 8 * float64(need+len(t.imag))); err != nil {
			return fmt.Errorf("reading the table %w; save it as .npy, which takes less", err)
		}
		t.values = slices.Grow(t.values, need) // doubles, where append would add a quarter
	}
	return nil
}

// onlySeparators recognises an empty row of a spreadsheet.
func onlySeparators(text []byte, separator byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c != separator && c != ' ' && c != '"' }) && slices.Contains(text, separator)
}

func (t *table) raggedError(line, width int) error {
	return fmt.Errorf("the rows differ in length: line %d has %d and line %d has %d cells", line, width, t.typical.number, t.width)
}

func (t *table) row(i int) []float64 { return t.values[i*t.cols:][:t.cols] }

func (t *table) column(j int) []float64 { return dense.Wrap(t.rows, t.cols, t.values).Col(j) }

// keep leaves of the numbers those from row i and column j on.
func (t *table) keep(i, j int) {
	rows, cols := t.rows-i, t.cols-j
	for _, part := range []*[]float64{&t.values, &t.imag} {
		if *part == nil {
			continue
		}
		for k := range rows {
			copy((*part)[k*cols:], (*part)[(k+i)*t.cols+j:][:cols])
		}
		*part = (*part)[:rows*cols]
	}
	t.rows, t.cols = rows, cols
}

func (t *table) matrix() (*Matrix, error) {
	t.body = slices.DeleteFunc(t.body, func(r *row) bool { return r.number > t.lastLine || slices.Contains(t.summaries, r.number) })
	if len(t.body) == 0 || t.cols == 0 {
		return nil, errNoNumbers
	}
	if t.size != nil && t.size.first != float64(t.rows) {
		return nil, t.raggedError(t.size.number, t.size.width)
	}
	if err := t.settleDoubts(); err != nil {
		return nil, err
	}
	m, err := denseMatrix([]int{t.rows, t.cols}, planes{t.values, t.imag})
	if err == nil {
		m.Skipped = t.skipped()
	}
	return m, err
}

// skipped says what was not taken for data, beside blank lines and comments.
func (t *table) skipped() string {
	var parts []string
	if n := len(t.above); n == 1 {
		parts = append(parts, fmt.Sprintf("line %d (%s)", t.above[0].number, quote(t.above[0].text)))
	} else if n > 1 {
		parts = append(parts, fmt.Sprintf("lines %d to %d (ending in %s)", t.above[0].number, t.above[n-1].number, quote(t.above[n-1].text)))
	}
	if t.labeled {
		parts = append(parts, fmt.Sprintf("the first column (from %s)", quote(t.body[0].corner.text)))
	}
	if len(t.summaries) > 0 {
		parts = append(parts, fmt.Sprintf("the summaries from line %d on (%d)", t.summaries[0], len(t.summaries)))
	}
	if t.footer == yes {
		parts = append(parts, fmt.Sprintf("line %d (%s)", t.held.number, quote(t.held.text)))
	}
	return strings.Join(parts, " and ")
}
