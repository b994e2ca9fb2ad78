package matfile

import (
	"bytes"
	"compress/gzip"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zip"
)

// expectCheapRefusal checks the message, and that at most the given MiB were allocated.
func expectCheapRefusal(t *testing.T, c fileCase, mebibytes uint64) {
	t.Run(c.name, func(t *testing.T) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := parse(c.content, "")
		runtime.ReadMemStats(&after)
		if err == nil {
			t.Fatalf("a %d×%d matrix was read", m.Rows, m.Cols)
		}
		expect(t, m, err, c.want)
		if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > mebibytes {
			t.Errorf("the refusal took %d MiB", used)
		}
	})
}

// claimingZip holds a member that claims to expand to size bytes.
func claimingZip(header string, padding int, size uint64) string {
	honest := npzFile(zip.Deflate, "A", header+strings.Repeat("\x00", 1<<17))
	archive, _ := zip.NewReader(strings.NewReader(honest), int64(len(honest)))
	start, _ := archive.File[0].DataOffset()
	data := honest[start:][:archive.File[0].CompressedSize64] + strings.Repeat("\x00", padding)

	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	member, _ := w.CreateRaw(&zip.FileHeader{Name: "A.npy", Method: zip.Deflate, CompressedSize64: uint64(len(data)), UncompressedSize64: size})
	_, _ = member.Write([]byte(data))
	w.Close()
	return buf.String()
}

func TestHeadersThatPromiseTooMuch(t *testing.T) {
	huge := floatsFile("20000, 20000")
	hugeSize := uint64(len(huge)) + 8*20000*20000
	matHuge := little.array("A", matDouble, []int32{20000, 20000}, pack(little, []uint32{9, 8 * 20000 * 20000}))
	for _, c := range []fileCase{
		{"npy", huge, "truncated"},
		{"npy in gzip", gzipped(floatsFile("10000, 10000")), "truncated"},
		{"npy shape overflows", floatsFile("268435456, 268435456"), "limit"},
		{"npz", npzFile(zip.Deflate, "A", huge), "truncated"},
		{"npz directory", claimingZip(huge, 0, hugeSize), "promises more"},
		{"npz expansion", claimingZip(huge, 4<<20, hugeSize), "expands past the limit"},
		{"mtx entries", general + "9 9 2000000000\n1 1 1\n", "truncated"},
		{"mtx entries in gzip", gzipped(general + "9 9 400000000\n1 1 1\n"), "truncated"},
		{"mtx array", banner + "array real general\n40000 40000\n1\n", "truncated"},
		{"mtx size", general + "3000000000 3000000000 1\n1 1 1\n", "limit"},
		{"mat", little.file(matHuge), "truncated"},
		{"mat compressed", little.file(little.compress(matHuge)), "truncated"},
	} {
		expectCheapRefusal(t, c, 2)
	}
}

func TestEndlessStreams(t *testing.T) {
	if testing.Short() {
		t.Skip("expands a gibibyte")
	}
	// The members of a gzip file are read as one stream.
	endless := func(start, piece string) string {
		var buf bytes.Buffer
		z := gzip.NewWriter(&buf)
		_, _ = z.Write(bytes.Repeat([]byte(piece), 1<<20/len(piece)))
		z.Close()
		return gzipped(start) + strings.Repeat(buf.String(), 1024)
	}
	for _, c := range []fileCase{
		{"comments in a header", endless(general, "% comment\n"), "blanks and comments"},
		{"blank lines in a body", endless(general+"1 1 1\n", "       \n"), "blanks and comments"},
		{"blank lines in a table", endless("1\n", "       \n"), "blanks and comments"},
		{"rows", endless("", strings.Repeat(" ", 62)+"0\n"), "expands past the limit"},
		{"one line", endless("", "0"), "expands past the limit"},
	} {
		expectCheapRefusal(t, c, 150)
	}
}

func TestHugeSparseMatrixStaysSmall(t *testing.T) {
	m, err := parse(general+"200000000 200000000 1\n7 9 1.5\n", "")
	must(t, err)
	if _, err := m.ToDense(); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("ToDense gives %v", err)
	}
}

// checkRead accepts any refusal in one plain line, and any well-formed matrix.
func checkRead(t *testing.T, content string) {
	_, _ = readArchive(inMemory(content))
	list, _ := readList(inMemory(content), "")
	m, err := parse(content, "")
	if err == nil {
		list = append(list, m)
	} else if strings.ContainsAny(err.Error(), "\n\x1b") {
		t.Errorf("the message %q is not one plain line", err)
	}
	for _, m := range list {
		if rows, cols := m.Operator().Dims(); rows != m.Rows || cols != m.Cols || rows*cols == 0 {
			t.Fatalf("a %d×%d matrix claims to be %d×%d", rows, cols, m.Rows, m.Cols)
		}
		if m.Rows*m.Cols >= 1<<16 {
			continue
		}
		if d, err := m.ToPlanes(); err != nil || !d.Finite() {
			t.Fatal("an entry is not finite")
		}
	}
}

func TestEveryCutAndChangedByte(t *testing.T) {
	step := 1
	if testing.Short() {
		step = 199
	}
	for _, c := range slices.Concat(numpyCases, matlabCases, mtxCases) {
		if _, refused := c.want.(string); refused {
			continue
		}
		for k := 0; k < len(c.content); k += step {
			checkRead(t, c.content[:k])
			for _, changed := range []byte{c.content[k] + 1, 0xff} {
				checkRead(t, c.content[:k]+string([]byte{changed})+c.content[k+1:])
			}
		}
	}
}

func fuzzReader(f *testing.F, cases []fileCase) {
	for _, c := range cases {
		f.Add(c.content)
	}
	f.Fuzz(checkRead)
}

func FuzzTable(f *testing.F)        { fuzzReader(f, tableCases) }
func FuzzMatrixMarket(f *testing.F) { fuzzReader(f, mtxCases) }
func FuzzNumPy(f *testing.F)        { fuzzReader(f, numpyCases) }
func FuzzMATLAB(f *testing.F)       { fuzzReader(f, matlabCases) }
