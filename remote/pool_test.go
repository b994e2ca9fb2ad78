//go:build unix

package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

func TestSoundWorkers(t *testing.T) {
	for name, config := range map[string]Config{
		"one":       {Command: fake("")},
		"four":      {Command: fake("-delay 1ms"), Workers: 4},
		"max_block": {Command: fake("-max-block 3"), Workers: 2},
		"f4":        {Command: fake("-f4")},
		"tcp":       {Command: fake(""), Listen: "0", Workers: 3},
		"unix":      {Command: fake(""), Listen: filepath.Join(t.TempDir(), "s")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, stderr := mustStart(t, config)
			for _, k := range []int{1, 37, 2} {
				mustMultiply(t, p, k)
			}
			if noise := p.Traits().Noise; (name == "f4") != (noise > 1e-8) || noise > 1e-6 {
				t.Errorf("the noise is %v", noise)
			}
			if err := p.Close(); err != nil || !strings.Contains(stderr.String(), "farewell") {
				t.Errorf("Close gave %v after %q, want the worker to exit by itself", err, stderr)
			}
			wantError(t, multiply(t.Context(), p, 1, false), "closed")
		})
	}
}

func TestBannerIsPassedOn(t *testing.T) {
	p, stderr := mustStart(t, Config{Command: `echo Solver 1.0; echo '{"log": "matprobe"}'; printf '>> '; ` + fake("")})
	mustMultiply(t, p, 2)
	stderr.await(t, "Solver 1.0\n")
}

func TestBlocksLargerThanThePipes(t *testing.T) {
	p, _ := mustStart(t, Config{Command: fake("-rows 70000 -cols 60000 -fault eager")})
	if err := multiply(t.Context(), p, 9, false); err != nil {
		t.Fatal(err)
	}
}

func TestEachColumnIsReportedOnce(t *testing.T) {
	p, _ := mustStart(t, Config{Command: fake("-delay 1ms"), Workers: 3})
	seen := make([]int, 50)
	err := p.MulIncremental(t.Context(), dense.New(7, 50).Dense(), dense.New(5, 50).Dense(), false, func(lo, hi int) error {
		for j := lo; j < hi; j++ {
			seen[j]++
		}
		return nil
	})
	if err != nil || slices.Min(seen) != 1 || slices.Max(seen) != 1 {
		t.Fatal(err, seen)
	}
}

func TestFaults(t *testing.T) {
	for fault, want := range map[string][]string{
		"crash":                 {"3 tries", "exit status 7", "solving | out of memory in the smoother"},
		"fail":                  {"the operator failed: no convergence"},
		"print-before":          {`printed "iteration 1\n" to stdout`},
		"print-before -after 2": {`printed "iteration 1\n" to stdout`},
		"print-after":           {`printed "done\n" to stdout`},
		"print-inside":          {"wrong length", "print to stdout"},
		"long":                  {"wrong length", "too long"},
		"long -after 2":         {"wrong length", "too long"},
		"long-late":             {"wrong length", "too long"},
		"short":                 {"wrong length", "too short: 56 bytes", "owes 64"},
		"count":                 {"wrong length", "2 vectors for a request of 1"},
	} {
		for _, listen := range []string{"", "0"} {
			t.Run(fault+listen, func(t *testing.T) {
				t.Parallel()
				p, _ := mustStart(t, Config{Command: fake("-max-block 4 -fault " + fault), Listen: listen})
				wantError(t, multiply(t.Context(), p, 20, false), want...)
			})
		}
	}
}

func TestFailIsNotRetried(t *testing.T) {
	p, _ := mustStart(t, Config{Command: fake("-fault fail -once " + t.TempDir() + "/x")})
	wantError(t, multiply(t.Context(), p, 1, false), "no convergence")
	mustMultiply(t, p, 3)
}

func TestHangEndsAtTheTimeout(t *testing.T) {
	p, _ := mustStart(t, Config{Command: fake("-fault hang"), Timeout: 30 * time.Millisecond})
	wantError(t, multiply(t.Context(), p, 20, false), "3 tries", "timeout of 30ms")
}

func TestTimeoutIsForEachProduct(t *testing.T) {
	p := &Pool{config: Config{Timeout: time.Second}, pace: pace{perVector: 900 * time.Millisecond}}
	if got := p.limit(&worker{process: new(process)}, 10); got != 10*time.Second {
		t.Errorf("ten slow products may take %v", got)
	}
	p.pace.perVector = time.Microsecond
	if got := p.limit(&worker{process: new(process)}, 1000); got < 2*time.Second || got > 3*time.Second {
		t.Errorf("a thousand quick products may take %v before they are redone singly", got)
	}
}

func TestLostWorkerIsReplaced(t *testing.T) {
	for name, config := range map[string]Config{
		"crash":        {Command: "-fault crash -after 1"},
		"crash of two": {Command: "-fault crash", Workers: 2},
		"crash on tcp": {Command: "-fault crash -after 1", Listen: "0"},
		"hang":         {Command: "-fault hang -after 1", Timeout: 500 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config.Command = fake(config.Command + " -once " + t.TempDir() + "/x")
			p, stderr := mustStart(t, config)
			mustMultiply(t, p, 12)
			stderr.await(t, "redoing")
		})
	}
}

func TestAnswerInInstalmentsIsNotShort(t *testing.T) {
	t.Parallel()
	for _, listen := range []string{"", "0"} {
		p, _ := mustStart(t, Config{Command: fake("-fault instalments -once " + t.TempDir() + "/x"), Listen: listen})
		mustMultiply(t, p, 1)
	}
}

