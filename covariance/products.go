package covariance

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/usage"
	"github.com/matprobe/matprobe/linop"
)

// productEstimator runs the family's own learner on the shrunk covariance of the
// samples, whose products are free.
func productEstimator(data *standardized, f family.Family, seed uint64) *estimator {
	const eps = 0.05
	e := &estimator{}
	e.fit = func(ctx context.Context, shrinkage float64) (family.Model, error) {
		a := linop.Func{Rows: data.z.Rows, Symmetric: true, Cheap: true, Apply: func(_ context.Context, dst, x *mat.Dense) error {
			dense.Of(dst).CopyFrom(dense.Of(x))
			dense.Gemm(false, false, 1-shrinkage, data.z, dense.TMul(data.z, dense.Of(x)), shrinkage*data.level, dense.Of(dst))
			return nil
		}}
		res, err := family.Learn(ctx, a, f, family.Options{Eps: eps, Check: family.NoCheck, Seed: seed})
		if res == nil {
			return nil, err
		}
		if _, ok := res.Model.(linop.Factorer); !ok {
			return nil, usage.Errorf("a %s model cannot be shown to be positive definite; choose another family", f)
		}
		e.method = res.Report.Method
		return res.Model, nil
	}
	var unshrunk family.Model
	e.unshrunk = func(ctx context.Context) (_ family.Model, err error) {
		if unshrunk == nil {
			unshrunk, err = e.fit(ctx, 0)
		}
		return unshrunk, err
	}
	return e
}
