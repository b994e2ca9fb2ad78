package matfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sync"

	"github.com/matprobe/matprobe/internal/sparse"
)

// mtxChunk is a run of whole lines of a Matrix Market body, and what they hold.
type mtxChunk struct {
	text    []byte
	entries []sparse.Triplet // of a coordinate file
	values  []float64        // of an array file
	imag    []float64        // of either, if it is complex
	lines   int              // parsed without fault
	err     error            // on the line after those
	done    sync.WaitGroup
}

const mtxChunkSize = 1 << 18

// mtxBody holds the entries or the values of each chunk, in file order.
type mtxBody struct {
	entries      [][]sparse.Triplet
	values, imag [][]float64
}

// readBody parses chunks of the file on all threads. Memory is claimed as data
// arrives, and never on the header's word.
func (h *mtxHeader) readBody(r io.Reader, size int64) (body mtxBody, err error) {
	var queue []*mtxChunk
	defer func() {
		for _, c := range queue {
			c.done.Wait()
		}
	}()
	in := chunkReader{r: r, size: int(min(size+1, mtxChunkSize))}
	line, listed, filler := h.lines, 0, 0
	var spare []byte
	for !in.ended || len(queue) > 0 {
		if !in.ended && len(queue) < 4*runtime.GOMAXPROCS(0) {
			c := new(mtxChunk)
			if c.text, err = in.next(spare); err != nil {
				return body, err
			}
			if queue, spare = append(queue, c), nil; in.ended {
				h.parseChunk(c)
			} else {
				c.done.Go(func() { h.parseChunk(c) })
			}
			continue
		}
		c := queue[0]
		c.done.Wait()
		queue, spare = queue[1:], c.text
		if line += c.lines; c.err != nil {
			return body, fmt.Errorf("line %d: %w", line+1, c.err)
		}
		found := len(c.entries) + len(c.values)
		if listed += found; listed > h.count {
			return body, fmt.Errorf("the file lists more than the %d entries that its header promises", h.count)
		}
		if filler = max(0, filler+len(c.text)-fillerPerLine*found); filler > maxFiller {
			return body, errFiller
		}
		if found > 0 {
			body.entries, body.values, body.imag = append(body.entries, c.entries), append(body.values, c.values), append(body.imag, c.imag)
		}
	}
	if listed < h.count {
		return body, fmt.Errorf("the file is truncated: its header promises %d entries, but it lists %d", h.count, listed)
	}
	return body, nil
}

// chunkReader cuts a stream at line ends.
type chunkReader struct {
	r     io.Reader
	size  int
	rest  []byte // the start of the next line
	ended bool
}

