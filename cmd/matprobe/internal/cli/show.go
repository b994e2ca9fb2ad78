package cli

import (
	"github.com/spf13/cobra"

	"github.com/matprobe/matprobe"
)

func (c *console) showCommand() *cobra.Command {
	var flags resultFlags
	cmd := &cobra.Command{
		Use:   "show MODEL.npz",
		Short: "Print the report of a model, and draw it",
		Example: `  matprobe show model.npz
  matprobe show model.npz --plot model.png`,
		Args: arguments("MODEL.npz"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			res, err := matprobe.Load(args[0])
			if err != nil {
				return err
			}
			return flags.present(cmd.Context(), &display{console: c}, res)
		},
	}
	addPlotFlag(cmd, &flags.plot)
	addJSONFlag(cmd, &flags.json)
	return cmd
}
