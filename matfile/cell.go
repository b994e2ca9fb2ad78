package matfile

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"regexp"
	"unicode"
)

// cell is one field of a line of text, without blanks or quotes around it.
type cell struct {
	text   []byte
	quoted bool
}

// blanks, as a separator, stands for any run of spaces and tabs.
const blanks = ' '

// cells splits a line, which is not blank.
func cells(line []byte, separator byte) iter.Seq[cell] {
	return func(yield func(cell) bool) {
		for rest, more := line, true; more; {
			for len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t' && separator != '\t') {
				rest = rest[1:]
			}
			if separator == blanks && len(rest) == 0 {
				return
			}
			closed := closingQuote(rest)
			end := closed
			if len(rest) > 0 && rest[0] == '(' {
				_, _, end = scanPair(rest)
			}
			if separator == blanks {
				for end < len(rest) && rest[end] != ' ' && rest[end] != '\t' {
					end++
				}
			} else if k := bytes.IndexByte(rest[end:], separator); k >= 0 {
				end += k
			} else {
				end = len(rest)
			}
			c := cell{text: bytes.TrimSpace(rest[:end])}
			if closed > 0 && closed == len(c.text) {
				c = cell{bytes.TrimSpace(c.text[1 : closed-1]), true}
			}
			if !yield(c) {
				return
			}
			rest, more = rest[min(end+1, len(rest)):], end < len(rest)
		}
	}
}

func firstCell(line []byte, separator byte) []byte {
	for c := range cells(line, separator) {
		return c.text
	}
	return nil
}

// closingQuote returns the length of the quoted text that starts s, or 0.
func closingQuote(s []byte) int {
	if len(s) == 0 || s[0] != '"' {
		return 0
	}
	for k := 1; k < len(s); k++ {
		if s[k] == '"' {
			if k++; k == len(s) || s[k] != '"' { // a doubled quote stands for itself
				return k
			}
		}
	}
	return 0
}

// truthValues are booleans as pandas and R write them.
var truthValues = map[string]float64{"True": 1, "TRUE": 1, "true": 1, "False": 0, "FALSE": 0, "false": 0}

// isNumber reports whether s is a number in some notation.
func isNumber(s []byte, separator byte) bool {
	if _, n := scanNumber(s); n == len(s) {
		return n > 0
	}
	_, truth := truthValues[string(s)]
	_, point := decimalPoint.parse(s, separator)
	_, comma := decimalComma.parse(s, separator)
	return truth || point || comma
}

// bareInteger reads digits that have no point or exponent, and gives NaN for anything else.
func bareInteger(s []byte) float64 {
	if v, n := scanNumber(s); n > 0 && n == len(s) && !bytes.ContainsAny(s, ".eEdD") {
		return v
	}
	return math.NaN()
}

// isMissing reports whether s is empty, or a mark such as NaN, NA or #DIV/0!.
func isMissing(s []byte) bool {
	return len(s) == 0 || len(s) < 20 && missingValue.Match(s) || len(s) < 64 && nonFiniteComplex.Match(s)
}

var (
	missingValue = regexp.MustCompile(`^(?:(?i:[-+]?(?:nan|inf|infinity)|n/a|null|none|missing)|NA|<NA>|#[A-Z/0.]{2,}[!?]?)$`)
	dateOrTime   = regexp.MustCompile(`^\d+(?:[-/.]\d+[-/.]\d|:\d\d)|^\d{4}(?:-\d\d|Q\d)$|^\d\d?[ -]\pL{3,9}[ -]\d\d+$|^\[\d*,\d*\]$`) // or R's [1,]
)

// isName reports whether s is words or a date, and so cannot be an entry that
// was written badly, such as NaN, 5%, 1.2x or 1+2i.
func isName(s []byte) bool {
	s = s[:min(len(s), 200)]
	if len(s) > 1 && s[0] == '#' && isDigit(s[1]) { // an ordinal
		return true
	}
	start := bytes.TrimLeft(s, "+-.([$")
	if len(start) == 0 || isDigit(start[0]) || start[0] == ',' {
		return dateOrTime.Match(s)
	}
	isLetter := func(r rune) bool { return unicode.IsLetter(r) || r == unicode.ReplacementChar }
	return bytes.ContainsFunc(s, isLetter) && !isMissing(s)
}

// cellError says why s is no entry.
func cellError(s []byte) error {
	switch {
	case len(s) == 0:
		return errors.New("the cell is empty; write 0 if that is meant")
	case isMissing(s):
		return fmt.Errorf("the entry is %s; every entry must be a finite number", quote(s))
	}
	return fmt.Errorf("%s is not a number; correct it or, if the line is a remark, start it with #", quote(s))
}
