package family

import (
	"github.com/matprobe/matprobe/internal/record"
	"github.com/matprobe/matprobe/linop"
)

// Model is a learned matrix B. It is an operator, safe for concurrent products,
// and goes wherever one is accepted, even into [Learn].
//
// A model that can be solved with is also a [linop.Factorer]. A model that is
// symmetric by construction says so in its traits.
type Model interface {
	linop.Transposer
	linop.Describer

	// Parameters returns how many numbers define the model.
	Parameters() int

	// Scaled returns the model c·B, for c > 0.
	Scaled(c float64) Model

	// Record returns the model as plain arrays, which may share its memory.
	Record() *record.Record
}

// SparseModel is a model that is best exported entry by entry.
type SparseModel interface {
	Model
	Sparse() *linop.Sparse
}

// InverseModel is a model whose inverse is sparse.
type InverseModel interface {
	Model
	SparseInverse() *linop.Sparse
}

// RescalableModel is a model of a family that is the same in any units.
type RescalableModel interface {
	Model

	// Rescaled returns diag(left)·B·diag(right). The scales are positive, and
	// equal if B is symmetric.
	Rescaled(left, right []float64) Model
}

// TiledModel is a model made of dense and low-rank blocks.
type TiledModel interface {
	Model

	// Tiles returns the blocks. They are laid out in the given order of the
	// user's indices, which is nil if it is the user's own.
	Tiles() (tiles []Tile, order []int)
}

// Tile is the block of a model in rows Row to Row+Rows−1 and columns Col to
// Col+Cols−1.
type Tile struct {
	Row, Col, Rows, Cols int
	Rank                 int
	Dense                bool // stored entry by entry, so that Rank means nothing
}
