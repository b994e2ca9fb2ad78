package matfile

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zip"
	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/linop"
)

func TestNames(t *testing.T) {
	path := save(t, "two.npz", npzFile(zip.Store, "A", wideFile, "a:b", intsFile(7)))
	for name, want := range map[string]any{
		path + ":A": wide, path + ":a:b": rows{{7}}, path + ":C": `no variable "C"`,
		filepath.Dir(path): "folder", save(t, "a.csv", "1") + ":A": "the options are",
		save(t, "a.mtx", general+"1 1 0\n") + ":header": "single matrix", save(t, "a.npy", wideFile) + ":header": "single matrix",
	} {
		m, err := Read(name)
		expect(t, m, err, want)
	}
	if _, err := Read(path + "x"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file gives %v", err)
	}
	if runtime.GOOS != "windows" {
		must(t, os.WriteFile(path+":A", []byte("5"), 0o600))
		m, err := Read(path + ":A")
		expect(t, m, err, rows{{5}})
	}
}

func TestLists(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{"m10.csv": "3,3", "m2.mtx": general + "1 2 1\n1 1 2\n", "m01.txt": "1 1", ".hidden": "x"} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	member := func(v float64) string { return floatsFile("1, 2", v, 0) }
	stack := floatsFile("3, 1, 2", 1, 0, 2, 0, 3, 0)
	for _, name := range []string{
		folder,
		save(t, "stack.npy", stack),
		save(t, "stack.npz", npzFile(zip.Store, "q", floatsFile("", 3), "basis", stack)),
		save(t, "named.npz", npzFile(zip.Store, "other", stack, "basis", stack)) + ":basis",
		save(t, "members.npz", npzFile(zip.Deflate, "z", member(1), "a", member(2), "m", member(3))),
	} {
		list, err := ReadList(name)
		must(t, err)
		var firsts []float64
		for _, m := range list {
			firsts = append(firsts, rowsOf(t, m).(rows)[0][0])
		}
		if !slices.Equal(firsts, []float64{1, 2, 3}) || name == folder && list[1].Sparse == nil {
			t.Errorf("%s gives %v", name, firsts)
		}
	}
	for name, want := range map[string]string{
		t.TempDir(): "no files",
		save(t, "a.npz", npzFile(zip.Store, "a", member(1), "b", wideFile)):                                   "a is 1×2 and b is 2×3",
		save(t, "a.npy", floatsFile("2, 1, 1", 1, math.NaN())):                                                "member 1",
		save(t, "a.mat", little.file(little.array("A", matDouble, []int32{2, 1, 2}, little.element(9, 1.0)))): "which axis",
	} {
		if _, err := ReadList(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Whatever Write writes must read back the same, also where it looks like a header or an index.
func TestWriteRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	kinds := []func(i, j int) float64{
		func(int, int) float64 { return math.Ldexp(rng.NormFloat64(), rng.IntN(2000)-1000) },
		func(i, j int) float64 { return float64(i*100 + j) },
		func(i, j int) float64 { return float64(j) + float64(i)/8 },
		func(i, j int) float64 { return float64(i) + float64(j)/8 },
		func(_, j int) float64 { return float64(j*123456789 + 1) },
	}
	folder := t.TempDir()
	for _, shape := range [][2]int{{1, 1}, {4, 1}, {1, 4}, {3, 2}, {3, 4}} {
		for _, kind := range kinds {
			d := mat.NewDense(shape[0], shape[1]+1, nil).Slice(0, shape[0], 0, shape[1]).(*mat.Dense)
			var stored triplets
			d.Apply(func(i, j int, _ float64) float64 {
				stored.add(i, j, kind(i, j))
				return stored.v.re[len(stored.v.re)-1]
			}, d)
			s, err := linop.NewSparse(shape[0], shape[1], stored.i, stored.j, stored.v.re)
			must(t, err)
			want := rowsOf(t, &Matrix{Rows: shape[0], Dense: d})
			for _, m := range []*Matrix{{Dense: d}, {Sparse: s}} {
				for _, name := range []string{"a.npy", "a.npz", "a.mtx", "a.CSV", "a.tsv", "a.txt"} {
					write, err := writerFor(filepath.Join(folder, name))
					must(t, err)
					var text strings.Builder
					must(t, writeBuffered(&text, m, write))
					got, err := parse(text.String(), "")
					expect(t, got, err, want)
				}
			}
		}
	}
}

func TestWriteKeepsKind(t *testing.T) {
	for name, content := range map[string]string{
		"vector.npy":    intsFile(1, 2),
		"sparse.npz":    general + "2 2 1\n2 1 0\n",
		"symmetric.mtx": banner + "coordinate real symmetric\n2 2 2\n2 1 5\n2 2 6\n",
		"array.mtx":     banner + "array real symmetric\n2 2\n1\n2\n3\n",
	} {
		m, err := parse(content, "")
		must(t, err)
		path := filepath.Join(t.TempDir(), name)
		must(t, CheckWritable(path))
		must(t, Write(path, m))
		got, err := Read(path)
		expect(t, got, err, rowsOf(t, m))
		if err == nil && (got.Vector != m.Vector || got.Symmetric != m.Symmetric || (got.Sparse == nil) != (m.Sparse == nil)) {
			t.Errorf("%s: wrote %+v and read %+v", name, m, got)
		}
	}
	if err := CheckWritable(filepath.Join(t.TempDir(), "a.xlsx")); err == nil || !strings.Contains(err.Error(), ".npy") {
		t.Errorf("an unknown extension gives %v", err)
	}
}
