package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/memlimit"
	"github.com/matprobe/matprobe/linop"
	"github.com/matprobe/matprobe/matfile"
)

func (c *console) exportCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "export MODEL.npz -o FILE",
		Short: "Write a model as an ordinary matrix",
		Long:  "Write the entries of a model. A .mtx or .npz file is sparse where the family is;\nthe other formats are dense.",
		Example: `  matprobe export model.npz -o b.npy
  matprobe export banded.npz -o b.mtx`,
		Args: arguments("MODEL.npz"),
		RunE: func(cmd *cobra.Command, args []string) error { return export(cmd.Context(), args[0], output) },
	}
	addOutputFlag(cmd, &output, matrixOutputUsage)
	return cmd
}

func export(ctx context.Context, modelFile, output string) error {
	if err := checkMatrixOutput(output, modelFile); err != nil {
		return err
	}
	res, err := matprobe.Load(modelFile)
	if err != nil {
		return err
	}
	rows, cols := res.Model.Dims()
	sparse, isSparse := res.Model.(family.SparseModel)
	if ext := strings.ToLower(filepath.Ext(output)); isSparse && (ext == ".mtx" || ext == ".npz") {
		return matfile.Write(output, &matfile.Matrix{Rows: rows, Cols: cols, Sparse: sparse.Sparse()})
	}
	if limit := min(matfile.MaxEntries, memlimit.Default()/8); int64(rows)*int64(cols) > limit {
		return fmt.Errorf("a dense %d×%d matrix is past the limit of %s; %s", rows, cols, memlimit.Format(8*limit),
			either(isSparse, "export it to .mtx, which is sparse", "use apply, or read the factors in the model file"))
	}
	entries, err := linop.ToDense(ctx, res.Model)
	if err != nil {
		return err
	}
	return writeDense(output, entries, false)
}
