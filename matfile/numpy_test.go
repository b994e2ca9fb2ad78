package matfile

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zip"
)

var (
	wideFile = floatsFile("2, 3", 1.5, -2, 3, 4, 5.25, 6)
	holed    = rows{{1, 0, 2}, {0, 0, 3}}
)

func sparseFile(format, data string, members ...string) string {
	return npzFile(zip.Deflate, append(members, "format", npyFile("|S3", "False", "", []byte(format)), "shape", intsFile(2, 3), "data", data)...)
}

var numpyCases = []fileCase{
	{"float64", wideFile, wide},
	{"Fortran order, big-endian", npyFile(">f8", "True", "2L, 3L", []float64{1.5, 4, -2, 5.25, 3, 6}), wide},
	{"float32", npyFile(">f4", "False", "1, 2", []float32{1.5, -2}), rows{{1.5, -2}}},
	{"float16", npyFile("<f2", "False", "1, 3", []uint16{0x3e00, 0xc000, 1}), rows{{1.5, -2, 0x1p-24}}},
	{"long double", npyFile("<f16", "False", "1, 2", []uint64{3 << 62, 0xbfff, 0, 0x3fff << 48}), rows{{-1.5, 0}}},
	{"int8", npyFile("|i1", "False", "1, 1", []int8{-3}), rows{{-3}}},
	{"int16", npyFile(">i2", "False", "1, 1", []int16{-300}), rows{{-300}}},
	{"int64", npyFile("<i8", "False", "1, 1", []int64{-1 << 40}), rows{{-1 << 40}}},
	{"uint32", npyFile("<u4", "False", "1, 1", []uint32{1 << 31}), rows{{1 << 31}}},
	{"uint64", npyFile("<u8", "False", "1, 1", []uint64{1 << 63}), rows{{1 << 63}}},
	{"bool", npyFile("|b1", "False", "2,", []bool{true, false}), rows{{1}, {0}}},
	{"scalar", floatsFile("", 7), rows{{7}}},
	{"version 3", npyMagic + "\x03\x00" + wideFile[8:10] + "\x00\x00" + wideFile[10:], wide},

	{"quadruple precision", npyFile("<f16", "False", "1, 1", []uint64{0, 0x3fff << 48}), "long doubles"},
	{"objects", npyFile("|O", "False", "", []byte("pickle")), "object array"},
	{"records", strings.Replace(wideFile, "'<f8'", "[( )]", 1), "structured"},
	{"dates", npyFile("<M8[s]", "False", "1,", []int64{1}), "not a number"},
	{"three axes", floatsFile("1, 1, 2", 1, 2), "1×1×2"},
	{"empty", floatsFile("0, 3"), "empty"},
	{"NaN", floatsFile("2, 2", 1, 2, math.NaN(), 4), "row 2, column 1"},
	{"cut header", wideFile[:30], "truncated"},
	{"cut data", wideFile[:len(wideFile)-1], "truncated"},
	{"two arrays", wideFile + wideFile, "more data follows"},

	{"archive", npzFile(zip.Store, "A", wideFile), wide},
	{"matrix and companions", npzFile(zip.Deflate, "n", floatsFile("", 2), "A", wideFile, "b", intsFile(1, 2), "note", npyFile("|S1", "False", "", []byte("x"))), wide},
	{"matrix and another vector", npzFile(zip.Store, "A", wideFile, "t", intsFile(1, 2, 3, 4)), "A (2×3), t (4); pick one as FILE:A"},
	{"real and complex", npzFile(zip.Store, "A", wideFile, "Z", npyFile("<c8", "False", "2, 2", make([]float64, 4))), "several"},
	{"one name twice", npzFile(zip.Store, "A", wideFile, "A", wideFile), "two arrays called A"},
	{"no arrays", npzFile(zip.Store), "no arrays"},
	{"cut archive", npzFile(zip.Store, "A", wideFile)[:100], "truncated"},
	{"changed bit", strings.Replace(npzFile(zip.Store, "A", wideFile), "\xf8\x3f", "\xf9\x3f", 1), "checksum"},

	{"csr", sparseFile("csr", floatsFile("3,", 2, 1, 3), "indptr", intsFile(0, 2, 3), "indices", intsFile(2, 0, 2)), holed},
	{"csc", sparseFile("csc", intsFile(1, 2, 3), "indptr", intsFile(0, 1, 1, 3), "indices", intsFile(0, 0, 1)), holed},
	{"coo", sparseFile("coo", intsFile(1, 2, 1, 2), "row", intsFile(0, 0, 1, 1), "col", intsFile(0, 2, 2, 2)), holed},
	{"coo with coords", sparseFile("coo", intsFile(1, 2, 3), "coords", npyFile("<i4", "False", "2, 3", []int32{0, 0, 1, 0, 2, 2})), holed},
	{"bsr", sparseFile("bsr", floatsFile("2, 2, 1", 1, 0, 2, 3), "indptr", intsFile(0, 2), "indices", intsFile(0, 2)), holed},
	{"dia", sparseFile("dia", floatsFile("3, 3", 1, 0, 9, 9, 0, 3, 9, 9, 2), "offsets", intsFile(0, 1, 2)), holed},
	{"csr in order", sparseFile("csr", floatsFile("3,", 1, 2, 3), "indptr", intsFile(0, 2, 3), "indices", intsFile(0, 2, 2)), holed},
	{"bad pointers", sparseFile("csr", intsFile(1), "indptr", intsFile(0, 5, 1), "indices", intsFile(0)), "damaged"},
	{"bad index", sparseFile("coo", intsFile(1), "row", intsFile(2), "col", intsFile(0)), "outside"},
	{"no indices", sparseFile("csr", intsFile(1), "indptr", intsFile(0, 1, 1)), `"indices"`},
}

func TestNumPy(t *testing.T) { runCases(t, numpyCases) }

func TestFortranOrderAcrossPanels(t *testing.T) {
	const q, height, width = 130, 17, 23
	data := make([]float64, q*height*width)
	for p := range data {
		data[p] = float64(p)
	}
	list, err := readList(inMemory(npyFile("<f8", "True", fmt.Sprint(q, ",", height, ",", width), data)), "")
	must(t, err)
	for p, want := range data {
		if got := list[p%q].Dense.At(p/q%height, p/q/height); got != want {
			t.Fatalf("entry %d is %v", p, got)
		}
	}
}

func TestArchiveRoundTrip(t *testing.T) {
	arrays := map[string]Array{
		"floats":    {Shape: []int{1, 2}, Floats: []float64{math.Inf(1), 0.1}},
		"ints":      {Shape: []int{2}, Ints: []int{-1, 1<<62 + 1}},
		"no floats": {Shape: []int{3, 0}, Floats: []float64{}},
		"no ints":   {Shape: []int{0}, Ints: []int{}},
		"scalar":    {Floats: []float64{2}},
		"text":      {Text: `{"ε": "𝔸"}`},
		"void":      {},
	}
	var buf bytes.Buffer
	must(t, WriteArchive(&buf, arrays))
	path := save(t, "a.npz", buf.String())
	got, err := ReadArchive(path)
	must(t, err)
	if !reflect.DeepEqual(got, arrays) {
		t.Errorf("got %v", got)
	}
	if names, err := ArchiveNames(path); err != nil || len(names) != len(arrays) || !slices.IsSorted(names) {
		t.Errorf("names %v, error %v", names, err)
	}
	if err := WriteArchive(&buf, map[string]Array{"a": {Shape: []int{2}, Floats: []float64{1}}}); err == nil {
		t.Error("an array shorter than its shape was written")
	}
}
