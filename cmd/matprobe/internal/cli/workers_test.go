//go:build unix

package cli_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/cmd/matprobe/internal/cli"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
)

// habitVariable makes the test binary a worker, and names what is odd about it.
const habitVariable = "MATPROBE_TEST_HABIT"

const workerSize = 120

func TestMain(m *testing.M) {
	if habit := os.Getenv(habitVariable); habit != "" {
		work(habit)
		return
	}
	m.Run()
}

// workerMatrix is a square matrix of rank 3.
func workerMatrix() dense.Mat {
	g := gaussian(workerSize, 6)
	return dense.MulT(g.ColRange(0, 3), g.ColRange(3, 6))
}

// work speaks the protocol without the help of package remote.
func work(habit string) {
	if habit == "banner" {
		fmt.Println("solver 1.0 {starting}")
	}
	fmt.Printf(`{"matprobe": 1, "rows": %d, "cols": %[1]d, "transpose": %t, "symmetric": %t}`+"\n", workerSize, habit != "no-transpose", habit == "symmetric")
	a := workerMatrix()
	for {
		var head [8]byte
		if _, err := io.ReadFull(os.Stdin, head[:]); err != nil {
			return
		}
		x, transpose := dense.New(int(binary.LittleEndian.Uint32(head[4:])), workerSize), string(head[:4]) == "MULT"
		if _, err := io.ReadFull(os.Stdin, le.Bytes(x.Data)); err != nil {
			return
		}
		if habit == "interleaved" {
			x = dense.Wrap(workerSize, x.Rows, x.Data).T()
		}
		y := dense.New(x.Rows, workerSize)
		dense.Gemm(false, !transpose, 1, x, a, 0, y)
		answer := spoil(habit, y.Data, transpose)
		if _, err := os.Stdout.Write(append(append([]byte("OKAY"), head[4:]...), le.Bytes(answer)...)); err != nil {
			return
		}
	}
}

func spoil(habit string, y []float64, transpose bool) []float64 {
	noise := rand.New(rand.NewPCG(1, math.Float64bits(y[0])))
	for i, v := range y {
		switch {
		case habit == "factor" && transpose:
			y[i] *= 2
		case habit == "affine":
			y[i] += 10
		case habit == "inexact":
			y[i] *= 1 + 1e-6*noise.NormFloat64()
		case habit == "shuffled":
			y[i] *= 1 + batches.NormFloat64()/5
		case habit == "single":
			y[i] = float64(float32(v))
		}
	}
	switch habit {
	case "nan":
		y[7] = math.NaN()
	case "long":
		return append(y, 1.0/3)
	case "print":
		fmt.Println("iteration 1")
	case "crash":
		fmt.Fprintln(os.Stderr, "zero pivot")
		os.Exit(9)
	case "hang":
		time.Sleep(time.Hour)
	}
	return y
}

// batches makes the answers of a shuffled worker differ between calls.
var batches = rand.New(rand.NewPCG(2, 3))

// learnFromWorker runs learn with --json, and returns the last line of stderr too.
func learnFromWorker(t *testing.T, status int, habit, arguments string) (report matprobe.Report, message string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := fmt.Sprintf("%s=%s GORACE=atexit_sleep_ms=0 exec '%s'", habitVariable, habit, self)
	var out, errs bytes.Buffer
	args := append([]string{"learn", "--json", "--exec", command}, strings.Fields(arguments)...)
	if got := cli.Main(context.Background(), args, nil, &out, &errs); got != status {
		t.Fatalf("%s worker, %s: status %d, want %d\n%s%s", habit, arguments, got, status, &out, &errs)
	}
	if err := json.Unmarshal(out.Bytes(), &report); (err != nil) != (status == 1) {
		t.Fatalf("%s worker, %s: status %d with the report %q", habit, arguments, status, &out)
	}
	lines := strings.Split(strings.TrimSpace(errs.String()), "\n")
	return report, lines[len(lines)-1]
}

