package matfile

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/linop"
)

const (
	banner  = "%%MatrixMarket matrix "
	general = banner + "coordinate real general\n"
)

var mtxCases = []fileCase{
	{"coordinate", general + "2 3 3\n1 1 1.5\n2 3 -2e0\n1 2 4", rows{{1.5, 4, 0}, {0, 0, -2}}},
	{"free format", " %MatrixMarket  MATRIX Coordinate Real General\r\n\r\n% c\r\n 1\t2  2\r\n\r\n\t1 1  1.D0 % c\r\n% c\r\n1.0 2e0 +.5\r\n", rows{{1, 0.5}}},
	{"CR", strings.ReplaceAll(general+"1 2 2\n1 1 3\n1 2 4\n", "\n", "\r"), rows{{3, 4}}},
	{"UTF-16", utf16(general + "1 1 1\n1 1 3\n"), rows{{3}}},
	{"duplicates", general + "1 2 3\n1 2 1\n1 1 5\n1 2 2\n", rows{{5, 3}}},
	{"no entries", general + "1 2 0\n", rows{{0, 0}}},
	{"pattern", banner + "coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n", rows{{0, 1}, {1, 1}}},
	{"skew", banner + "coordinate integer skew-symmetric\n2 2 1\n2 1 3\n", rows{{0, -3}, {3, 0}}},
	{"mixed triangles", banner + "coordinate real symmetric\n3 3 2\n1 2 4\n3 1 5\n", rows{{0, 4, 5}, {4, 0, 0}, {5, 0, 0}}},
	{"array", banner + "array real general\n2 3\n1.5\n4\n-2\n5.25\n3\n6\n", wide},
	{"symmetric array", banner + "array real symmetric\n2 2\n1\n2\n3\n", rows{{1, 2}, {2, 3}}},
	{"skew array", banner + "array real skew-symmetric\n3 3\n1\n2\n3\n", rows{{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}},
	{"vector", "%%MatrixMarket vector coordinate real general\n3 1\n2 7\n", rows{{0}, {7}, {0}}},

	{"unknown symmetry", banner + "array real upper\n1 1\n1\n", `"upper"`},
	{"both triangles", banner + "coordinate real symmetric\n2 2 2\n1 2 4\n2 1 4\n", "both (2, 1) and (1, 2)"},
	{"symmetric oblong", banner + "array real symmetric\n2 3\n", "2×3"},
	{"index from zero", general + "2 2 1\n0 1 5\n", `line 3: the row index "0" is out of range`},
	{"index too large", general + "2 2 2\n1 1 5\n\n1 3 5\n", `line 5: the column index "3"`},
	{"fractional index", general + "2 2 1\n1 1.5\n", "line 3"},
	{"value missing", general + "2 2 1\n1 1\n", "line 3"},
	{"value too many", general + "2 2 1\n1 1 2 3\n", "line 3"},
	{"decimal comma", general + "2 2 1\n1 1 2,5\n", `"2,5"`},
	{"NaN", general + "2 2 1\n1 1 nan\n", `line 3: the value "nan" is not a finite number`},
	{"overflow", general + "2 2 1\n1 1 1e999\n", "line 3"},
	{"sum overflows", general + "2 2 2\n2 1 1e308\n2 1 1e308\n", "row 2, column 1"},
	{"too few", general + "2 2 2\n1 1 5\n", "truncated"},
	{"too many", general + "2 2 1\n1 1 5\n2 2 5\n", "more than the 1 entries"},
	{"no size", general, "truncated"},
	{"negative size", general + "-2 2 1\n", "expected the size"},
	{"empty", general + "0 0 0\n", "empty"},
}

func TestMatrixMarket(t *testing.T) { runCases(t, mtxCases) }

func TestMatrixMarketKeepsZerosAndSymmetry(t *testing.T) {
	m, err := parse(banner+"coordinate real symmetric\n2 2 1\n2 1 0\n", "")
	must(t, err)
	if m.Sparse.NNZ() != 2 || !m.Symmetric || !linop.TraitsOf(m.Operator()).Symmetric {
		t.Errorf("%d entries, symmetric: %v", m.Sparse.NNZ(), m.Symmetric)
	}
}

func TestMatrixMarketNeedsItsBanner(t *testing.T) {
	m, err := Read(save(t, "a.mtx", "2 2 1\n1 1 5\n"))
	expect(t, m, err, "banner")
}

// The file spans many chunks, in no order, with duplicates and a long row.
func TestLargeCoordinateFile(t *testing.T) {
	const n, listed = 3000, 40000
	rng := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	var all triplets
	fmt.Fprintf(&text, "%s%d %d %d\n", general, n, n, listed)
	for k := range listed {
		i, j, v := rng.IntN(n)*min(k%10, 1), rng.IntN(n), rng.NormFloat64()
		all.add(i, j, v)
		fmt.Fprintf(&text, "%d %d %v\r\n", i+1, j+1, v)
	}
	want, err := linop.NewSparse(n, n, all.i, all.j, all.v.re)
	must(t, err)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, threads := range []int{1, 3} {
		runtime.GOMAXPROCS(threads)
		m, err := parse(text.String(), "")
		must(t, err)
		if !slices.Equal(slices.Collect(m.Sparse.Entries()), slices.Collect(want.Entries())) {
			t.Errorf("%d threads give another matrix", threads)
		}
	}
	m, err := parse(text.String()+"x\r\n", "")
	expect(t, m, err, fmt.Sprint("line ", listed+3))
}

func TestLargeArrayFile(t *testing.T) {
	const n = 300
	for symmetry, mirror := range map[string]float64{"general": 0, "symmetric": 1, "skew-symmetric": -1} {
		var text strings.Builder
		fmt.Fprintf(&text, "%sarray real %s\n%d %d\n", banner, symmetry, n, n)
		want := make([]float64, n*n)
		for j := range n {
			for i := range n {
				if mirror == 0 || i > j || i == j && mirror == 1 {
					v := float64(1000*i+j) + 0.5
					if want[i*n+j] = v; mirror != 0 {
						want[j*n+i] = mirror * v
					}
					fmt.Fprintln(&text, v)
				}
			}
		}
		m, err := parse(text.String(), "")
		must(t, err)
		if !reflect.DeepEqual(m.Dense.RawMatrix().Data, want) {
			t.Errorf("the %s matrix differs", symmetry)
		}
	}
}
