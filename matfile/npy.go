package matfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const npyMagic = "\x93NUMPY"

// npyHeader describes the array in a .npy file.
type npyHeader struct {
	numberType        // of kind U or S for text
	descr      string // the type as NumPy spells it; empty for a record type
	fortran    bool
	shape      []int
	length     int64 // of the header in bytes
}

var (
	npyDescr = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:u?['"]([<>|=]?([A-Za-z])(\d{0,9})[^'"]*)['"]|\[)`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
)

// npyParser reads headers. The members of an archive mostly share one, so it
// remembers the last.
type npyParser struct {
	text   string
	header npyHeader
}

func (p *npyParser) readHeader(r io.Reader) (npyHeader, error) {
	var start [12]byte
	if _, err := io.ReadFull(r, start[:10]); err != nil {
		return npyHeader{}, err
	}
	prefix := 10
	switch version := start[6]; {
	case string(start[:6]) != npyMagic:
		return npyHeader{}, errors.New("this is not a NumPy array")
	case version == 2 || version == 3:
		prefix = 12
	case version != 1:
		return npyHeader{}, fmt.Errorf(".npy version %d is unknown; versions 1 to 3 are supported", version)
	}
	if _, err := io.ReadFull(r, start[10:prefix]); err != nil {
		return npyHeader{}, err
	}
	length := binary.LittleEndian.Uint32(start[8:])
	if length > 1<<20 {
		return npyHeader{}, fmt.Errorf("the .npy header is damaged: it claims a length of %d bytes", length)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return npyHeader{}, err
	}
	if p.text == "" || string(text) != p.text {
		header, ok := parseNPYHeader(string(text))
		if !ok {
			return npyHeader{}, fmt.Errorf("the .npy header is damaged: %s", quote(text))
		}
		p.text, p.header = string(text), header
	}
	p.header.length = int64(prefix + len(text))
	return p.header, nil
}

func parseNPYHeader(text string) (h npyHeader, ok bool) {
	descr, order, shape := npyDescr.FindStringSubmatch(text), npyOrder.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return h, false
	}
	h.descr, h.fortran = descr[1], order[1] == "True"
	if h.descr != "" {
		h.kind, h.bigEndian = descr[2][0], h.descr[0] == '>'
		h.size, _ = strconv.Atoi(descr[3]) // objects have no size
	}
	// Python 2 wrote long integers with an L.
	for field := range strings.FieldsSeq(strings.NewReplacer(",", " ", "L", "").Replace(shape[1])) {
		n, err := strconv.Atoi(field)
		if err != nil {
			return h, false
		}
		h.shape = append(h.shape, n)
	}
	return h, len(h.shape) <= maxAxes
}

func (h npyHeader) isText() bool { return h.kind == 'U' || h.kind == 'S' }

// npySizes lists the sizes in bytes of each kind of number.
var npySizes = map[byte][]int{'f': {2, 4, 8, 12, 16}, 'c': {8, 16, 24, 32}, 'i': {1, 2, 4, 8}, 'u': {1, 2, 4, 8}, 'b': {1}}

// refusal says why the array is not one of numbers, or is nil.
func (h npyHeader) refusal() error {
	switch {
	case slices.Contains(npySizes[h.kind], h.size):
		return nil
	case h.kind == 'O':
		return errors.New("this is an object array, which needs pickle; save numbers with numpy.save, or a sparse matrix with scipy.sparse.save_npz")
	case h.descr == "":
		return errors.New("this is a structured array; convert it with numpy.lib.recfunctions.structured_to_unstructured")
	}
	return fmt.Errorf("the array has type %s, which is not a number; convert it with .astype(float)", quote(h.descr))
}

// dataSize returns the bytes that follow the header of an array of numbers.
func (h npyHeader) dataSize() (int64, error) {
	count, err := countEntries(h.shape)
	return int64(count) * int64(h.size), err
}

// checkSize compares the header's promise with the size of the whole file.
func (h npyHeader) checkSize(size int64) error {
	want, err := h.dataSize()
	switch have := size - h.length; {
	case err != nil:
		return err
	case have < want:
		return fmt.Errorf("the file is truncated: its header promises a %s array of %d bytes, but only %d follow", formatShape(h.shape), want, have)
	case have > want:
		return fmt.Errorf("more data follows the %s array that the header describes; save several arrays with numpy.savez", formatShape(h.shape))
	}
	return nil
}

// variable describes the array, whose entries come from values.
func (h npyHeader) variable(name string, values func() (planes, error)) variable {
	v := variable{name: name, shape: h.shape, text: h.isText(), refusal: h.refusal()}
	if v.refusal == nil {
		v.values = values
	}
	return v
}

func listNPY(src source) ([]variable, error) {
	h, err := new(npyParser).readHeader(src)
	if err != nil {
		return nil, err
	}
	return []variable{h.variable("", func() (planes, error) {
		data, size := src, src.size
		if src.at == nil {
			// Memory is claimed only as the stream delivers.
			want, err := h.dataSize()
			if err != nil {
				return planes{}, err
			}
			if err := (&allowance{src.size}).check(want); err != nil {
				return planes{}, err
			}
			if data, err = streamSource(src.name, io.LimitReader(src, want+1), want+1).seekable(); err != nil {
				return planes{}, err
			}
			size = h.length + data.size
		}
		if err := h.checkSize(size); err != nil {
			return planes{}, err
		}
		return h.readPlanes(data, h.shape, h.fortran)
	})}, nil
}

// npyHeaderBytes starts a version 1 file, padded so that the data is aligned.
func npyHeaderBytes(descr string, shape []int) []byte {
	var dims strings.Builder
	for _, n := range shape {
		fmt.Fprintf(&dims, "%d,", n)
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, dims.String())
	text += strings.Repeat(" ", 63-(10+len(text))%64) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(text)))
	return append(header, text...)
}
