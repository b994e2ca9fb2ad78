package matfile

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/matprobe/matprobe/internal/le"
	"github.com/matprobe/matprobe/internal/parallel"
)

// numberType describes binary numbers by NumPy's letters: f for floating point, c for complex,
// i for signed and u for unsigned integers, b for booleans.
type numberType struct {
	kind      byte
	size      int
	bigEndian bool
}

// blockEntries is how many numbers are converted at a time.
const blockEntries = 1 << 15

// read fills dst from r.
func (t numberType) read(r io.Reader, dst []float64) error {
	if t == (numberType{kind: 'f', size: 8}) {
		_, err := io.ReadFull(r, le.Bytes(dst))
		return err
	}
	buf := make([]byte, min(len(dst), blockEntries)*t.size)
	for block := range slices.Chunk(dst, blockEntries) {
		raw := buf[:len(block)*t.size]
		if _, err := io.ReadFull(r, raw); err != nil {
			return err
		}
		if t.bigEndian {
			swapBytes(raw, t.size)
		}
		if err := t.decode(block, raw); err != nil {
			return err
		}
	}
	return nil
}

func swapBytes(raw []byte, size int) {
	switch size {
	case 8:
		for ; len(raw) >= 8; raw = raw[8:] {
			binary.LittleEndian.PutUint64(raw, binary.BigEndian.Uint64(raw))
		}
	case 4:
		for ; len(raw) >= 4; raw = raw[4:] {
			binary.LittleEndian.PutUint32(raw, binary.BigEndian.Uint32(raw))
		}
	default:
		for number := range slices.Chunk(raw, size) {
			slices.Reverse(number)
		}
	}
}

// decode converts little-endian numbers.
func (t numberType) decode(dst []float64, raw []byte) error {
	little := binary.LittleEndian
	switch (numberType{kind: t.kind, size: t.size}) {
	case numberType{kind: 'f', size: 8}:
		fill(dst, func(k int) float64 { return math.Float64frombits(little.Uint64(raw[8*k:])) })
	case numberType{kind: 'f', size: 4}:
		fill(dst, func(k int) float64 { return float64(math.Float32frombits(little.Uint32(raw[4*k:]))) })
	case numberType{kind: 'f', size: 2}:
		fill(dst, func(k int) float64 { return halfFloat(little.Uint16(raw[2*k:])) })
	case numberType{kind: 'i', size: 8}:
		fill(dst, func(k int) float64 { return float64(int64(little.Uint64(raw[8*k:]))) })
	case numberType{kind: 'i', size: 4}:
		fill(dst, func(k int) float64 { return float64(int32(little.Uint32(raw[4*k:]))) })
	case numberType{kind: 'i', size: 2}:
		fill(dst, func(k int) float64 { return float64(int16(little.Uint16(raw[2*k:]))) })
	case numberType{kind: 'i', size: 1}:
		fill(dst, func(k int) float64 { return float64(int8(raw[k])) })
	case numberType{kind: 'u', size: 8}:
		fill(dst, func(k int) float64 { return float64(little.Uint64(raw[8*k:])) })
	case numberType{kind: 'u', size: 4}:
		fill(dst, func(k int) float64 { return float64(little.Uint32(raw[4*k:])) })
	case numberType{kind: 'u', size: 2}:
		fill(dst, func(k int) float64 { return float64(little.Uint16(raw[2*k:])) })
	case numberType{kind: 'u', size: 1}:
		fill(dst, func(k int) float64 { return float64(raw[k]) })
	case numberType{kind: 'b', size: 1}:
		fill(dst, func(k int) float64 { return float64(min(raw[k], 1)) })
	default:
		return decodeLongDouble(dst, raw, t.size)
	}
	return nil
}

func fill(dst []float64, value func(k int) float64) {
	for k := range dst {
		dst[k] = value(k)
	}
}

// halfFloat converts an IEEE binary16 number.
func halfFloat(h uint16) float64 {
	sign, rest := uint64(h>>15)<<63, uint64(h&0x7fff)
	switch rest >> 10 {
	case 0:
		return math.Float64frombits(sign | math.Float64bits(float64(rest)*0x1p-24))
	case 31:
		return math.Float64frombits(sign | 0x7ff<<52 | rest<<42)
	}
	return math.Float64frombits(sign | (rest<<42 + (1023-15)<<52))
}

