package matfile

import (
	"bytes"
	"fmt"
	"slices"
)

// groupMarks may stand between thousands, whichever the decimal mark is.
var groupMarks = []string{"'", "’", "\u00a0", "\u202f", "\u2009"}

// notation is a way to write numbers.
type notation struct {
	decimal, group byte
}

var decimalPoint, decimalComma = notation{'.', ','}, notation{',', '.'}

// parse reads all of s as a number. Plain spaces between thousands are
// believed only between semicolons: elsewhere they may part two numbers.
func (n notation) parse(s []byte, separator byte) (float64, bool) {
	plain := make([]byte, 0, 64)
	if rest, ok := bytes.CutPrefix(s, []byte("−")); ok {
		plain, s = append(plain, '-'), rest
	} else if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		plain, s = append(plain, s[0]), s[1:]
	}
	for groups := 0; ; groups++ {
		run := 0
		for run < len(s) && isDigit(s[run]) {
			run++
		}
		mark := n.groupMark(s[run:], separator)
		if groups > 0 && run != 3 || groups == 0 && mark > 0 && (run == 0 || run > 3 || s[0] == '0') {
			return 0, false
		}
		plain, s = append(plain, s[:run]...), s[run+mark:]
		if mark == 0 {
			if groups > 0 && bytes.ContainsAny(s, "eEdD") {
				return 0, false
			}
			break
		}
	}
	if len(s) > 1 && s[0] == n.decimal {
		plain, s = append(plain, '.'), s[1:]
	} else if string(s) == "." && n == decimalPoint {
		s = nil
	}
	v, length := scanNumber(append(plain, s...))
	return v, length > 0 && length == len(plain)+len(s) && bytes.IndexByte(s, '.') < 0
}

// groupMark returns the length of the thousands separator that starts s, or 0.
func (n notation) groupMark(s []byte, separator byte) int {
	if len(s) == 0 || s[0] == n.decimal {
		return 0
	}
	if s[0] == n.group || s[0] == ' ' && separator == ';' {
		return 1
	}
	for _, mark := range groupMarks {
		if bytes.HasPrefix(s, []byte(mark)) {
			return len(mark)
		}
	}
	return 0
}

// number reads one cell of the line l.
func (t *table) number(s []byte, l line) (float64, error) {
	if v, n := scanNumber(s); n > 0 && n == len(s) && (t.notation == decimalPoint || !slices.Contains(s, '.')) {
		return v, nil
	}
	if v, ok := truthValues[string(s)]; ok {
		return v, nil
	}
	x, asPoint := decimalPoint.parse(s, t.separator)
	y, asComma := decimalComma.parse(s, t.separator)
	if t.notation == (notation{}) && (asPoint != asComma || x != y) {
		if err := t.findNotation(l); err != nil {
			return 0, err
		}
	}
	switch {
	case asComma && t.notation == decimalComma:
		return y, nil
	case asPoint && t.notation != decimalComma:
		return x, nil
	case asPoint || asComma:
		return 0, fmt.Errorf("%s has another decimal mark than %q; use one throughout, or %s", quote(s), t.notation.decimal, adviseMark)
	}
	return 0, cellError(s)
}

const adviseMark = "add :point or :comma to the file's name to say which is the decimal mark"

// findNotation takes the decimal mark from the first cell that has only one
// reading, in the sample or in l. Failing that, it goes by the separator:
// between semicolons 1,234 is a fraction, and 1.234 among integers may be one of them.
func (t *table) findNotation(l line) error {
	var point, comma []byte // cells like 1.234 and 1,234
	integers := false
	for _, r := range append(slices.Clip(t.body), &row{line: l}) {
		column := 0
		for c := range cells(r.text, t.separator) {
			x, asPoint := decimalPoint.parse(c.text, t.separator)
			y, asComma := decimalComma.parse(c.text, t.separator)
			switch column++; {
			case column == 1 && t.labeled, !asPoint && !asComma:
			case asPoint != asComma:
				t.notation = map[bool]notation{true: decimalPoint, false: decimalComma}[asPoint]
				return nil
			case x == y:
				integers = true
			case slices.Contains(c.text, ','):
				comma = c.text
			default:
				point = c.text
			}
		}
	}
	switch semicolons := t.separator == ';'; {
	case semicolons && point == nil:
		t.notation = decimalComma
	case comma == nil && (!semicolons || !integers):
		t.notation = decimalPoint
	default:
		if comma == nil {
			comma = point
		}
		return fmt.Errorf("%s may be a fraction or have a thousands separator; %s", quote(comma), adviseMark)
	}
	return nil
}
