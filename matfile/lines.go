package matfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

// line is a line of a table that is neither blank nor a comment.
type line struct {
	number int
	text   []byte
}

// lineReader passes over blank lines and comments.
type lineReader struct {
	*bufio.Scanner
	line
	searched  int // bytes known to hold no line end, so that a long line is searched once
	filler    int
	variables int // that Octave's comments have announced
	err       error

	keepComments bool   // as lines of the table
	comments     []line // that end in a digit, until the table has looked at them
}

func newLineReader(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxLine)
	lines := &lineReader{Scanner: scanner}
	scanner.Split(lines.split)
	return lines
}

// split ends a line at LF, CR LF or CR.
func (r *lineReader) split(data []byte, atEOF bool) (advance int, text []byte, err error) {
	end := r.searched
	for end < len(data) && !isLineEnd(data[end]) {
		end++
	}
	if r.searched = 0; bytes.HasPrefix(data[end:], []byte("\r\n")) {
		return end + 2, data[:end], nil
	}
	if end+1 < len(data) || atEOF && len(data) > 0 {
		return min(end+1, len(data)), data[:end], nil
	}
	r.searched = end
	return 0, nil, nil
}

var (
	// notComment matches a row that starts with a spreadsheet's error value, and a header whose first name is #.
	notComment   = regexp.MustCompile(`^#(?:N/A|[A-Z/0]+[!?])\s*(?:$|[-+\d])|^(?:#[A-Z/0.]{2,}[!?]?|###+)[,;\t]\s*[-+\d#]|^#[,;]`)
	endComment   = regexp.MustCompile(`^([^"#]*[\d.])\s+# `)
	octaveSimple = regexp.MustCompile(`^# type: (?:global )?(?:(?:float |bool |u?int\d+ )?(?:complex )?(?:matrix|scalar)|bool)$`)
	octaveOther  = regexp.MustCompile(`^# ndims: \d+$|^# type: .*(?:matrix|range|cell|struct|string|scalar)$`)
)

func (r *lineReader) next() bool {
	for r.err == nil && r.Scan() && r.Err() == nil {
		r.number++
		r.text = r.Bytes()
		trimmed := bytes.TrimSpace(bytes.TrimSuffix(r.text, []byte("\x1a"))) // DOS ends a file with Ctrl-Z
		if len(trimmed) > 0 && (r.keepComments || !isComment(trimmed)) {
			if slices.Contains(trimmed, '#') {
				if match := endComment.FindSubmatch(r.text); match != nil {
					r.text = match[1]
				}
			}
			r.text = joinSums(r.text)
			r.filler = max(0, r.filler-fillerPerLine)
			return true
		}
		if r.filler += len(r.text) + 1; r.filler > maxFiller {
			r.err = errFiller
		} else if len(trimmed) > 0 {
			r.err = r.checkComment(trimmed)
			if end := bytes.TrimRight(trimmed, `".,;|`); isDigit(end[len(end)-1]) {
				r.comments = append(r.comments, line{r.number, bytes.Clone(trimmed)})
			}
		}
	}
	if r.err == nil {
		if r.err = r.Err(); errors.Is(r.err, bufio.ErrTooLong) {
			r.err = errLongLine
		}
	}
	return false
}

func isComment(text []byte) bool {
	return text[0] == '%' || text[0] == '!' || bytes.HasPrefix(text, []byte("//")) || text[0] == '#' && !notComment.Match(text)
}

// checkComment refuses formats whose comments say that the numbers are not one table.
func (r *lineReader) checkComment(text []byte) error {
	if mtxBanner.Match(text) {
		return fmt.Errorf("line %d: a Matrix Market banner must be the first line", r.number)
	}
	if !bytes.HasPrefix(text, []byte("# type: ")) && !bytes.HasPrefix(text, []byte("# ndims: ")) {
		return nil
	}
	simple := octaveSimple.Match(text)
	if simple {
		r.variables++
	}
	if r.variables > 1 || !simple && octaveOther.Match(text) {
		return fmt.Errorf("line %d: this Octave file holds more than one plain matrix; save it again with save -v7", r.number)
	}
	return nil
}

// sample returns the first lines, from which the layout is found.
func (r *lineReader) sample() (lines []line) {
	for long := 0; len(lines) < 200 && long < 4 && r.next(); {
		lines = append(lines, line{r.number, bytes.Clone(r.text)})
		if len(r.text) > 1<<14 {
			long++
		}
	}
	return lines
}
