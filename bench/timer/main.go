//go:build linux

// Command timer measures, for the benchmarks, what has to be measured from Go.
// It prints its results as JSON.
//
//	timer run COMMAND...        the time, peak memory and output of a command
//	timer product OP M K N      a product with an M×N result and K inner terms
//	timer read FILE             reading a matrix file
//	timer bandwidth MEGABYTES   copying memory on every core
//	timer draws                 drawing Gaussian numbers on every core
//	timer lifecycle JOB         all that can be done with a model; JOB is JSON
//	timer pairs JOB PREFIX      write the pairs that JOB fits
//	timer worker OPERATOR DELAY be a worker that sleeps for each product
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/parallel"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/matfile"
	"github.com/matprobe/matprobe/remote"
)

func main() {
	result, err := dispatch(context.Background(), os.Args[1:])
	if err == nil && result != nil {
		err = json.NewEncoder(os.Stdout).Encode(result)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "timer:", err)
		os.Exit(1)
	}
}

func dispatch(ctx context.Context, args []string) (any, error) {
	switch {
	case len(args) > 1 && args[0] == "run":
		return run(args[1:])
	case len(args) == 5 && args[0] == "product":
		return product(args[1], args[2:])
	case len(args) == 2 && args[0] == "read":
		return fastest(func() error { _, err := matfile.Read(args[1]); return err })
	case len(args) == 2 && args[0] == "bandwidth":
		return bandwidth(args[1])
	case len(args) == 1 && args[0] == "draws":
		return draws()
	case len(args) == 2 && args[0] == "lifecycle":
		return lifecycle(ctx, args[1])
	case len(args) == 3 && args[0] == "pairs":
		return true, writePairs(ctx, args[1], args[2])
	case len(args) == 3 && args[0] == "worker":
		return nil, worker(ctx, args[1], args[2])
	}
	return nil, fmt.Errorf("unknown command line %q: see go doc ./bench/timer", args)
}

// fastest returns the least time of a call, in seconds. A quick call is repeated.
func fastest(call func() error) (float64, error) {
	const patience, mostCalls = 50 * time.Millisecond, 20
	runtime.GC() // so that the call does not pay for the garbage of what came before
	best, first := math.Inf(1), time.Now()
	for calls := 0; calls < mostCalls && time.Since(first) < patience; calls++ {
		start := time.Now()
		if err := call(); err != nil {
			return 0, err
		}
		best = min(best, time.Since(start).Seconds())
	}
	return best, nil
}

// run starts a command from this small process, because Linux counts the memory
// of the parent in the peak of a child.
func run(line []string) (any, error) {
	cmd := exec.Command(line[0], line[1:]...)
	start := time.Now()
	output, err := cmd.Output()
	seconds := time.Since(start).Seconds()
	const targetMissed = 3 // which the report says too
	if exit, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return nil, err
	} else if ran && exit.ExitCode() != targetMissed {
		return nil, fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	peak := 1024 * cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	return map[string]any{"seconds": seconds, "peak": peak, "output": string(output)}, nil
}

// product times a·b if op is "mul", and aᵀ·b if it is "tmul".
func product(op string, sizes []string) (seconds float64, err error) {
	var m, k, n int
	for i, size := range []*int{&m, &k, &n} {
		if *size, err = strconv.Atoi(sizes[i]); err != nil {
			return 0, err
		}
	}
	stream, transpose := random.New(0, "product"), op == "tmul"
	a, b, c := stream.Gaussian(m, k), stream.Gaussian(k, n), dense.New(m, n)
	if transpose {
		a = dense.Wrap(k, m, a.Data)
	}
	multiply := func() error { dense.Gemm(transpose, false, 1, a, b, 0, c); return nil }
	_ = multiply() // maps the pages of c
	return fastest(multiply)
}

// bandwidth returns the bytes read and written per second while every core
// copies within its own share of so many megabytes.
func bandwidth(megabytes string) (float64, error) {
	size, err := strconv.Atoi(megabytes)
	if err != nil {
		return 0, err
	}
	cores, passes := runtime.GOMAXPROCS(0), 1+256/size
	shares := random.New(0, "bandwidth").Gaussian(cores, size<<17/cores)
	seconds, err := fastest(func() error {
		parallel.For(cores, func(i int) {
			share := shares.Row(i)
			for range passes {
				copy(share[:len(share)/2], share[len(share)/2:])
			}
		})
		return nil
	})
	return float64(passes*size<<20) / seconds, err
}

// draws returns the Gaussian numbers drawn per second.
func draws() (float64, error) {
	stream, block := random.New(0, "draws"), dense.New(1<<16, 16)
	seconds, err := fastest(func() error { stream.FillGaussian(block); return nil })
	return float64(len(block.Data)) / seconds, err
}

func worker(ctx context.Context, spelling, delay string) error {
	a, err := gallery.Parse(spelling)
	if err != nil {
		return err
	}
	each, err := time.ParseDuration(delay)
	if err != nil {
		return err
	}
	slowly := func(transpose bool) func(context.Context, *mat.Dense, *mat.Dense) error {
		return func(ctx context.Context, dst, x *mat.Dense) error {
			time.Sleep(each * time.Duration(x.RawMatrix().Cols))
			return linop.Apply(ctx, dst, a, x, transpose)
		}
	}
	rows, cols := a.Dims()
	return remote.Serve(ctx, linop.Func{Rows: rows, Cols: cols, Apply: slowly(false), ApplyT: slowly(true)}, os.Stdin, os.Stdout)
}
