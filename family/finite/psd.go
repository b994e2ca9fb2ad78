package finite

import (
	"context"
	"errors"
	"fmt"

	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/linop"
)

var errNotSemidefinite = errors.New("it is not symmetric and positive semidefinite, as psd requires of every member; " +
	"remove it, or declare A only symmetric")

// requireSemidefinite returns an error unless a factorisation shows that b is
// positive semidefinite.
func requireSemidefinite(ctx context.Context, b linop.Operator) error {
	n, _ := b.Dims()
	sample, err := product(ctx, b, 1, random.New(0, "finite/psd").Gaussian(n, 4), false)
	if err != nil {
		return err
	}
	shift := psdSlack * sample.Norm() / 2
	if shift == 0 {
		return nil
	}
	if d, ok := b.(*linop.Dense); ok {
		entries := d.Planes().Clone()
		entries.Symmetrize()
		b = linop.DenseOf(entries)
		skew := entries.Clone()
		skew.AddScaled(-1, d.Planes())
		if skew.Norm() > shift {
			return errNotSemidefinite
		}
	}
	factorer, ok := b.(linop.Factorer)
	if !ok {
		return fmt.Errorf("it cannot be factorised, so psd cannot be promised; declare A only symmetric: %w", errors.ErrUnsupported)
	}
	f, err := factorer.Factor(ctx, shift)
	if errors.Is(err, linop.ErrSingular) || err == nil && !f.Definite() {
		return errNotSemidefinite
	}
	return err
}
