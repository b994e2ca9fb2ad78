package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/linop"
)

const (
	demoOperator = "green2d,n=4096"
	demoFamily   = "multiscale"
	demoTol      = 1e-3
)

// demoReport adds what only reading the whole matrix can tell.
type demoReport struct {
	matprobe.Report
	TrueError    float64 `json:"true_error"`
	TrueRelative float64 `json:"true_relative"`
}

func (c *console) demoCommand() *cobra.Command {
	var flags resultFlags
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Learn the Green's function of a PDE in the plane, with no files needed",
		Example: "  matprobe demo",
		Args:    arguments(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.demo(cmd.Context(), &flags) },
	}
	flags.add(cmd)
	return cmd
}

func (c *console) demo(ctx context.Context, flags *resultFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	a, err := gallery.Parse(demoOperator)
	if err != nil {
		return err
	}
	f, err := matprobe.Parse(demoFamily)
	if err != nil {
		return err
	}
	res, err := matprobe.Learn(ctx, a, f, matprobe.Options{Symmetric: true, Tol: demoTol})
	if err != nil {
		return err
	}
	report, err := grade(ctx, a, res)
	if err != nil {
		return err
	}
	if err := flags.save(res); err != nil {
		return err
	}
	if err := c.print(flags.json, report, demoTable(report)); err != nil {
		return err
	}
	return writePlot(ctx, flags.plot, res)
}

// grade reads all of a, to find the model's true error.
func grade(ctx context.Context, a linop.Operator, res *matprobe.Result) (demoReport, error) {
	entries, err := linop.ToDense(ctx, a)
	if err != nil {
		return demoReport{}, err
	}
	distance, err := oracle.Distance(ctx, dense.Of(entries), res.Model)
	return demoReport{res.Report, distance, distance / dense.Of(entries).Norm()}, err
}

func demoTable(r demoReport) table {
	t := table{
		"A maps a source f to the solution u of −Δu = f on a 64×64 grid.",
		"matprobe sees only products with A, and each product is one PDE solve.",
		"",
	}
	t = append(t, reportTable(r.Report, false)...)
	t = append(t, "", fmt.Sprintf("To grade that, the demo then read all of A, which took %d more solves.", r.Cols), "")
	t.add("true error", "%.3g; relative %.3g, where %g was asked for", r.TrueError, r.TrueRelative, demoTol)
	return append(t, "", fmt.Sprintf("The same run:  matprobe learn %s gallery:%s --symmetric --tol %g -o model.npz", demoFamily, demoOperator, demoTol))
}
