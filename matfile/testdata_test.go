package matfile

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// sciPyRecord matches what a SOURCES.tsv says SciPy reads from one variable.
var sciPyRecord = regexp.MustCompile(`^(?:(\S+): )?(\S+) (dense|sparse) (\S+) nnz=(\d+) fro=(\S+)(?: first_row=\[(.*)\])?$`)

func TestFilesFromOtherPrograms(t *testing.T) {
	root := os.Getenv("MATPROBE_TESTDATA")
	if root == "" {
		t.Skip("MATPROBE_TESTDATA is not set")
	}
	tables, _ := filepath.Glob(filepath.Join(root, "*", "SOURCES.tsv"))
	if len(tables) == 0 {
		t.Fatalf("no folder in %s has a SOURCES.tsv", root)
	}
	for _, table := range tables {
		content, err := os.ReadFile(table)
		must(t, err)
		for _, line := range strings.Split(strings.TrimSpace(string(content)), "\n")[1:] {
			fields := strings.Split(line, "\t")
			t.Run(fields[0], func(t *testing.T) {
				for record := range strings.SplitSeq(fields[len(fields)-1], "; ") {
					checkRecord(t, filepath.Join(filepath.Dir(table), fields[0]), record)
				}
			})
		}
	}
}

func checkRecord(t *testing.T, name, record string) {
	match := sciPyRecord.FindStringSubmatch(record)
	if variable, _, named := strings.Cut(record, ": "); named && !strings.HasPrefix(record, "ERROR") {
		name += ":" + variable
	}
	m, err := Read(name)
	switch {
	case strings.Contains(record, "v7.3"):
		expect(t, m, err, "MATLAB 7.3")
	case strings.Contains(name, "_4.2c_"):
		expect(t, m, err, "MATLAB 4")
	case strings.HasSuffix(record, ": object"):
		expect(t, m, err, "cell")
	case strings.Contains(record, "Vector Matrix Market"): // which SciPy does not read
		if err != nil || !m.Vector {
			t.Errorf("got %+v, %v", m, err)
		}
	case match == nil:
		t.Fatalf("the record %q is not understood", record)
	case match[6] == "nan":
		expect(t, m, err, "finite")
	case match[2] == "0x0":
		expect(t, m, err, "empty")
	case strings.Count(match[2], "x") > 1:
		expect(t, m, err, "two dimensions")
	default:
		must(t, err)
		compareWithRecord(t, m, match[2:])
	}
}

func compareWithRecord(t *testing.T, m *Matrix, record []string) {
	shape, storage, nonzeros, norm, firstRow := strings.Replace(record[0], "scalar", "1x1", 1), record[1], record[3], record[4], record[5]
	d, err := m.ToPlanes()
	must(t, err)
	found := 0
	for _, v := range d.Complex128s() {
		found += count(v != 0)
	}
	wantNorm, _ := strconv.ParseFloat(norm, 64)
	if fmt.Sprintf("%dx%d", m.Rows, m.Cols) != shape || (m.Sparse != nil) != (storage == "sparse") || m.IsComplex() != strings.Contains(record[2], "c") ||
		strconv.Itoa(found) != nonzeros || math.Abs(d.Norm()-wantNorm) > 1e-12*wantNorm {
		t.Errorf("got %dx%d with %d nonzeros and norm %v, want %v", m.Rows, m.Cols, found, d.Norm(), record)
	}
	for j, text := range strings.Fields(strings.NewReplacer(",", "", "True", "1", "False", "0").Replace(firstRow)) {
		if want, err := strconv.ParseComplex(strings.ReplaceAll(text, "j", "i"), 128); err != nil || d.AtC(0, j) != want {
			t.Errorf("entry (0, %d) is %v, want %s", j, d.AtC(0, j), text)
		}
	}
}
