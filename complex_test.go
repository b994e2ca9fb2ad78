package matprobe_test

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/random"
	"github.com/matprobe/matprobe/internal/testkit"
	"github.com/matprobe/matprobe/linop"
)

func TestComplexModelsSurviveTheirFiles(t *testing.T) {
	const n = 24
	path := filepath.Join(t.TempDir(), "model.npz")
	for _, spelling := range examples(t) {
		f := example(t, spelling, n, n)
		for _, opt := range []matprobe.Options{{}, {Hermitian: true}, {Symmetric: true}} {
			a := random.New(0, "complex").GaussianIn(dense.Complex, n, n)
			if a.AddToDiagonal(10); opt.Hermitian {
				a.Symmetrize()
			} else if opt.Symmetric {
				a.SymmetrizePlain()
			}
			res, err := matprobe.Learn(t.Context(), linop.DenseOf(a), f, opt)
			if res == nil {
				t.Fatal(spelling, err)
			}
			if err := matprobe.Save(path, res); err != nil {
				t.Fatal(spelling, err)
			}
			loaded, err := matprobe.Load(path)
			if err != nil {
				t.Fatal(spelling, err)
			}
			if !dense.Equal(testkit.Entries(t, loaded.Model), testkit.Entries(t, res.Model)) || loaded.Model.Traits() != res.Model.Traits() ||
				!reflect.DeepEqual(loaded.Residuals, res.Residuals) {
				t.Errorf("%s with %+v changed in its file", spelling, opt)
			}
		}
	}
}
