//go:build unix

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// interrupted starts a run and returns once its worker is inside product n.
func (s scratch) interrupted(n int64, family string) *exec.Cmd {
	cmd := s.command("matprobe", "learn", family, "-o", "model.npz", "--exec", worker(fmt.Sprint("-stop-at ", n)))
	if err := cmd.Start(); err != nil {
		s.Fatal(err)
	}
	for start := time.Now(); paid(s.dir) < n; time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			s.Fatalf("only %d products were asked for", paid(s.dir))
		}
	}
	return cmd
}

// recorded returns the number of products in the journal.
func (s scratch) recorded() int64 { return int64(len(s.read("model.npz.journal"))-32) / (16 + 16*size) }

func TestKilledRunResumes(t *testing.T) {
	const family = "lowrank:6"
	unbroken := newScratch(t)
	total := unbroken.learn(family, "--exec", worker(""))
	if paid(unbroken.dir) != total || unbroken.has("model.npz.journal") {
		t.Fatalf("%d products were paid for and %d reported, or the journal was left", paid(unbroken.dir), total)
	}
	want := unbroken.model()

	for at, signal := range map[int64]os.Signal{1: syscall.SIGKILL, total / 2: syscall.SIGKILL, total: syscall.SIGKILL, total - 9: syscall.SIGTERM, 12: syscall.SIGINT} {
		t.Run(fmt.Sprint(signal, " in product ", at), func(t *testing.T) {
			t.Parallel()
			s := newScratch(t)
			cmd := s.interrupted(at, family)
			_ = cmd.Process.Signal(signal)
			_ = cmd.Wait()
			recorded := int64(0)
			if at > 1 {
				recorded = s.recorded()
			}
			if lost := at - recorded; lost > int64(len(s.read("width"))) || s.has("model.npz") {
				t.Fatalf("%d products were lost, more than were in flight, or there is a model", lost)
			}
			if again := s.learn(family, "--exec", worker("")); again != total || s.model() != want {
				t.Errorf("the resumed run reports %d products for %d, or has another model", again, total)
			}
			if got, want := paid(s.dir)-at, total-recorded+min(recorded, 1); got != want {
				t.Errorf("the resumed run paid for %d products, want %d", got, want)
			}
		})
	}
}

func TestSecondRunIsRefused(t *testing.T) {
	s := newScratch(t)
	first := s.interrupted(2, "lowrank:6")
	s.fails("in use by another run", "lowrank:6", "--journal", "model.npz.journal", "--exec", worker(""))
	_ = first.Process.Kill()
	_ = first.Wait()
}

func TestTighterTargetPaysForNewProducts(t *testing.T) {
	s := newScratch(t)
	loose := s.learn("diagonal", "--eps", "0.5", "--journal", "kept", "--exec", worker(""))
	journal := s.read("kept")
	s.fails("different operator", "diagonal", "--journal", "kept", "--exec", worker("-scale 1.001"))
	if s.read("kept") != journal {
		t.Fatal("another operator changed the journal")
	}
	before := paid(s.dir)
	tight := s.learn("diagonal", "--eps", "0.02", "--journal", "kept", "--exec", worker(""))
	if got := paid(s.dir) - before; tight <= loose || got > tight-loose+1 {
		t.Errorf("going from %d products to %d cost %d", loose, tight, got)
	}
}

func TestFixedOperatorStartsAfresh(t *testing.T) {
	for fault, want := range map[string]string{"-scale-t 2": "transpose", "-constant 1": "affine"} {
		s := newScratch(t)
		s.fails(want, "lowrank:6", "--journal", "kept", "--exec", worker(fault))
		s.learn("lowrank:6", "--journal", "kept", "--exec", worker(""))
	}
}

func TestWorkersGiveTheSameModel(t *testing.T) {
	// The default block of lowrank is the number of workers.
	for family, alone := range map[string][]string{"diagonal": {"diagonal"}, "lowrank:6": {"lowrank:6", "--block", "4"}} {
		one, four := newScratch(t), newScratch(t)
		one.learn(append(alone, "--queries", "60", "--exec", worker(""))...)
		four.learn(family, "--queries", "60", "--exec", worker("-delay 2ms"), "--workers", "4")
		if one.model() != four.model() || paid(one.dir) != paid(four.dir) {
			t.Errorf("%s: four workers give another model, or take %d products for %d", family, paid(four.dir), paid(one.dir))
		}
	}
}

// BenchmarkWorkers reports how much faster four workers are than one.
func BenchmarkWorkers(b *testing.B) {
	for _, job := range []string{"diagonal", "lowrank:10", "lowrank:10 --block 4"} {
		b.Run(job, func(b *testing.B) {
			took := map[int]time.Duration{}
			for b.Loop() {
				for _, workers := range []int{1, 4} {
					start := time.Now()
					newScratch(b).learn(append(strings.Fields(job), "--queries", "72", "--exec", worker("-delay 50ms"), "--workers", strconv.Itoa(workers))...)
					took[workers] += time.Since(start)
				}
			}
			b.ReportMetric(float64(took[1])/float64(took[4]), "speed-up")
		})
	}
}
