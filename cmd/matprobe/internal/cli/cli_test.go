package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/cmd/matprobe/internal/cli"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/matfile"
)

// run runs a command line, which must end with the given status.
func run(t *testing.T, status int, line string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	if got := cli.Main(context.Background(), strings.Fields(line), nil, &out, &errs); got != status {
		t.Fatalf("%s: status %d, want %d\n%s%s", line, got, status, &out, &errs)
	}
	return out.String(), errs.String()
}

func runJSON[T any](t *testing.T, status int, line string) (result T) {
	t.Helper()
	out, _ := run(t, status, line+" --json")
	if err := json.Unmarshal([]byte(out), &result); err != nil {
		t.Fatalf("%s: %v in %q", line, err, out)
	}
	return result
}

func write(t *testing.T, path string, m dense.Mat) {
	t.Helper()
	if err := matfile.Write(path, matfile.OfPlanes(m)); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) dense.Mat {
	t.Helper()
	m, err := matfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	return testkit.Entries(t, m.Operator())
}

func gaussian(rows, cols int) dense.Mat { return random.New(uint64(rows), "cli").Gaussian(rows, cols) }

func requireNear(t *testing.T, what string, got, want dense.Mat) {
	t.Helper()
	if d := testkit.Distance(got, want) / want.Norm(); !(d < 1e-10) {
		t.Errorf("%s is off by %g", what, d)
	}
}

func requirePicture(t *testing.T, path string) {
	t.Helper()
	picture, err := os.ReadFile(path)
	if _, bad := png.Decode(bytes.NewReader(picture)); err != nil || bad != nil {
		t.Error(err, bad)
	}
}

// The solver of a periodic problem is a member only if the grid's ends meet.
func TestAGridAndASparseInverse(t *testing.T) {
	t.Chdir(t.TempDir())
	const rows, cols = 9, 14
	stiffness := testkit.Fill(rows*cols, rows*cols, func(i, j int) float64 {
		down, across := (i/cols-j/cols+rows)%rows, (i%cols-j%cols+cols)%cols
		return map[int]float64{0: 4.1, 1: -1}[min(down, rows-down)+min(across, cols-across)]
	})
	write(t, "k.npy", stiffness)
	run(t, 3, "learn inverse:near:5 k.npy --inverse --grid 9x14 --tol 1e-8")
	run(t, 0, "learn inverse:near:5 k.npy --inverse --grid 9x14,periodic --tol 1e-8 -o m.npz --plot m.png")
	requirePicture(t, "m.png")
	run(t, 0, "export m.npz --inverse -o s.mtx")
	requireNear(t, "the sparse inverse", read(t, "s.mtx"), stiffness)
	if plan := runJSON[matprobe.Forecast](t, 0, "plan inverse:near:5 --grid 9x14"); plan.Parameters != 5*rows*cols {
		t.Errorf("%+v", plan)
	}
}

func TestLearnThenUse(t *testing.T) {
	t.Chdir(t.TempDir())
	a, x := dense.MulT(gaussian(200, 3), gaussian(150, 3)), gaussian(150, 5000)
	write(t, "a.npy", a)
	write(t, "x.npy", x)
	write(t, "y.csv", gaussian(200, 2))

	learned := runJSON[matprobe.Report](t, 0, "learn lowrank:3 a.npy -o m.npz")
	if shown := runJSON[matprobe.Report](t, 0, "show m.npz --plot m.png"); shown.Queries != learned.Queries || learned.Queries.Total > 30 {
		t.Errorf("learned with %+v, shown with %+v", learned.Queries, shown.Queries)
	}
	requirePicture(t, "m.png")
	run(t, 0, "export m.npz -o b.csv")
	requireNear(t, "the export", read(t, "b.csv"), a)
	run(t, 0, "apply m.npz x.npy -o out.npy")
	requireNear(t, "the product", read(t, "out.npy"), dense.Mul(a, x))
	run(t, 0, "apply m.npz y.csv --transpose -o out.npy")
	requireNear(t, "the transposed product", read(t, "out.npy"), dense.TMul(a, gaussian(200, 2)))

	found := runJSON[struct {
		Linear, Transpose bool
		Error             struct{ High float64 }
	}](t, 0, "check a.npy --model m.npz")
	if !found.Linear || !found.Transpose || found.Error.High > 1e-10 {
		t.Errorf("check found %+v", found)
	}
}

