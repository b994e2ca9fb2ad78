package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/gallery"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/linop"
)

const (
	demoOperator = "poisson,n=1024"
	demoFamily   = "lowrank:20"
)

// demoReport adds what only reading the whole matrix can tell.
type demoReport struct {
	matprobe.Report
	TrueError float64 `json:"true_error"`
	BestError float64 `json:"best_error"`
}

func (c *console) demoCommand() *cobra.Command {
	var flags resultFlags
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Learn the solution operator of a PDE, with no files needed",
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
	res, err := matprobe.Learn(ctx, a, f, matprobe.Options{PSD: true})
	if err != nil {
		return err
	}
	report, err := grade(ctx, a, f, res)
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

// grade reads all of a, to set the model beside the best one.
func grade(ctx context.Context, a linop.Operator, f matprobe.Family, res *matprobe.Result) (demoReport, error) {
	entries, err := linop.ToDense(ctx, a)
	if err != nil {
		return demoReport{}, err
	}
	best, err := matprobe.Learn(ctx, linop.NewDense(entries), f, matprobe.Options{PSD: true, Method: family.ReadMethod})
	if err != nil {
		return demoReport{}, err
	}
	distance, err := oracle.Distance(ctx, dense.Of(entries), res.Model)
	return demoReport{res.Report, distance, best.Report.Error.Estimate}, err
}

func demoTable(r demoReport) table {
	t := table{
		"A maps a source f to the solution u of −∇·(κ∇u) = f on a 32×32 grid.",
		"matprobe sees only products with A, and each product is one PDE solve.",
		"",
	}
	t = append(t, reportTable(r.Report)...)
	t = append(t, "", fmt.Sprintf("To grade that, the demo then read all of A, which took %d more solves.", r.Cols), "")
	t.add("true error", "%.3g", r.TrueError)
	t.add("best possible error", "%.3g, so the true ratio is %.3f", r.BestError, r.TrueError/r.BestError)
	return append(t, "", "The same run:  matprobe learn "+demoFamily+" gallery:"+demoOperator+" --psd -o model.npz")
}