// next returns about size bytes that end in a line end, reusing buf.
func (in *chunkReader) next(buf []byte) ([]byte, error) {
	buf = append(buf[:0], in.rest...)
	for len(buf) <= maxLine {
		start := len(buf)
		buf = slices.Grow(buf, in.size)
		for len(buf) < start+in.size {
			n, err := in.r.Read(buf[len(buf) : start+in.size])
			buf = buf[:len(buf)+n]
			if errors.Is(err, io.EOF) {
				in.ended = true
				return append(buf, '\n'), nil
			}
			if err != nil {
				return nil, err
			}
		}
		// The last byte is left out, lest a CR be parted from its LF.
		if end := bytes.LastIndexAny(buf[start:len(buf)-1], "\r\n"); end >= 0 {
			if end += start + 1; buf[end-1] == '\r' && buf[end] == '\n' {
				end++
			}
			in.rest = append(in.rest[:0], buf[end:]...)
			return buf[:end], nil
		}
	}
	return nil, errLongLine
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// skipBlanks relies on the line end that closes every chunk.
func skipBlanks(s []byte, p int) int {
	for s[p] == ' ' || s[p] == '\t' {
		p++
	}
	return p
}

func (h *mtxHeader) parseChunk(c *mtxChunk) {
	s := c.text
	if lines := min(bytes.Count(s, []byte("\n")), len(s)/2, h.count); h.coordinate {
		c.entries = make([]sparse.Triplet, 0, lines)
	} else {
		c.values = make([]float64, 0, lines)
	}
	for p := 0; p < len(s); p++ {
		p = skipBlanks(s, p)
		if start := p; !isLineEnd(s[p]) && s[p] != '%' {
			if p = h.parseEntry(c, p); p < 0 {
				c.err = h.diagnose(s[start:])
				return
			}
		}
		for !isLineEnd(s[p]) {
			p++
		}
		if s[p] == '\r' && p+1 < len(s) && s[p+1] == '\n' {
			p++
		}
		c.lines++
	}
}

// parseEntry reads the line at position p up to its end or comment, and returns that position, or −1.
func (h *mtxHeader) parseEntry(c *mtxChunk, p int) int {
	s, i, j, v := c.text, 1, 1, 1.0
	if h.coordinate {
		if i, p = scanIndex(s, p); !h.vector {
			j, p = scanIndex(s, p)
		}
		if i < 1 || i > h.rows || j < 1 || j > h.cols {
			return -1
		}
	}
	if !h.pattern {
		var n int
		if v, n = scanNumber(s[p:]); n == 0 || math.Abs(v) > math.MaxFloat64 {
			return -1
		}
		p = skipBlanks(s, p+n)
	}
	if h.complex {
		im, n := scanNumber(s[p:])
		if n == 0 || s[p-1] > ' ' || math.Abs(im) > math.MaxFloat64 {
			return -1
		}
		c.imag, p = append(c.imag, im), skipBlanks(s, p+n)
	}
	switch {
	case !isLineEnd(s[p]) && s[p] != '%':
		return -1
	case h.coordinate:
		c.entries = append(c.entries, sparse.Triplet{Row: int32(i - 1), Col: int32(j - 1), Value: v})
	default:
		c.values = append(c.values, v)
	}
	return p
}

// scanIndex reads the index at s[p:] and the blanks after it. It returns 0 for anything but an index.
func scanIndex(s []byte, p int) (index, next int) {
	if p+8 <= len(s) {
		word := binary.LittleEndian.Uint64(s[p:])
		if n := bits.TrailingZeros64(nonDigits(word)) / 8; n < 8 && s[p+n] <= ' ' {
			return int(eightDigits(word << (64 - 8*n))), skipBlanks(s, p+n)
		}
	}
	// Programs that save all three columns as floats write 1.0000e+00.
	v, n := scanNumber(s[p:])
	if s[p+n] > ' ' || v != math.Trunc(v) || math.Abs(v) > MaxDim {
		return 0, p
	}
	return int(v), skipBlanks(s, p+n)
}

// diagnose says what is wrong with the line that starts s.
func (h *mtxHeader) diagnose(s []byte) error {
	line := s[:bytes.IndexAny(s, "\r\n%")]
	var want []string
	if h.coordinate {
		want = []string{"row", "column"}[:len(h.shape())]
	}
	indices := len(want)
	if h.complex {
		want = append(want, "real-part", "imaginary-part")
	} else if !h.pattern {
		want = append(want, "value")
	}
	fields := bytes.Fields(line[:min(len(line), 1<<12)])
	for k := 0; k < len(want) && len(fields) == len(want); k++ {
		v, n := scanNumber(fields[k])
		if n < len(fields[k]) || math.IsInf(v, 0) {
			return fmt.Errorf("the %s %s is not a finite number", want[k], quote(fields[k]))
		}
		if k < indices && (v != math.Trunc(v) || v < 1 || v > float64(h.shape()[k])) {
			return fmt.Errorf("the %s index %s is out of range: indices are whole numbers from 1 to %d", want[k], quote(fields[k]), h.shape()[k])
		}
	}
	return fmt.Errorf("expected one entry %v, but found %s", want, quote(line))
}
