package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family/multiscale"
	"github.com/matprobe/matprobe/internal/atomicfile"
	"github.com/matprobe/matprobe/internal/usage"
)

const panelSize = 7 * vg.Inch

func addPlotFlag(cmd *cobra.Command, target *string) {
	cmd.Flags().StringVar(target, "plot", "", "draw the model in `FILE.png`")
}

func checkPlot(path string) error {
	if path == "" {
		return nil
	}
	if !strings.EqualFold(filepath.Ext(path), ".png") {
		return usage.Errorf("--plot writes PNG, so its file must end in .png, unlike %s", path)
	}
	return atomicfile.Check(path)
}

// writePlot draws a model, beside its scales if it has any, and the candidates if it was
// chosen among some.
func writePlot(ctx context.Context, path string, res *matprobe.Result) error {
	if path == "" {
		return nil
	}
	picture, err := modelPlot(ctx, res)
	if err != nil {
		return err
	}
	panels := []*plot.Plot{picture}
	if m, ok := res.Model.(*multiscale.Model); ok {
		panels = append(panels, scalesPlot(m.Record()))
	}
	if len(res.Report.Candidates) > 0 {
		comparison, err := candidatePlot(res.Report)
		if err != nil {
			return err
		}
		panels = append(panels, comparison)
	}
	image := vgimg.NewWith(vgimg.UseWH(vg.Length(len(panels))*panelSize, panelSize), vgimg.UseDPI(100))
	const pad = 3 * vg.Millimeter
	grid := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 2 * pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: 3 * pad}
	for i, p := range panels {
		p.Draw(grid.At(draw.New(image), i, 0))
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
		return err
	})
}

// lastSize matches the size that tells the candidates of one family apart.
var lastSize = regexp.MustCompile(`:\d+(,.*)?$`)

// candidatePlot shows error against size for the models that were compared, with
// a curve for each family.
func candidatePlot(r matprobe.Report) (*plot.Plot, error) {
	curves := map[string]plotter.XYs{}
	var chosen plotter.XYs
	for _, c := range r.Candidates {
		at := plotter.XY{X: float64(max(c.Parameters, 1)), Y: math.Max(c.Relative, 1e-16)}
		name := lastSize.ReplaceAllString(c.Family, ":K")
		curves[name] = append(curves[name], at)
		if c.Family == r.Family {
			chosen = append(chosen, at)
		}
	}
	p := plot.New()
	p.Title.Text = fmt.Sprintf("%d candidates; the chosen one is ringed", len(r.Candidates))
	p.X.Label.Text, p.Y.Label.Text = "numbers in the model", "relative error on held-out data"
	p.Legend.Left, p.Legend.XOffs, p.Legend.YOffs, p.Legend.Padding = true, 8, 8, 4
	p.Add(plotter.NewGrid(), &plotter.Scatter{XYs: chosen, GlyphStyle: draw.GlyphStyle{Color: accent, Radius: 9, Shape: draw.RingGlyph{}}})
	for i, name := range slices.Sorted(maps.Keys(curves)) {
		line, points, err := plotter.NewLinePoints(curves[name])
		if err != nil {
			return nil, err
		}
		line.Color = plotutil.DarkColors[i%len(plotutil.DarkColors)]
		points.GlyphStyle = draw.GlyphStyle{Color: line.Color, Radius: 4, Shape: plotutil.Shape(i)}
		p.Add(line, points)
		p.Legend.Add(name, line, points)
	}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
		axis.Min, axis.Max = axis.Min/2, axis.Max*2
	}
	return p, nil
}
