package cli

import (
	"github.com/spf13/cobra"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/covariance"
)

func (c *console) covarianceCommand() *cobra.Command {
	var (
		result  resultFlags
		options covariance.Options
	)
	cmd := &cobra.Command{
		Use:   "covariance FAMILY SAMPLES",
		Short: "Estimate a structured covariance or precision matrix from samples",
		Long: `Estimate the covariance of SAMPLES, a matrix file with one sample in each row, or
its inverse. The mean is removed and the model is positive definite. FAMILY is a
known pattern or diagonal+lowrank:K, or for a covariance any other family that
can be solved with. A size that is left out is chosen by held-out likelihood.`,
		Example: `  matprobe covariance banded samples.csv --precision -o precision.npz
  matprobe covariance diagonal+lowrank:5 returns.npy -o covariance.npz`,
		Args: arguments("FAMILY", "SAMPLES"),
		RunE: func(cmd *cobra.Command, args []string) error {
			f, err := matprobe.ParseNotifying(args[0], c.tell)
			if err != nil {
				return err
			}
			if err := result.check(args...); err != nil {
				return err
			}
			samples, err := c.readReal(args[1])
			if err != nil {
				return err
			}
			res, err := covariance.Estimate(cmd.Context(), samples, f, options)
			if err != nil {
				return err
			}
			if err := result.save(res); err != nil {
				return err
			}
			return result.present(cmd.Context(), &display{console: c}, res)
		},
	}
	result.add(cmd)
	cmd.Flags().BoolVar(&options.Precision, "precision", false, "estimate the inverse of the covariance")
	cmd.Flags().Uint64Var(&options.Seed, "seed", 0, "the random seed `S`")
	return cmd
}
