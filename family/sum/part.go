package sum

import (
	"context"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// part is the family of the sparse term S, at one size: a [known] or an [unknown] support.
type part interface {
	// size returns the most entries of a member.
	size() int

	// probes returns how many random probes, beyond those that a low-rank term
	// takes up, are likely to keep the excess of S within the given share.
	probes(excess float64) int

	// zero returns the member from which fits start.
	zero() *linop.Sparse

	// findsSupport reports whether the support is unknown. If so, doubled returns the
	// family with twice the entries, and otherwise the same family.
	findsSupport() bool
	doubled() part

	// moved returns the member that is nearest to s plus a change at its places.
	moved(s *linop.Sparse, change []float64) *linop.Sparse

	// nearest returns the member nearest to a.
	nearest(a matrix) sparseTerm

	// separate improves s, given products with A − s, which still holds a term of
	// the given rank.
	separate(ctx context.Context, s *linop.Sparse, data regression, rank int) (sparseTerm, error)

	// refit improves s, given products with A − s − L.
	refit(ctx context.Context, s *linop.Sparse, data regression) (sparseTerm, error)
}

// regression is what S is fitted to: the products y of a matrix with random probes x.
type regression struct {
	x, y dense.Mat

	// leverage holds the share of each row, and of each column, that L can follow.
	leverage [2][]float64
}

// sparseTerm is an S, with estimates of its sampling error.
type sparseTerm struct {
	*linop.Sparse
	excess float64 // its variance: the squared error that more random probes could remove
	bound  float64 // an upper estimate of that
	error  float64 // the whole squared error; set only where the support is unknown

	// unsymmetric, if set, is a member that is clearly nearer to a symmetric matrix
	// than the symmetric one.
	unsymmetric *linop.Sparse
}