func TestSolveWithShifts(t *testing.T) {
	t.Chdir(t.TempDir())
	b := gaussian(90, 2)
	write(t, "b.npy", b)
	run(t, 0, "learn banded:3 gallery:schur,n=90 --symmetric -o m.npz")
	run(t, 0, "export m.npz -o m.mtx")
	type solved struct {
		Shift, LogDet, Sign float64
		Definite            bool
	}
	run(t, 0, "solve m.npz b.npy --shift 0.5 --shift -2 --no-check -o x.npy")
	all := runJSON[struct{ Shifts []solved }](t, 3, "solve m.npz b.npy --shift 0.5 --shift -2 -o x.npy").Shifts
	x := read(t, "x.npy")
	for i, s := range all {
		shifted := read(t, "m.mtx")
		shifted.AddScaled(s.Shift, dense.Eye(90))
		requireNear(t, "the solution", dense.Mul(shifted, x.ColRange(2*i, 2*i+2)), b)
		if logDet, sign := mat.LogDet(shifted.Dense()); math.Abs(s.LogDet-logDet) > 1e-9 || s.Sign != sign || s.Definite != (i == 0) {
			t.Errorf("got %+v, want the log-determinant %v and the sign %v", s, logDet, sign)
		}
	}
	if one := runJSON[solved](t, 0, "solve m.npz b.npy --shift 0.5 --no-check -o x.npy"); len(all) != 2 || one != all[0] {
		t.Errorf("one shift gave %+v, and two %+v", one, all)
	}
}

func TestReportHasItsKeys(t *testing.T) {
	report := runJSON[map[string]any](t, 0, "learn diagonal gallery:schur,n=500 --seed 3")
	for _, key := range strings.Fields(`family method rows cols seed parameters stop accuracy queries.a queries.at queries.check
		queries.total error.estimate error.low error.high error.relative ratio.estimate ratio.basis seconds.operator seconds.learner`) {
		outer, inner, nested := strings.Cut(key, ".")
		value := report[outer]
		if object, ok := value.(map[string]any); ok && nested {
			value = object[inner]
		}
		if value == nil {
			t.Errorf("%s is missing from %v", key, report)
		}
	}
}

func TestAMissedTargetStillWritesTheModel(t *testing.T) {
	t.Chdir(t.TempDir())
	r := runJSON[matprobe.Report](t, 3, "learn lowrank:10 gallery:cauchy --tol 1e-9 --queries 16 -o m.npz")
	if res, err := matprobe.Load("m.npz"); err != nil || r.Met || res.Report.Met || r.Queries.Total > 16 {
		t.Errorf("report %+v, error %v", r, err)
	}
}

