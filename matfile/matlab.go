package matfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"
)

// A level 5 or 7 MAT-file is a header and a row of elements. Each element is a
// type, a length and that many bytes, and an array's bytes are elements again.
const (
	matHeaderSize = 128

	matArrayElement      = 14
	matCompressedElement = 15

	matCell, matStruct, matChar, matSparse = 1, 2, 4, 5 // classes of arrays
	matDouble, matLastDense, matOpaque     = 6, 15, 17

	matLogicalFlag, matComplexFlag = 0x200, 0x800
)

// matNumbers gives the element types that hold numbers.
var matNumbers = map[uint32]numberType{
	1: {kind: 'i', size: 1}, 2: {kind: 'u', size: 1}, 3: {kind: 'i', size: 2}, 4: {kind: 'u', size: 2},
	5: {kind: 'i', size: 4}, 6: {kind: 'u', size: 4}, 7: {kind: 'f', size: 4}, 9: {kind: 'f', size: 8},
	12: {kind: 'i', size: 8}, 13: {kind: 'u', size: 8},
}

var errMATLayout = errors.New("the MAT-file is damaged: its elements do not fit together")

// matOrder returns the byte order that the header of a MAT-file declares, or nil for another file.
func matOrder(head []byte) binary.ByteOrder {
	if len(head) < matHeaderSize {
		return nil
	}
	switch string(head[124:128]) {
	case "\x00\x01IM", "\x00\x02IM":
		return binary.LittleEndian
	case "\x01\x00MI", "\x02\x00MI":
		return binary.BigEndian
	}
	return nil
}

// isMAT4 recognises level 4, which has no signature, by its first five integers:
// a type code, the rows, the columns, a flag and the length of a name.
func isMAT4(head []byte) bool {
	return len(head) > 20 && slices.ContainsFunc([]binary.ByteOrder{binary.LittleEndian, binary.BigEndian}, func(order binary.ByteOrder) bool {
		return order.Uint32(head) <= 1052 && order.Uint32(head[12:]) <= 1 && order.Uint32(head[16:])-2 < 64 && head[20] >= 'A'
	})
}

// matElement is a variable at the top level of a file.
type matElement struct {
	data       *io.SectionReader // with its tag, unless compressed
	compressed bool
	order      binary.ByteOrder
	allowed    *allowance
}

func listMAT(src source, order binary.ByteOrder) (vars []variable, err error) {
	if src, err = src.seekable(); err != nil {
		return nil, err
	}
	allowed := newAllowance(src.size)
	for offset := int64(matHeaderSize); offset < src.size; {
		var tag [8]byte
		if _, err := src.at.ReadAt(tag[:], offset); err != nil {
			return nil, err
		}
		kind, length := order.Uint32(tag[:]), int64(order.Uint32(tag[4:]))
		if offset+8+length > src.size {
			return nil, errTruncated
		}
		e := matElement{io.NewSectionReader(src.at, offset, 8+length), false, order, allowed}
		if kind == matCompressedElement {
			e.data, e.compressed = io.NewSectionReader(src.at, offset+8, length), true
		}
		s, err := e.open()
		if err == nil {
			vars, err = e.list(s, "", 0, vars)
		}
		if err != nil {
			return nil, err
		}
		offset += 8 + length
	}
	return vars, nil
}

func (e matElement) open() (*matStream, error) {
	var r io.Reader = io.NewSectionReader(e.data, 0, e.data.Size())
	end := e.data.Size()
	if e.compressed {
		z, err := zlib.NewReader(r)
		if err != nil {
			return nil, err
		}
		r, end = &meteredReader{Reader: z, allowance: e.allowed}, end*deflateRatio
	}
	return &matStream{r: bufio.NewReaderSize(r, 512), order: e.order, end: end}, nil
}

// list appends the array that comes next in s or, for a struct, its fields.
// Only at the top level does an array carry its own name.
func (e matElement) list(s *matStream, name string, depth int, vars []variable) ([]variable, error) {
	a, err := s.readArrayHeader()
	if err != nil {
		return nil, err
	}
	if depth == 0 {
		name = a.name
	}
	if name == "" {
		return vars, nil // MATLAB's own storage for objects
	}
	v := variable{name: name, shape: a.shape}
	switch class := a.flags & 0xff; {
	case class == matStruct && len(v.extents()) == 0 && depth < maxNesting:
		return e.listFields(s, a, name, depth, vars)
	case class == matChar:
		v.text, v.refusal = true, errors.New("this is text, not a matrix")
	case class == matCell || class == matStruct:
		v.text, v.refusal = true, errors.New("this is a cell or struct array; save the matrix as a variable of its own")
	case class < matSparse || class > matLastDense:
		v.text, v.refusal = true, errors.New("this is an object; convert it with double or table2array, and save that")
	default:
		v.read = func() (*Matrix, error) { return e.read(a) }
	}
	if err := e.allowed.spend(int64(len(name)) + variableCost); err != nil {
		return nil, err
	}
	return append(vars, v), nil
}

