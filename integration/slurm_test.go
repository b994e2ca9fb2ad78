//go:build integration && linux

package integration

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// gathered is a worker that notes its CPUs, and starts only when n workers run at once.
func gathered(n int) string {
	return fmt.Sprintf(`sh -c 'echo "${SLURM_CPUS_PER_TASK:-1}" >>cpus; until [ $(wc -l <cpus) -ge %d ]; do sleep 0.1; done; exec ./heat 300'`, n)
}

func TestSlurm(t *testing.T) {
	manual, err := os.ReadFile("../docs/clusters.md")
	if err != nil {
		t.Fatal(err)
	}
	srun := string(regexp.MustCompile(`'(srun .*)\./heat`).FindSubmatch(manual)[1])
	learn := func(workers, command string) []string {
		return []string{"matprobe", "learn", "banded:30", "-o", "model.npz", "--workers", workers, "--exec", command}
	}
	sbatch := func(workers int, flags ...string) []string {
		return slices.Concat([]string{"sbatch", "--wait"}, flags, []string{example("learn.sbatch"), "banded:30", gathered(workers)})
	}
	a := tridiagonalInverse(t, 300, -1, 3, -1)
	for name, c := range map[string]struct {
		command []string
		cpus    string // of each of the first workers
	}{
		"sbatch":                  {sbatch(4, "--ntasks=4", "--mem=4000"), "1111"},
		"sbatch, CPUs per task":   {sbatch(2, "--ntasks=2", "--cpus-per-task=2", "--mem-per-cpu=500"), "22"},
		"sbatch, tasks per node":  {sbatch(3, "--nodes=1", "--ntasks-per-node=3"), "111"},
		"sbatch without --ntasks": {sbatch(1), "1"},
		"salloc":                  {append([]string{"salloc", "--ntasks=4", "--mem=4000"}, learn("4", srun+gathered(4))...), "1111"},
		// Six workers on four CPUs leave two in the queue, which must be withdrawn.
		"login node":           {learn("6", srun+gathered(4)), "1111"},
		"without --unbuffered": {learn("1", "srun -n1 "+gathered(1)), "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScratch(t)
			s.compile("cc", "heat")
			const thenDrain = `"$@" && while [ -n "$(squeue --noheader)" ]; do sleep 0.2; done`
			s.run(0, append([]string{"sh", abs("testdata/with_slurm.sh"), "timeout", "120", "sh", "-c", thenDrain, "sh"}, c.command...)...)
			s.wantWithin(a, 1e-9)
			if got := strings.ReplaceAll(s.read("cpus"), "\n", ""); !strings.HasPrefix(got, c.cpus) {
				t.Errorf("the workers had these numbers of CPUs: %s, want %s", got, c.cpus)
			}
		})
	}
}
