package matfile

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// grid is the numbers of a table, row by row.
type grid struct {
	rows, cols int
	values     []float64
}

func (g grid) withoutFirstRow() grid { return grid{g.rows - 1, g.cols, g.values[g.cols:]} }

func (g grid) withoutFirstColumn() grid {
	for i := range g.rows {
		copy(g.values[i*(g.cols-1):], g.values[i*g.cols+1:(i+1)*g.cols])
	}
	return grid{g.rows, g.cols - 1, g.values[:g.rows*(g.cols-1)]}
}

func (g grid) repeatsFirstRow() bool {
	for row := range slices.Chunk(g.values[g.cols:], g.cols) {
		if slices.Equal(row, g.values[:g.cols]) {
			return true
		}
	}
	return false
}

// mirrored reports whether the first row and the first column start alike, as
// in a symmetric matrix or in A[i,j] = i+j.
func (g grid) mirrored() bool {
	for k := range min(g.rows, g.cols) {
		if g.values[k] != g.values[k*g.cols] {
			return false
		}
	}
	return min(g.rows, g.cols) > 2
}

// dropNumbering deals with a first row or column that counts 0, 1, 2, …, as
// pandas writes with index=False or header=False. Nothing marks it as labels
// but its spelling: bare integers beside numbers that are all written as
// floats. Where the spelling does not tell, and the expected number of rows
// does not either, the file is refused.
func (l *layout) dropNumbering(g grid, src source) (grid, error) {
	switch {
	case len(l.body) < 2 || l.size != nil:
	case l.header == nil && l.body[0].consecutive:
		return l.dropNumberedHeader(g, src)
	case !l.labeled && g.cols > 1 && countsRows(l.body):
		return l.dropIndex(g)
	}
	return g, nil
}

// spellingOf sums over rows, without their first cells.
func spellingOf(rows []*row) (sum spelling) {
	for _, r := range rows {
		sum.integers += r.integers
		sum.wholeFloats += r.wholeFloats
	}
	return sum
}

func (l *layout) dropNumberedHeader(g grid, src source) (grid, error) {
	top, rest := l.body[0], spellingOf(l.body[1:])
	for _, r := range l.body[1:] {
		rest.observe(r.corner.text)
	}
	floats, delimited := rest.integers == 0, top.separator != blanks
	var doubtful bool
	switch {
	case l.labeled || top.first != 0: // names such as 1, 2, 3, or years
		doubtful = floats && g.cols > 1 && g.rows > 2 && (g.rows != g.cols || l.labeled || top.first > 1 && g.cols > 2)
	case floats && (g.cols > 2 && delimited || g.cols > 1 && rest.wholeFloats > 0):
		return g.withoutFirstRow(), nil
	default:
		doubtful = (floats || delimited) && !g.mirrored() && (g.rows != 2 || g.cols != 2)
	}
	switch {
	case !doubtful || g.rows == src.rows:
		return g, nil
	case g.rows == src.rows+1, src.role == asPoints && g.repeatsFirstRow(): // a grid has no point twice
		return g.withoutFirstRow(), nil
	}
	return g, fmt.Errorf("line %d, %s, may be data or a header that numbers the columns; delete it if it is a header, or write its first number as %v.0 if it is data", top.number, quote(top.text), top.first)
}

func (l *layout) dropIndex(g grid) (grid, error) {
	top, rest := l.body[0], spellingOf(l.body)
	likePandas := top.first == 0 && top.separator != blanks && l.header == nil
	floats, leavesSquare := rest.integers == 0, g.rows == g.cols-1 && g.rows > 2
	switch {
	case likePandas && floats && leavesSquare:
		return g.withoutFirstColumn(), nil
	case floats && likePandas, floats && g.rows > 2 && (g.rows != g.cols || l.header != nil), leavesSquare && (likePandas || l.header != nil):
		return g, fmt.Errorf("line %d: the first column counts the rows, and may be data or an index; delete it if it is an index, or write its first number as %v.0 if it is data", top.number, top.first)
	}
	return g, nil
}

var (
	splitDecimal = regexp.MustCompile(`^\s*[-+]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+)(?:[eE][-+]?\d+)?)?\s*$`)
	likeFraction = regexp.MustCompile(`^\s*-0,|,\d+[eE]|,\d{8}|,0\d`)
)

// checkDecimalCommas refuses lines such as 1,5 that may each be one number. Operators
// and points seldom have one column, so they are refused only on some sign of
// that. Other data often has, so it is refused unless there is a sign of two.
func (l *layout) checkDecimalCommas(src source) error {
	var first, suspect *row
	lengths, padded := map[int]bool{}, false
	for _, r := range l.body {
		match := splitDecimal.FindSubmatch(r.text)
		if match == nil {
			return nil
		}
		if half := match[1]; len(half) > 0 {
			first, lengths[len(half)], padded = cmp.Or(first, r), true, padded || len(half) > 1 && half[len(half)-1] == '0'
		}
		if suspect == nil && likeFraction.Match(r.text) {
			suspect = r
		}
	}
	// A title has a space after its comma, and two names may be separated by one.
	named := func(cells int, without string) bool {
		return l.headerTouches() && l.header.cells == cells && !bytes.Contains(l.header.text, []byte(without))
	}
	// Only a fixed number of decimals ends them in zeros.
	two := named(2, ", ") || padded && len(lengths) > 1 || len(l.body) == 1 && src.rows == 2
	if named(1, " ") || src.role == asData && !two {
		suspect = cmp.Or(suspect, first)
	}
	if suspect == nil || suspect.separator != ',' {
		return nil
	}
	return fmt.Errorf("line %d: %s may be two numbers, or one with a decimal comma; if it is one, write decimal points or end each line with a semicolon, and if two, put a space after this comma",
		suspect.number, quote(suspect.text))
}