func TestStartFailures(t *testing.T) {
	hello := func(rest string) string { return `echo '{"matprobe": ` + rest + `}'; cat` }
	for command, want := range map[string]string{
		"no-such-solver":                                    "not found",
		"echo no licence >&2; exit 3":                       "(exit status 3) before its hello line; its stderr ends: no licence",
		hello(`2, "rows": 1, "cols": 1`):                    "version 2",
		hello(`1, "rows": 0, "cols": 1`):                    "whole numbers",
		hello(`1, "rows": 1e12, "cols": 1`):                 "whole numbers",
		hello(`1, "rows": 2, "cols": 1, "symmetric": true`): "cannot be symmetric",
		hello(`1, "rows": 1, "cols": 1, "dtype": "i4"`):     "dtype",
		hello(`1, "rows": 1, "cols": 1, "max_block": -1`):   "max_block",
		hello(`1, "rows": 1, "cols": 1, "transpose": True`): "hello line is wrong",
		`echo "{'matprobe': 1, 'rows': 1, 'cols': 1}"; cat`: "hello line is wrong",
	} {
		_, err := Start(t.Context(), Config{Command: command, Workers: 2})
		wantError(t, err, want)
	}
}

func TestWorkersMustAgree(t *testing.T) {
	p, _ := mustStart(t, Config{Workers: 2, Command: fmt.Sprintf("mkdir %s/x 2>&- && exec %s; %s", t.TempDir(), fake(""), fake("-rows 8"))})
	var err error
	for err == nil {
		err = multiply(t.Context(), p, 4, false)
	}
	wantError(t, err, "disagree", "7×5", "8×5")
}

func TestSilenceIsExplained(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	stderr, ended := new(transcript), make(chan error)
	go func() {
		_, err := Start(ctx, Config{Command: "sleep 1000", Stderr: stderr})
		ended <- err
	}()
	stderr.await(t, "no hello line")
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}

	p, stderr := mustStart(t, Config{Command: fake("-fault hang")})
	go func() { ended <- multiply(t.Context(), p, 1, false) }()
	stderr.await(t, "srun needs --unbuffered")
	p.Close()
	wantError(t, <-ended, "closed")
}

func TestPoolOutlivesACancelledCall(t *testing.T) {
	p, _ := mustStart(t, Config{Command: fake("-delay 20ms")})
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if err := multiply(ctx, p, 5, false); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	mustMultiply(t, p, 2)
}

// withGrandchild returns a command that leaves a stubborn process behind, and a
// function that waits until that is gone.
func withGrandchild(t *testing.T) (command string, awaitEnd func()) {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = os.ReadFile(path)
	}()
	return fmt.Sprintf("exec 3>%s; trap '' TERM; (sleep 300 >&2 &); %s", path, fake("")), func() {
		if !waitFor(ended, 2*time.Minute) {
			t.Error("a descendant of the worker lives on")
		}
	}
}

func TestNothingOutlivesClose(t *testing.T) {
	t.Parallel()
	command, awaitEnd := withGrandchild(t)
	p, _ := mustStart(t, Config{Command: command})
	p.Close()
	awaitEnd()
}

func TestNothingOutlivesSIGKILL(t *testing.T) {
	t.Parallel()
	command, awaitEnd := withGrandchild(t)
	owner := exec.Command(os.Args[0], "owner", command)
	stdout, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	readLine(t, bufio.NewReader(stdout))
	_ = owner.Process.Kill()
	_ = owner.Wait()
	awaitEnd()
}

func TestHost(t *testing.T) {
	requests, toHost := io.Pipe()
	fromHost, answers := io.Pipe()
	go fmt.Fprintln(answers, `{"matprobe": 1, "rows": 1e0, "cols": 1, "cheap": true}`)
	p, err := Connect(t.Context(), fromHost, toHost, Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := multiply(t.Context(), p, 1, true); !errors.Is(err, linop.ErrNoTranspose) {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- errors.Join(p.Send(Progress, []byte("{}")), multiply(t.Context(), p, 3, false)) }()
	got := make([]byte, 10+8+24)
	if _, err := io.ReadFull(requests, got); err != nil || string(got[:18]) != "PROG\x02\x00\x00\x00{}MULN\x03\x00\x00\x00" {
		t.Fatalf("the host got %q, %v", got, err)
	}
	fmt.Fprintf(answers, "OKAY%s", got[14:])
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	answers.Close()
	go io.Copy(io.Discard, requests) //nolint:errcheck // it ends with the pipe
	defer toHost.Close()
	wantError(t, multiply(t.Context(), p, 1, false), "the worker left")
}

func TestPace(t *testing.T) {
	for _, c := range []struct {
		name        string
		fixed, each time.Duration
		lo, hi      int
	}{
		{"minutes for each product", 0, time.Minute, 1, 1},
		{"moderate", 0, 20 * time.Millisecond, 8, 10},
		{"fast", 50 * time.Microsecond, time.Microsecond, 1000, maxRequestNumbers},
		{"a factorisation for each request", time.Minute, time.Second, 50, 70},
	} {
		p := pace{width: 1}
		for range 8 {
			p.observe(p.width, c.fixed+time.Duration(p.width)*c.each)
		}
		if p.width < c.lo || p.width > c.hi {
			t.Errorf("%s: the width is %d, want %d to %d", c.name, p.width, c.lo, c.hi)
		}
	}
}
