package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/matprobe/matprobe/internal/usage"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/oracle"
	"github.com/matprobe/matprobe/oracle/journal"
	"github.com/matprobe/matprobe/remote"
)

// worthKeeping is the operator's time past which a journal outlives its run.
const worthKeeping = time.Minute

type journalFlags struct {
	path string
	off  bool
}

func (j *journalFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&j.path, "journal", "", "keep every product in `FILE`, and reuse those in it (default with -o and a worker: MODEL.npz.journal)")
	cmd.Flags().BoolVar(&j.off, "no-journal", false, "keep no journal")
	cmd.MarkFlagsMutuallyExclusive("journal", "no-journal")
}

// choose returns the path of the journal, or "" for none.
func (j *journalFlags) choose(external bool, output string) string {
	if j.path != "" || j.off || !external || output == "" {
		return j.path
	}
	if info, err := os.Stat(output); err == nil && !info.Mode().IsRegular() {
		return ""
	}
	return output + ".journal"
}

// with calls run with the source, behind its journal if it has one. Afterwards
// it removes the journal, or says where it is.
func (j *journalFlags) with(ctx context.Context, src *source, output string, notify func(string), run func(linop.Operator) error) error {
	path := j.choose(src.external, output)
	if path == "" {
		return run(src.Operator)
	}
	if samePath(path, output) {
		return usage.Errorf("the journal and the model cannot both be %s", path)
	}
	log, err := journal.Open(ctx, path, src.Operator)
	if err != nil {
		return err
	}
	err = run(log)
	if log.Replayed() > 0 {
		notify(fmt.Sprintf("%d products came from the journal %s", log.Replayed(), path))
	}
	if answersAreSuspect(err, log.Elapsed()) {
		err = errors.Join(err, log.Rollback())
	}
	if log.Empty() || err == nil && j.path == "" && log.Elapsed() <= worthKeeping {
		return errors.Join(err, log.Remove())
	}
	notify(fmt.Sprintf("the products are kept in %s; a later run pays only for new ones", path))
	return errors.Join(err, log.Close())
}

// answersAreSuspect reports whether a run's records could mislead the next run,
// or stand in its way once the operator is fixed. Those of a long run with a
// wrong transpose are left for the journal to sort out.
func answersAreSuspect(err error, elapsed time.Duration) bool {
	return errors.Is(err, oracle.ErrNotLinear) || errors.Is(err, oracle.ErrNotRepeatable) || errors.Is(err, remote.ErrDoubtful) ||
		elapsed <= worthKeeping && (errors.Is(err, oracle.ErrBadTranspose) || errors.Is(err, oracle.ErrNotSymmetric))
}

func samePath(a, b string) bool {
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}
