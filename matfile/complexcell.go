package matfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A form is one way to write a number.
type form uint8

const (
	realForm      form = iota
	imaginaryForm      // 2j
	sumForm            // 1+2j, 1 - 2i, 1.0 + 2.0im or (1+2j), from NumPy, MATLAB, R, Julia, Mathematica (1+2*I) and spreadsheets
	pairForm           // (1,2), from Fortran, Octave and C++
)

// parseComplex reads all of c as a complex number, or returns realForm.
func parseComplex(c cell) (re, im float64, f form) {
	s := c.text
	// Between quotes, (1,234) is how a spreadsheet writes a negative number.
	if re, im, n := scanPair(s); n > 0 && n == len(s) && !c.quoted {
		return re, im, pairForm
	}
	if len(s) > 2 && s[0] == '(' && s[len(s)-1] == ')' {
		s = bytes.TrimSpace(s[1 : len(s)-1])
	}
	capital := len(s) > 0 && s[len(s)-1] < 'a'
	s, ok := cutImaginaryUnit(s)
	if !ok {
		return 0, 0, realForm
	}
	if bytes.IndexByte(s, ',') >= 0 && bytes.IndexByte(s, '.') < 0 {
		s = bytes.ReplaceAll(s, []byte(","), []byte("."))
	}
	re, n := scanRealPart(s)
	if n == 0 {
		return 0, 0, realForm
	}
	if n == len(s) && !capital { // 5J may be five joules
		return 0, re, imaginaryForm
	}
	s = bytes.TrimLeft(s[n:], " ")
	if len(s) == 0 || s[0] != '+' && s[0] != '-' {
		return 0, 0, realForm
	}
	sign := float64(1 - 2*count(s[0] == '-'))
	if s = bytes.TrimLeft(s[1:], " "); len(s) == 0 { // 3+i
		return re, sign, sumForm
	}
	if im, n = scanNumber(s); n != len(s) {
		return 0, 0, realForm
	}
	return re, sign * im, sumForm
}

func cutImaginaryUnit(s []byte) ([]byte, bool) {
	if n := len(s); n > 1 && strings.IndexByte("ijIJ", s[n-1]) >= 0 {
		return bytes.TrimSuffix(s[:n-1], []byte("*")), true
	}
	return bytes.CutSuffix(s, []byte("im"))
}

// scanRealPart is scanNumber without Fortran's bare exponent: 1.5-100j has two parts.
func scanRealPart(s []byte) (float64, int) {
	end := min(1, len(s))
	for end < len(s) && (s[end] != '+' && s[end] != '-' || s[end-1] > '9') {
		end++
	}
	return scanNumber(s[:end])
}

// scanPair reads the (re,im) at the start of s, and returns its length, which is 0 if there is none.
func scanPair(s []byte) (re, im float64, length int) {
	if len(s) == 0 || s[0] != '(' {
		return 0, 0, 0
	}
	rest := s[1:]
	var parts [2]float64
	for k, closer := range []byte(",)") {
		rest = bytes.TrimLeft(rest, " ")
		v, n := scanNumber(rest)
		if rest = bytes.TrimLeft(rest[n:], " "); n == 0 || len(rest) == 0 || rest[0] != closer {
			return 0, 0, 0
		}
		parts[k], rest = v, rest[1:]
	}
	return parts[0], parts[1], len(s) - len(rest)
}

var (
	spacedSum        = regexp.MustCompile(`([\d.]) +([-+]) +([\d.]+(?:[eE][-+]?\d+)?(?:[ij]|im))\b`)
	nonFiniteComplex = regexp.MustCompile(`^\(?[-+\d.e, ]*(?i:nan|inf)(?:[-+\d.e, *]|(?i:nan|inf))*(?:[ij]\)?|im|\))$`)
)

// joinSums closes up the 1.0 + 2.0i that MATLAB prints, so that blanks can part the cells.
func joinSums(line []byte) []byte {
	if bytes.IndexByte(line, 'i') < 0 && bytes.IndexByte(line, 'j') < 0 {
		return line
	}
	return spacedSum.ReplaceAll(line, []byte("$1$2$3"))
}

// addComplex appends a number that is written in the form f, unless the forms around it put that reading in doubt.
func (t *table) addComplex(c cell, re, im float64, f form) error {
	switch {
	case len(t.values) > 0 && (f == pairForm) != (t.lastForm == pairForm):
		return errors.New("pairs such as (1,2) are complex numbers only if every cell is one; add :index or :header to the file's name if they are labels")
	case f == imaginaryForm && t.lastForm == realForm && t.separator == blanks && len(t.values)%t.cols > 0:
		return fmt.Errorf("%s may belong to the number before it; join the two as in 1+2j, or separate the cells with commas", quote(c.text))
	}
	if t.imag == nil {
		t.imag = make([]float64, len(t.values), cap(t.values))
	}
	t.values, t.imag, t.lastForm = append(t.values, re), append(t.imag, im), f
	return nil
}