func TestFailuresGiveOneLineAndKeepTheModel(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.npy", gaussian(60, 60))
	write(t, "row.npy", gaussian(2, 60))
	run(t, 0, "learn lowrank:2 a.npy -o m.npz")
	before, _ := os.ReadFile("m.npz")
	for _, test := range []struct {
		status     int
		line, want string
	}{
		{2, "lern", "unknown command"},
		{2, "learn", "needs FAMILY"},
		{2, "learn lowrnk:2 a.npy -o m.npz", `unknown family "lowrnk"`},
		{2, "learn lowrank a.npy -o m.npz", "needs a size"},
		{2, "learn lowrank:2 -o m.npz", "give one operator"},
		{2, "learn lowrank:2 --exec python solver.py -o m.npz", "put the whole command in quotes"},
		{2, "learn lowrank:2 solver.py -o m.npz", "is a program, not a matrix"},
		{1, "show a.npy", "not an .npz archive"},
		{2, "learn lowrank:2 a.npy --epz 1 -o m.npz", "unknown flag"},
		{2, "learn lowrank:2 a.npy --eps 0 -o m.npz", "must be positive"},
		{2, "learn lowrank:2 a.npy --tol -1 -o m.npz", "must be a positive"},
		{2, "learn lowrank:2 a.npy --method magic -o m.npz", `no method "magic"`},
		{2, "learn lowrank:2 a.npy --func sin -o m.npz", `not "sin"`},
		{2, "learn lowrank:2 gallery:nothing -o m.npz", "nothing"},
		{2, "learn lowrank:2 a.npy -o a.npy", "is an input"},
		{2, "apply m.npz a.npy", `"output" not set`},
		{2, "apply m.npz a.npy -o m.npz", "is an input"},
		{2, "plan diagonal --size many", "--size must be"},
		{2, "learn hss:2 a.npy --grid 8x8 -o m.npz", "64 points, but the operator has 60 rows"},
		{2, "learn hss:2 a.npy --grid 6x5 -o m.npz", "for 2 unknowns at each point"},
		{2, "learn hss:2 a.npy --grid 6x -o m.npz", "as in 64x64"},
		{2, "learn hss:2 a.npy --grid 6x10,round -o m.npz", "64x64,periodic"},
		{2, "learn hss:2 a.npy --grid 6x10 --points a.npy -o m.npz", "[grid points]"},
		{2, "learn lowrank:2 a.npy --grid 6x10 -o m.npz", "no use of points"},
		{2, "plan hss:2 --grid 99999x99999x99999", "at most"},
		{2, "fit hss:2 --inputs a.npy --outputs a.npy --grid 7x9", "63 points"},
		{2, "export m.npz --inverse -o y.npy", "use solve"},
		{1, "learn lowrank:2 missing.mtx -o m.npz", "missing.mtx"},
		{1, "learn pattern:missing.mtx a.npy -o m.npz", "missing.mtx"},
		{1, "learn lowrank:2 a.npy --symmetric -o m.npz", "not symmetric"},
		{1, "learn lowrank:2 a.npy --memory 1kB -o m.npz", "memory"},
		{1, "learn lowrank:2 a.npy -o nowhere/m.npz", "nowhere"},
		{1, "show a.npy", "a.npy"},
		{1, "apply m.npz row.npy -o y.npy", "60 rows were expected, with one vector in each column; transpose it"},
		{1, "solve m.npz a.npy -o y.npy", "singular"},
		{1, "check a.npy --symmetric", "not symmetric"},
	} {
		stdout, stderr := run(t, test.status, test.line)
		if stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, test.want) {
			t.Errorf("%s: printed %q and %q, want one line with %q", test.line, stdout, stderr, test.want)
		}
	}
	after, _ := os.ReadFile("m.npz")
	if files, _ := filepath.Glob("*"); !bytes.Equal(before, after) || len(files) != 3 {
		t.Errorf("the failures changed the model, or left files: %v", files)
	}
}

func TestDemo(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads a 4096×4096 matrix")
	}
	t.Chdir(t.TempDir())
	r := runJSON[struct {
		matprobe.Report
		True     float64 `json:"true_error"`
		Relative float64 `json:"true_relative"`
	}](t, 0, "demo --plot m.png")
	requirePicture(t, "m.png")
	if !(r.Relative <= 1e-3) || r.True < r.Error.Low || r.True > r.Error.High || r.Queries.Total > 100 {
		t.Errorf("%+v", r)
	}
}

func TestHelpGivesExamples(t *testing.T) {
	for _, command := range strings.Fields("demo learn plan check apply solve export show serve") {
		if out, _ := run(t, 0, command+" --help"); !strings.Contains(out, "Examples:") {
			t.Errorf("the help of %s has no examples", strconv.Quote(command))
		}
	}
}
