package cli

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

const (
	cells   = 256 // the most cells along a side of the picture
	decades = 6   // the range of magnitudes that its shades cover
)

var (
	ink    = color.RGBA{R: 20, G: 70, B: 140, A: 255}
	accent = color.RGBA{R: 200, G: 60, B: 20, A: 255}
)

// modelPlot draws the sizes of a model's entries, under its blocks and their
// ranks if it has any.
func modelPlot(ctx context.Context, res *matprobe.Result) (*plot.Plot, error) {
	var tiles []family.Tile
	var order []int
	if tiled, ok := res.Model.(family.TiledModel); ok {
		tiles, order = tiled.Tiles()
	}
	var drawn linop.Operator = res.Model
	whose := "the entries"
	if m, ok := res.Model.(family.InverseModel); ok {
		drawn, whose = m.SparseInverse(), "the entries of the inverse"
	}
	sizes, err := cellNorms(ctx, drawn, order)
	if err != nil {
		return nil, err
	}
	rows, cols := res.Model.Dims()
	p := plot.New()
	p.Title.Text = fmt.Sprintf("%s, %d numbers", res.Report.Family, res.Report.Parameters)
	p.X.Label.Text = fmt.Sprintf("shades: the size of %s, over %d decades", whose, decades)
	if len(tiles) > 0 {
		p.X.Label.Text += "; numbers: the ranks of the blocks"
	}
	if order != nil {
		p.Y.Label.Text = "indices in the order chosen from the points"
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = indexTicks(1), indexTicks(-1)
	p.Add(plotter.NewImage(shade(sizes), 0, -float64(rows), float64(cols), 0), tilePlotter{tiles, true})
	return p, nil
}

// cellNorms gauges the size of each cell of a grid laid over m, from one product
// for each column of cells. The probes are positive, because random signs would
// cancel on a smooth matrix and draw stripes.
func cellNorms(ctx context.Context, m linop.Operator, order []int) (dense.Mat, error) {
	const width = 16
	rows, cols := m.Dims()
	index := func(position int) int {
		if order == nil {
			return position
		}
		return order[position]
	}
	norms := dense.New(min(rows, cells), min(cols, cells))
	rng := random.New(0, "picture").Rand()
	x, y := dense.New(cols, width), linop.TraitsOf(m).Field().New(rows, width)
	for first := 0; first < norms.Cols; first += width {
		x.Zero()
		for j := range cols {
			if c := j*norms.Cols/cols - first; 0 <= c && c < width {
				x.Set(index(j), c, 1+rng.Float64()/4)
			}
		}
		if err := linop.Product(ctx, y, m, x, false); err != nil {
			return norms, err
		}
		sizes := y.Abs()
		for i := range rows {
			row := norms.Row(i * norms.Rows / rows)[first:]
			for c, v := range sizes.Row(index(i))[:min(width, len(row))] {
				row[c] = math.Hypot(row[c], v)
			}
		}
	}
	return norms, nil
}

// shade colours each cell by the logarithm of its norm. Cells are drawn several
// pixels wide, so that scaling the image does not blur them.
func shade(norms dense.Mat) image.Image {
	largest := math.SmallestNonzeroFloat64
	for _, v := range norms.Data {
		largest = max(largest, v)
	}
	const side = 4 * cells
	img := image.NewRGBA(image.Rect(0, 0, side, side))
	for y := range side {
		for x := range side {
			depth := max(0, 1+math.Log10(norms.At(y*norms.Rows/side, x*norms.Cols/side)/largest)/decades)
			blend := func(full uint8) uint8 { return uint8(255 - 0.8*depth*depth*float64(255-full)) }
			img.SetRGBA(x, y, color.RGBA{blend(ink.R), blend(ink.G), blend(ink.B), 255})
		}
	}
	return img
}

// tilePlotter outlines the tiles that are large enough to see.
type tilePlotter struct {
	tiles []family.Tile
	ranks bool // write the rank in those that have room
}

func (tp tilePlotter) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	outline := draw.LineStyle{Color: color.Black, Width: 0.4}
	label := p.X.Tick.Label
	label.XAlign, label.YAlign = draw.XCenter, draw.YCenter
	for _, t := range tp.tiles {
		left, right := toX(float64(t.Col)), toX(float64(t.Col+t.Cols))
		top, bottom := toY(-float64(t.Row)), toY(-float64(t.Row+t.Rows))
		side := min(right-left, top-bottom)
		if side < 2 {
			continue
		}
		corners := []vg.Point{{X: left, Y: top}, {X: right, Y: top}, {X: right, Y: bottom}, {X: left, Y: bottom}, {X: left, Y: top}}
		if t.Dense {
			c.FillPolygon(accent, corners)
		} else if tp.ranks && side >= 10 {
			label.Font.Size = min(side/2, 24)
			c.FillText(label, vg.Point{X: (left + right) / 2, Y: (top + bottom) / 2}, strconv.Itoa(t.Rank))
		}
		c.StrokeLines(outline, corners)
	}
}

// indexTicks labels whole numbers. It is −1 for the negative axis along which
// rows are drawn, and otherwise 1.
type indexTicks float64

func (sign indexTicks) Ticks(lo, hi float64) (ticks []plot.Tick) {
	for _, t := range (plot.DefaultTicks{}).Ticks(0, hi-lo) {
		if t.Value != math.Trunc(t.Value) {
			continue
		}
		if !t.IsMinor() {
			t.Label = strconv.Itoa(int(t.Value))
		}
		ticks = append(ticks, plot.Tick{Value: float64(sign) * t.Value, Label: t.Label})
	}
	return ticks
}
