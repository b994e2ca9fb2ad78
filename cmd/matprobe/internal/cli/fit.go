package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/oracle/journal"
)

type fitFlags struct {
	options                                     optionFlags
	result                                      resultFlags
	inputs, outputs, tInputs, tOutputs, journal string
}

func (c *console) fitCommand() *cobra.Command {
	var flags fitFlags
	cmd := &cobra.Command{
		Use:   "fit FAMILY --inputs X --outputs Y",
		Short: "Fit a member of a family to given input-output pairs",
		Long: `Fit a member of FAMILY to pairs Y = A·X, one in each column, or to the products
in a journal, with no new products. The error is measured on held-out pairs, so
it holds for inputs like these. The families that can be fitted are the known
patterns, their inverses, lowrank, their sums, toeplitz, circulant, hankel, hss,
hodlr, multiscale, linear, finite and auto.`,
		Example: `  matprobe fit banded:2 --inputs forcings.npy --outputs solutions.npy -o model.npz
  matprobe fit auto --journal model.npz.journal --tol 1e-3 -o other.npz`,
		Args: arguments("FAMILY"),
		RunE: func(cmd *cobra.Command, args []string) error { return c.fit(cmd, &flags, args[0]) },
	}
	f := cmd.Flags()
	f.StringVar(&flags.inputs, "inputs", "", "the matrix file `X`")
	f.StringVar(&flags.outputs, "outputs", "", "the matrix file `Y` = A·X")
	f.StringVar(&flags.tInputs, "t-inputs", "", "the matrix file `X` of inputs to the transpose")
	f.StringVar(&flags.tOutputs, "t-outputs", "", "the matrix file `Y` = Aᵀ·X, or Aᴴ·X if A is complex")
	f.StringVar(&flags.journal, "journal", "", "take the pairs from the journal `FILE`")
	flags.result.add(cmd)
	flags.options.addFitFlags(cmd)
	cmd.MarkFlagsOneRequired("inputs", "t-inputs", "journal")
	cmd.MarkFlagsRequiredTogether("inputs", "outputs")
	cmd.MarkFlagsRequiredTogether("t-inputs", "t-outputs")
	cmd.MarkFlagsMutuallyExclusive("journal", "inputs")
	cmd.MarkFlagsMutuallyExclusive("journal", "t-inputs")
	return cmd
}

func (c *console) fit(cmd *cobra.Command, flags *fitFlags, spelling string) error {
	f, err := matprobe.ParseNotifying(spelling, c.tell)
	if err != nil {
		return err
	}
	opt, err := flags.options.options(cmd, c.tell)
	inputs := []string{spelling, flags.inputs, flags.outputs, flags.tInputs, flags.tOutputs, flags.journal, flags.options.points}
	if err := cmp.Or(err, flags.result.check(inputs...)); err != nil {
		return err
	}
	pairs, err := flags.pairs(c)
	if err != nil {
		return err
	}
	if rows := cmp.Or(pairs.AX.Rows, pairs.Y.Rows); rows > 0 {
		if err := flags.options.grid.place(&opt.Points, rows); err != nil {
			return err
		}
	}
	res, missed := matprobe.FitPlanes(cmd.Context(), pairs.X, pairs.AX, pairs.Y, pairs.ATY, f, opt)
	if res == nil {
		return missed
	}
	if err := flags.result.save(res); err != nil {
		return err
	}
	return cmp.Or(flags.result.present(cmd.Context(), &display{console: c}, res), missed)
}

func (f *fitFlags) pairs(c *console) (pairs journal.Planes, err error) {
	if f.journal != "" {
		return journal.ReadPlanes(f.journal)
	}
	read := func(name string) (m dense.Mat) {
		if name != "" && err == nil {
			m, _, err = c.readRows(name, 0)
		}
		return m
	}
	pairs = journal.Planes{X: read(f.inputs), AX: read(f.outputs), Y: read(f.tInputs), ATY: read(f.tOutputs)}
	return pairs, err
}
