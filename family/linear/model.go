package linear

import (
	"math"
	"slices"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/internal/densemodel"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/internal/record"
	"github.com/matprobe/matprobe/internal/rowfit"
	"github.com/matprobe/matprobe/linop"
)

// Model is a learned combination, held as its entries. If the basis leaves at
// least half of them zero, it is a [family.SparseModel] too.
type Model interface {
	family.Model
	linop.Factorer

	// Coefficients returns the weight of each matrix of the basis. If those are
	// dependent, it is one of many choices that give the same model.
	Coefficients() []float64
}

// model returns the model that has the given values and coefficients.
func (s *span) model(values []float64, coefficients weights) Model {
	coefficients = coefficients.scaled(1)
	if s.full {
		return &denseModel{densemodel.New(s.matrix(values)), coefficients}
	}
	return &sparseModel{pattern.NewModel(rowfit.Matrix(s.Support, values), s.mirror != nil), coefficients}
}

// weights is a model's coefficients.
type weights []float64

func (w weights) Coefficients() []float64 { return slices.Clone(w) }

// scaled returns c·w, kept finite so that a model of valid entries can be saved.
func (w weights) scaled(c float64) weights {
	scaled := make(weights, len(w))
	for k, v := range w {
		scaled[k] = max(-math.MaxFloat64, min(c*v, math.MaxFloat64))
	}
	return scaled
}

func (w weights) addTo(r *record.Record) *record.Record {
	r.PutFloats("coefficients", w)
	return r
}

type sparseModel struct {
	*pattern.Model
	weights
}

func (m *sparseModel) Parameters() int        { return min(len(m.weights), m.Model.Parameters()) }
func (m *sparseModel) Record() *record.Record { return m.addTo(m.Model.Record()) }

func (m *sparseModel) Scaled(c float64) family.Model {
	return &sparseModel{m.Model.Scaled(c).(*pattern.Model), m.scaled(c)}
}

type denseModel struct {
	*densemodel.Model
	weights
}

func (m *denseModel) Parameters() int        { return min(len(m.weights), m.Model.Parameters()) }
func (m *denseModel) Record() *record.Record { return m.addTo(m.Model.Record()) }

func (m *denseModel) Scaled(c float64) family.Model {
	return &denseModel{m.Model.Scaled(c).(*densemodel.Model), m.scaled(c)}
}

// decode returns the [Model] that a record holds.
func decode(r *record.Record) (family.Model, error) {
	coefficients := r.Floats("coefficients", record.AnySize) // either decoder reports a failure
	if r.Has(densemodel.Array) {
		entries, err := densemodel.Decode(r)
		if err != nil {
			return nil, err
		}
		return &denseModel{entries.(*densemodel.Model), coefficients}, nil
	}
	entries, err := pattern.Decode(r)
	if err != nil {
		return nil, err
	}
	return &sparseModel{entries.(*pattern.Model), coefficients}, nil
}