// decodeLongDouble converts x86 extended precision: a 64-bit significand whose
// top bit is set, then sign and exponent, then padding of any content. NumPy
// gives the same name to the 128-bit floats of other processors. Read this way
// those break the pattern, or are all zero with an exponent in the padding.
func decodeLongDouble(dst []float64, raw []byte, size int) error {
	const bias, reach = 16383, 1100 // reach spans the exponents of a float64
	inRange := func(top uint16) bool { return bias-reach <= top&0x7fff && top&0x7fff <= bias+reach }
	var likeX86, likeQuad bool
	for k := range dst {
		number := raw[k*size:][:size]
		significand, top := binary.LittleEndian.Uint64(number), binary.LittleEndian.Uint16(number[8:])
		switch {
		case significand == 0 && top&0x7fff == 0:
			likeQuad = likeQuad || inRange(binary.LittleEndian.Uint16(number[size-2:]))
		case significand>>63 == 1 && inRange(top):
			likeX86 = true
		default:
			return errLongDouble
		}
		dst[k] = math.Copysign(math.Ldexp(float64(significand), int(top&0x7fff)-bias-63), float64(int16(top)))
	}
	if likeQuad && !likeX86 {
		return errLongDouble
	}
	return nil
}

var errLongDouble = errors.New("the long doubles are not x86's, or not finite as float64; save the array with .astype(float)")

// readArray reads a dense array and returns it row-major. The caller has
// checked that r can hold that much.
func (t numberType) readArray(r io.Reader, shape []int, columnMajor bool) ([]float64, error) {
	data, err := allocate(shape)
	if err != nil {
		return nil, err
	}
	count := len(data)
	if !columnMajor || len(shape) < 2 || count == 0 || slices.Contains(shape, count) {
		return data, t.read(r, data)
	}
	// Transposing a few columns at a time needs no second copy of the array.
	rows, cols := shape[0], count/shape[0]
	width := min(cols, max(min(128, cols/8), blockEntries/rows, 1))
	panel, target := make([]float64, width*rows), make([]int, width)
	for first := 0; first < cols; first += width {
		target = target[:min(width, cols-first)]
		if err := t.read(r, panel[:len(target)*rows]); err != nil {
			return nil, err
		}
		for k := range target {
			target[k] = rowMajorIndex(first+k, shape[1:])
		}
		parallel.Range(rows, blockEntries/2/width, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				row := data[i*cols:][:cols]
				for k, j := range target {
					row[j] = panel[k*rows+i]
				}
			}
		})
	}
	return data, nil
}

// readPlanes is readArray for real or complex numbers.
func (t numberType) readPlanes(r io.Reader, shape []int, columnMajor bool) (planes, error) {
	if t.kind != 'c' {
		data, err := t.readArray(r, shape, columnMajor)
		return planes{re: data}, err
	}
	count, err := countEntries(shape)
	if err != nil {
		return planes{}, err
	}
	if !columnMajor {
		shape = []int{count}
	}
	// The two parts of a number are one more axis, which varies fastest.
	data, err := numberType{'f', t.size / 2, t.bigEndian}.readArray(r, append([]int{2}, shape...), true)
	if err != nil {
		return planes{}, err
	}
	if count == 0 {
		data = []float64{}
	}
	return planes{data[:count:count], data[count:]}, nil
}

// rowMajorIndex converts the position of an entry in column-major order.
func rowMajorIndex(position int, shape []int) (index int) {
	for _, n := range shape {
		index = index*n + position%n
		position /= n
	}
	return index
}

// toIndices converts whole numbers, and reports whether all were.
func toIndices(values []float64) ([]int, bool) {
	indices := make([]int, len(values))
	for k, v := range values {
		if v != math.Trunc(v) || math.Abs(v) > 1<<53 {
			return nil, false
		}
		indices[k] = int(v)
	}
	return indices, true
}
