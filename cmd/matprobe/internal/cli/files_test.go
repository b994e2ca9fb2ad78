package cli_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/matfile"
)

func writeBytes(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestVectorsAsPeopleSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	b := dense.Wrap(4, 1, []float64{0, 0.5, -1.5, 2.5})
	write(t, "eye.npy", dense.Eye(4))
	run(t, 0, "learn diagonal eye.npy -o m.npz")

	var system bytes.Buffer
	if err := matfile.WriteArchive(&system, map[string]matfile.Array{
		"A": {Shape: []int{4, 4}, Floats: dense.Eye(4).Clone().Data},
		"b": {Shape: []int{1, 4}, Floats: b.Data},
	}); err != nil {
		t.Fatal(err)
	}
	writeBytes(t, "system.npz", system.Bytes())
	writeBytes(t, "plain.csv", []byte("0\n0.5\n-1.5\n2.5\n"))
	writeBytes(t, "series.csv", []byte("0\n0.0\n0.5\n-1.5\n2.5\n"))
	writeBytes(t, "row.csv", []byte("0,0.5,-1.5,2.5\n"))
	for _, command := range []string{"apply", "solve"} {
		for _, file := range []string{"system.npz:b", "plain.csv", "series.csv", "row.csv"} {
			run(t, 0, command+" m.npz "+file+" -o x.npy")
			requireNear(t, command+" of "+file, read(t, "x.npy"), b)
		}
		if _, message := run(t, 1, command+" m.npz system.npz -o x.npy"); !strings.Contains(message, "FILE:b") {
			t.Errorf("%s of a file with A and b: %s", command, message)
		}
	}
	run(t, 0, "learn diagonal system.npz")
}

func TestAListOfEntriesIsNoOperatorButMayBePoints(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.npy", gaussian(4, 4))
	writeBytes(t, "list.txt", []byte("1 1 4.5\n1 2 -1\n2 1 -1\n2 2 4.5\n"))
	for _, line := range []string{"learn lowrank:1 list.txt", "learn pattern:list.txt a.npy"} {
		if _, message := run(t, 1, line); !strings.Contains(message, "list of entries") {
			t.Errorf("%s: %s", line, message)
		}
	}
	run(t, 0, "learn hss:1 a.npy --points list.txt")
}

func TestEveryReaderTakesOptionsAndSaysWhatItSkipped(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.npy", gaussian(4, 4))
	write(t, "eye.npy", dense.Eye(4))
	run(t, 0, "learn diagonal eye.npy -o m.npz")
	writeBytes(t, "t.csv", []byte("4,5,6,7\n1,5,2,2\n3,1,4,1\n2,7,1,8\n9,2,6,5\n"))
	for _, line := range []string{
		"learn diagonal FILE", "check FILE", "learn pattern:FILE+lowrank:1 a.npy", "plan pattern:FILE --size 4",
		"learn linear:FILE a.npy", "learn hss:1 a.npy --points FILE", "covariance diagonal FILE",
		"fit diagonal --inputs a.npy --outputs FILE", "apply m.npz FILE -o x.npy", "solve m.npz FILE -o x.npy",
	} {
		if _, said := run(t, 0, strings.Replace(line, "FILE", "t.csv:header", 1)); !strings.Contains(said, `read as 4×4, skipping line 1 ("4,5,6,7")`) {
			t.Errorf("%s said %q", line, said)
		}
	}
}
