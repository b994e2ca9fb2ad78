package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
)

// Pairs holds recorded products, one in each column: AX = A·X and ATY = Aᵀ·Y.
// The matrices of a side with no products are nil.
type Pairs struct {
	X, AX, Y, ATY *mat.Dense
}

// Read returns all the products in a journal, which it does not change.
func Read(path string) (Pairs, error) {
	f, err := os.Open(path)
	if err != nil {
		return Pairs{}, err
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
		return Pairs{}, err
	}
	if probes[forward] == nil && probes[transposed] == nil {
		return Pairs{}, fmt.Errorf("the journal %s holds no products", path)
	}
	return Pairs{
		X: columns(probes[forward], s.cols), AX: columns(answers[forward], s.rows),
		Y: columns(probes[transposed], s.rows), ATY: columns(answers[transposed], s.cols),
	}, nil
}

func columns(vectors []float64, length int) *mat.Dense {
	if vectors == nil {
		return nil
	}
	return dense.Wrap(len(vectors)/length, length, vectors).T().Dense()
}