func (e matElement) listFields(s *matStream, a matArray, name string, depth int, vars []variable) ([]variable, error) {
	if err := e.allowed.check(a.end - s.pos); err != nil {
		return nil, err
	}
	width, err := s.readSmallInts()
	if err != nil {
		return nil, err
	}
	names, err := s.readBytes()
	if err != nil {
		return nil, err
	}
	if len(width) != 1 || width[0] < 0 || width[0] == 0 && len(names) > 0 {
		return nil, errMATLayout
	}
	for field := range slices.Chunk(names, max(width[0], 1)) {
		field, _, _ = bytes.Cut(field, []byte{0})
		if vars, err = e.list(s, name+"."+string(field), depth+1, vars); err != nil {
			return nil, err
		}
		if err := s.skipTo(s.end); err != nil {
			return nil, err
		}
		s.end = a.end
	}
	return vars, nil
}

// read reads the entries of an array that list has described.
func (e matElement) read(a matArray) (m *Matrix, err error) {
	if _, _, err := matrixDims(a.shape); err != nil {
		return nil, err
	}
	s, err := e.open()
	if err != nil {
		return nil, err
	}
	if err := s.skipTo(a.dataStart); err != nil {
		return nil, err
	}
	s.end = a.end
	if a.flags&0xff == matSparse {
		m, err = e.readSparse(s, a)
	} else {
		m, err = e.readDense(s, a)
	}
	if err == nil && e.compressed {
		_, err = io.Copy(io.Discard, s) // the checksum comes last
	}
	return m, err
}

func (e matElement) readDense(s *matStream, a matArray) (_ *Matrix, err error) {
	var data planes
	if data.re, err = e.readPlane(s, a); err == nil && a.flags&matComplexFlag != 0 {
		data.im, err = e.readPlane(s, a)
	}
	if err != nil {
		return nil, err
	}
	return denseMatrix(a.shape, data)
}

// readPlane reads the real parts of a dense array, or the imaginary ones that follow them.
func (e matElement) readPlane(s *matStream, a matArray) ([]float64, error) {
	want, err := countEntries(a.shape)
	if err != nil {
		return nil, err
	}
	t, count, err := s.readNumbersTag()
	if err != nil {
		return nil, err
	}
	// Octave 7 gives a sparse logical matrix a dense class, so its row indices come first.
	if a.flags&matLogicalFlag != 0 && (s.next+7)&^7 < s.end {
		return nil, errors.New("this sparse logical matrix was written wrongly by Octave, which marks it as dense; save it as double(A)")
	}
	if count != want {
		return nil, fmt.Errorf("the MAT-file is damaged: a %s matrix holds %d entries", formatShape(a.shape), count)
	}
	if err := e.allowed.check(8 * int64(count)); err != nil {
		return nil, err
	}
	return t.readArray(s, a.shape, true)
}

// readSparse reads compressed columns: row indices, column starts, values, and their imaginary parts if any.
func (e matElement) readSparse(s *matStream, a matArray) (*Matrix, error) {
	parts := make([][]float64, 3+count(a.flags&matComplexFlag != 0))
	for k := range parts {
		t, count, err := s.readNumbersTag()
		if err != nil {
			return nil, err
		}
		// MATLAB may tag the bytes of a logical matrix as doubles.
		if k == 2 && a.flags&matLogicalFlag != 0 && len(parts[1]) > 0 && float64(count) < slices.Max(parts[1]) {
			t, count = numberType{kind: 'b', size: 1}, int(s.next-s.pos)
		}
		if err := e.allowed.check(8 * int64(count)); err != nil {
			return nil, err
		}
		if parts[k], err = t.readArray(s, []int{count}, false); err != nil {
			return nil, err
		}
	}
	rowOf, rowsOK := toIndices(parts[0])
	starts, startsOK := toIndices(parts[1])
	if !rowsOK || !startsOK || len(a.shape) != 2 {
		return nil, errSparseLayout
	}
	values, stored := planes{re: parts[2]}, min(len(rowOf), len(parts[2]))
	if len(parts) > 3 {
		if values.im, stored = parts[3], min(stored, len(parts[3])); stored == 0 {
			values.im = []float64{}
		}
	}
	colOf, err := expandPointers(starts, a.shape[1], stored)
	if err != nil {
		return nil, err
	}
	return sparseMatrix(a.shape, triplets{rowOf[:len(colOf)], colOf, values.slice(0, len(colOf))})
}
