package sketch

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

// HeldOut is Gaussian probes that a fit does not use, and their answers
// AX = A·X, or Aᵀ·X if Transpose is set. The zero value has none.
type HeldOut struct {
	X, AX     dense.Mat
	Transpose bool
}

// Len returns the number of probes.
func (h *HeldOut) Len() int { return h.X.Cols }

// Draw adds count probes from the stream.
func (h *HeldOut) Draw(ctx context.Context, o *oracle.Oracle, stream *random.Stream, count int) error {
	rows, length := o.Dims()
	if h.Transpose {
		length = rows
	}
	if count > o.Remaining() {
		return oracle.ErrBudget
	}
	x := stream.Gaussian(length, count)
	ax, err := o.Apply(ctx, x, h.Transpose)
	if err != nil {
		return err
	}
	if h.Len() > 0 {
		x, ax = dense.HStack(h.X, x), dense.HStack(h.AX, ax)
	}
	h.X, h.AX = x, ax
	return nil
}

// Take removes count probes and returns them, for a fit to use.
func (h *HeldOut) Take(count int) HeldOut {
	if all := *h; count == h.Len() {
		h.X, h.AX = dense.New(h.X.Rows, 0), dense.New(h.AX.Rows, 0)
		return all
	}
	taken := HeldOut{h.X.ColRange(0, count).Clone(), h.AX.ColRange(0, count).Clone(), h.Transpose}
	h.X, h.AX = h.X.ColRange(count, h.X.Cols), h.AX.ColRange(count, h.AX.Cols)
	if count > h.Len() { // let go of the memory
		h.X, h.AX = h.X.Clone(), h.AX.Clone()
	}
	return taken
}

// Residual returns (B − A)·X, or the same with the transposes.
func (h *HeldOut) Residual(ctx context.Context, b linop.Operator) (dense.Mat, error) {
	r := dense.New(h.AX.Rows, h.AX.Cols)
	err := linop.Apply(ctx, r.Dense(), b, h.X.Dense(), h.Transpose)
	r.AddScaled(-1, h.AX)
	return r, err
}

// Energy is an estimate of ‖E‖²_F from Gaussian probes. It is distributed about
// as ‖E‖²_F·χ²(Freedom)/Freedom.
type Energy struct {
	Mean    float64
	Freedom float64 // from the number of probes, if E has rank one, upward

	// Directions estimates (Σσ²)²/Σσ⁴, how many directions share the energy. It
	// is 0 if there were fewer than four probes.
	Directions float64
}

// MeasureEnergy estimates ‖E‖²_F from E·G, for a G that played no part in
// choosing E. From four probes on it credits an E whose energy is spread over
// many directions with more degrees of freedom: the inner products of different
// columns estimate the sum of σ⁴. That step is a heuristic, taken with a margin.
func MeasureEnergy(eg dense.Mat) Energy { return EnergyOfGram(dense.Gram(eg), eg.Rows) }

// EnergyOfGram is MeasureEnergy from the inner products of the columns of E·G,
// which have the given length.
func EnergyOfGram(gram dense.Mat, length int) Energy {
	p := float64(gram.Cols)
	if p == 0 {
		return Energy{}
	}
	var trace, cross float64
	for i := range gram.Rows {
		trace += gram.At(i, i)
	}
	e := Energy{Mean: trace / p, Freedom: p}
	if p < 4 || trace == 0 {
		return e
	}
	for i := range gram.Rows {
		for _, v := range gram.Row(i)[:i] {
			cross += (v / e.Mean) * (v / e.Mean)
		}
	}
	e.Directions = max(1, min(p*(p-1)/2/cross, float64(length)))
	e.Freedom = p * max(1, e.Directions/(1+24/p))
	return e
}

// High returns a bound on the energy that fails with about the given probability.
func (e Energy) High(tail float64) float64 {
	if e.Freedom == 0 {
		return math.Inf(1)
	}
	return e.Mean * e.Freedom / ChiSquared(e.Freedom, tail)
}

// Low is the lower bound that matches High.
func (e Energy) Low(tail float64) float64 {
	if e.Freedom == 0 {
		return 0
	}
	return e.Mean * e.Freedom / ChiSquared(e.Freedom, 1-tail)
}

// ChiSquared returns the quantile p of the χ² law.
func ChiSquared(freedom, p float64) float64 {
	if math.IsNaN(freedom) {
		return freedom // gonum would never return
	}
	return 2 * mathext.GammaIncRegInv(freedom/2, p)
}