func TestAFaultyWorkerIsNamedAndDoesNotBlockItsCorrection(t *testing.T) {
	for habit, want := range map[string]string{
		"nan": "NaN", "factor": "transpose does not match", "symmetric": "not symmetric", "affine": "affine",
		"shuffled": "change between calls", "long": "wrong length", "print": "stdout", "crash": "zero pivot", "hang": "timeout",
		"interleaved": "interleaves",
	} {
		t.Run(habit, func(t *testing.T) {
			t.Chdir(t.TempDir())
			arguments := "lowrank:3 -o m.npz"
			if habit == "hang" {
				arguments += " --timeout 20ms"
			}
			if _, message := learnFromWorker(t, 1, habit, arguments); !strings.Contains(message, want) {
				t.Errorf("the message %q lacks %q", message, want)
			}
			if _, err := os.Stat("m.npz"); err == nil {
				t.Error("a model was written")
			}
			learnFromWorker(t, 0, "sound", "lowrank:3 -o m.npz")
			run(t, 0, "export m.npz -o b.npy")
			requireNear(t, "the corrected model", read(t, "b.npy"), workerMatrix())
			if left, _ := filepath.Glob("*"); len(left) != 2 {
				t.Errorf("the runs left %v", left)
			}
		})
	}
}

func TestAFaultIsNamedBehindAnInverse(t *testing.T) {
	t.Chdir(t.TempDir())
	for habit, want := range map[string]string{"affine": "affine", "shuffled": "change between calls"} {
		if _, message := learnFromWorker(t, 1, habit, "lowrank:3 --inverse -o m.npz"); !strings.Contains(message, want) {
			t.Errorf("the message %q lacks %q", message, want)
		}
		if left, _ := filepath.Glob("*"); len(left) > 0 {
			t.Errorf("the %s worker left %v", habit, left)
		}
	}
	if _, message := learnFromWorker(t, 1, "sound", "lowrank:3 --inverse"); !strings.Contains(message, "singular") {
		t.Errorf("a singular operator gave %q", message)
	}
}

func TestImperfectWorkersSimplyWork(t *testing.T) {
	for _, habit := range []string{"banner", "single", "inexact"} {
		if r, _ := learnFromWorker(t, 0, habit, "lowrank:3"); r.Error.Relative > 1e-4 || r.Queries.Total > 30 {
			t.Errorf("%s worker: %+v", habit, r)
		}
	}
	if r, _ := learnFromWorker(t, 0, "no-transpose", "toeplitz"); r.Queries.AT > 0 {
		t.Errorf("no transpose: %+v", r)
	}
}

func TestAToleranceBelowTheNoiseEndsEarlyWithTheModel(t *testing.T) {
	t.Chdir(t.TempDir())
	r, _ := learnFromWorker(t, 3, "inexact", "lowrank --tol 1e-10 -o m.npz")
	if _, err := matprobe.Load("m.npz"); err != nil || r.Error.Relative > 1e-4 || r.Queries.Total > 40 {
		t.Errorf("report %+v, error %v", r, err)
	}
}

func TestLowRankFillsItsWorkersAndResumesWithTheSameBlock(t *testing.T) {
	t.Chdir(t.TempDir())
	first, _ := learnFromWorker(t, 0, "sound", "lowrank:3 --check 0 --journal j --workers 3")
	if 2*first.Queries.Total < 5*first.Rounds || len(first.Residuals) != 3 {
		t.Errorf("three workers: %+v", first)
	}
	before, err := os.ReadFile("j")
	if err != nil {
		t.Fatal(err)
	}
	for _, workers := range []string{"1", "5"} {
		again, _ := learnFromWorker(t, 0, "sound", "lowrank:3 --check 0 --journal j --workers "+workers)
		if after, _ := os.ReadFile("j"); again.Queries != first.Queries || !bytes.Equal(after, before) {
			t.Errorf("%s workers paid for new products: %+v", workers, again)
		}
	}
}
