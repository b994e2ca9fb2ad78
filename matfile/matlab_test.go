package matfile

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// matWriter builds MAT-files.
type matWriter struct{ binary.ByteOrder }

var little, bigEnd = matWriter{binary.LittleEndian}, matWriter{binary.BigEndian}

func (w matWriter) file(variables ...string) string {
	return fmt.Sprintf("%-124s", "MATLAB 5.0 MAT-file") + pack(w, []uint16{0x0100, 'M'<<8 | 'I'}) + strings.Join(variables, "")
}

func (w matWriter) element(kind int, data any) string {
	raw := pack(w, data)
	tag := pack(w, []uint32{uint32(kind), uint32(len(raw))})
	if 0 < len(raw) && len(raw) <= 4 {
		tag = pack(w, uint32(len(raw)<<16|kind))
	}
	return tag + raw + strings.Repeat("\x00", -len(tag+raw)&7)
}

func (w matWriter) array(name string, flags uint32, shape []int32, content ...string) string {
	header := w.element(6, []uint32{flags, 0}) + w.element(5, shape) + w.element(1, []byte(name))
	return w.element(matArrayElement, []byte(header+strings.Join(content, "")))
}

func (w matWriter) wide(name string) string {
	return w.array(name, matDouble, []int32{2, 3}, w.element(9, []float64{1.5, 4, -2, 5.25, 3, 6}))
}

func (w matWriter) holed(name string, flags uint32, values string) string {
	return w.array(name, matSparse|flags, []int32{2, 3}, w.element(5, []int32{0, 0, 1, 0}), w.element(5, []int32{0, 1, 1, 3}), values)
}

func (w matWriter) structure(name string, fields []string, values ...string) string {
	var names []byte
	for _, field := range fields {
		names = append(names, (field + strings.Repeat("\x00", 8))[:8]...)
	}
	return w.array(name, matStruct, []int32{1, 1}, w.element(5, int32(8)), w.element(1, names), strings.Join(values, ""))
}

func (w matWriter) compress(variable string) string {
	var buf bytes.Buffer
	z := zlib.NewWriter(&buf)
	_, _ = z.Write([]byte(variable))
	z.Close()
	return pack(w, []uint32{matCompressedElement, uint32(buf.Len())}) + buf.String()
}

var (
	matText    = little.array("title", matChar, []int32{1, 2}, little.element(4, []uint16{'h', 'i'}))
	matProblem = little.file(little.compress(little.structure("Problem", []string{"title", "aux", "none", "A", "Zeros"},
		matText, little.structure("", []string{"xy"}, little.wide("")), little.element(matArrayElement, []byte{}),
		little.holed("", 0, little.element(9, []float64{1, 2, 3})), little.wide(""))))
)

// octaveSparse is a 1×2 sparse logical matrix under the class uint8, as Octave 7 writes it.
func octaveSparse(rowOf, starts []int32) string {
	ones := slices.Repeat([]float64{1}, len(rowOf))
	return little.file(little.array("S", matLogicalFlag|9, []int32{1, 2}, little.element(5, rowOf), little.element(5, starts), little.element(9, ones)))
}

var matlabCases = []fileCase{
	{"level 5", little.file(little.wide("A")), wide},
	{"level 7, big-endian", bigEnd.file(bigEnd.compress(bigEnd.wide("matrix"))), wide},
	{"doubles stored as bytes", little.file(little.array("A", matDouble, []int32{1, 2}, little.element(2, []byte{200, 7}))), rows{{200, 7}}},
	{"sparse", bigEnd.file(bigEnd.holed("S", 0, bigEnd.element(3, []int16{1, 2, 3, 9}))), holed},
	{"logical sparse", little.file(little.holed("S", matLogicalFlag, little.element(9, []byte{1, 1, 1}))), rows{{1, 0, 1}, {0, 0, 1}}},
	{"logical", little.file(little.array("A", matLogicalFlag|9, []int32{1, 5}, little.element(2, []byte{1, 0, 0, 1, 1}))), rows{{1, 0, 0, 1, 1}}},
	{"beside text", little.file(matText, little.wide("A"), little.wide("")), wide},
	{"SuiteSparse", matProblem, holed},

	{"two matrices", little.file(little.wide("K"), little.wide("M")), "K (2×3), M (2×3)"},
	{"text alone", little.file(matText), "text, not a matrix"},
	{"cell", little.file(little.array("c", matCell, []int32{1, 1}, little.wide(""))), "cell"},
	{"too few entries", little.file(little.array("A", matDouble, []int32{9, 9}, little.element(9, 1.0))), "damaged"},
	{"Octave's sparse logical", octaveSparse([]int32{0}, []int32{0, 1, 1}), "wrongly by Octave"},
	{"the same, with as many entries as a dense one", octaveSparse([]int32{0, 0}, []int32{0, 1, 2}), "save it as double"},
	{"cut", little.file(little.wide("A"))[:200], "truncated"},
	{"changed checksum", matProblem[:len(matProblem)-1] + "?", "checksum"},
	{"level 4", pack(little, []int32{0, 1, 1, 0, 2}) + "A\x00" + pack(little, 1.0), "MATLAB 4"},
	{"7.3", fmt.Sprintf("%-124s\x00\x02IM", "MATLAB 7.3 MAT-file"), "'-v7'"},
}

func TestMATLAB(t *testing.T) { runCases(t, matlabCases) }

func TestStructFields(t *testing.T) {
	for name, want := range map[string]any{
		"Problem": holed, "Problem.A": holed, "A": holed, "Problem.aux.xy": wide, "aux.xy": wide,
		"none": "empty", "B": "Problem.title (not numeric), Problem.aux.xy (2×3)",
	} {
		m, err := parse(matProblem, name)
		expect(t, m, err, want)
	}
}
