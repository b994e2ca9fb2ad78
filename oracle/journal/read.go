package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// Pairs holds recorded products, one in each column: AX = A·X and ATY = Aᵀ·Y.
// The matrices of a side with no products are nil.
type Pairs struct {
	X, AX, Y, ATY *mat.Dense
}

// Read returns all the products in the journal of a real operator, which it does not change.
func Read(path string) (Pairs, error) {
	p, err := ReadPlanes(path)
	if err != nil {
		return Pairs{}, err
	}
	if dense.FieldOf(p.X, p.Y) == dense.Complex {
		return Pairs{}, fmt.Errorf("the journal %s: %w", path, linop.ErrComplex)
	}
	orNil := func(m dense.Mat) *mat.Dense {
		if m.Empty() {
			return nil
		}
		return m.Dense()
	}
	return Pairs{orNil(p.X), orNil(p.AX), orNil(p.Y), orNil(p.ATY)}, nil
}

// Planes are [Pairs] in matprobe's own blocks, of either field, with ATY = Aᴴ·Y.
// Those of a side with no products are empty.
type Planes struct {
	X, AX, Y, ATY dense.Mat
}

// ReadPlanes is [Read] for any journal.
func ReadPlanes(path string) (Planes, error) {
	f, err := os.Open(path)
	if err != nil {
		return Planes{}, err
	}
	defer f.Close()
	var probes, answers [2][]float64
	s, err := readHeader(f)
	if err == nil {
		_, err = scan(context.Background(), f, s, func(r record, _ int64) {
			switch k := r.kind(); k {
			case retraction:
				probes[transposed], answers[transposed] = nil, nil
			case forward, transposed:
				probe, answer := r.vectors(s)
				probes[k], answers[k] = append(probes[k], probe...), append(answers[k], answer...)
			}
		})
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return Planes{}, err
	}
	if probes[forward] == nil && probes[transposed] == nil {
		return Planes{}, fmt.Errorf("the journal %s holds no products", path)
	}
	return Planes{
		X: s.columns(probes[forward], s.cols), AX: s.columns(answers[forward], s.rows),
		Y: s.columns(probes[transposed], s.rows), ATY: s.columns(answers[transposed], s.cols),
	}, nil
}

func (s shape) columns(vectors []float64, length int) dense.Mat {
	if vectors == nil {
		return dense.Mat{}
	}
	m := dense.Wrap(len(vectors)/length, length, vectors).T()
	if s.field == dense.Complex {
		return paired(m).Clone()
	}
	return m
}
