package fft

import "github.com/matprobe/matprobe/internal/dense"

// Probes is a list of vectors x, seen as the linear map from the diagonals of a
// rows×cols Toeplitz matrix T, in the order of [NewConvolver], to the products
// T·x. It is not safe for concurrent use.
type Probes struct {
	tree   *tree
	cols   int
	values []dense.Mat // of each probe
}

// NewProbes returns an empty list.
func NewProbes(rows, cols int) *Probes { return &Probes{tree: treeForProducts(rows, cols), cols: cols} }

// Add appends a probe.
func (p *Probes) Add(x []float64) { p.values = append(p.values, p.tree.valuesOf(x)) }

// Products sets row k of dst to T·x for probe first+k.
func (p *Probes) Products(dst dense.Mat, diagonals []float64, first int) {
	t := p.tree
	t.borrow(func(matrix dense.Mat) {
		t.evaluate(matrix, diagonals)
		t.borrow(func(z dense.Mat) {
			for k, x := range p.values[first:][:dst.Rows] {
				t.walk(z, pass{leaf: func(at part) { dense.ComplexProduct{}.Into(at.of(z), at.of(matrix), at.of(x)) }, up: true})
				t.store(dst.Row(k), p.cols-1, z)
			}
		})
	})
}

// Correlate is the transpose of Products: it sets dst to the sums along the
// diagonals of Σ r·xᵀ, over the one or more rows r of products and their probes x.
func (p *Probes) Correlate(dst []float64, products dense.Mat, first int) {
	t := p.tree
	t.borrow(func(sum dense.Mat) {
		t.borrow(func(z dense.Mat) {
			for k, x := range p.values[first:][:products.Rows] {
				t.load(z, products.Row(k), p.cols-1)
				t.walk(z, pass{down: true, leaf: func(at part) {
					dense.ComplexProduct{Conjugate: true, Add: k > 0}.Into(at.of(sum), at.of(z), at.of(x))
				}})
			}
		})
		t.walk(sum, pass{up: true})
		t.store(dst, 0, sum)
	})
}

// Whitener returns a filter that divides the spectrum of some diagonals by the
// power of the probes so far, or by least where that is more.
func (p *Probes) Whitener(least float64) func(diagonals []float64) {
	gains := p.tree.newValues()
	p.tree.walk(gains, pass{leaf: func(at part) {
		for _, x := range p.values {
			dense.ComplexProduct{Conjugate: true, Add: true}.Into(at.of(gains), at.of(x), at.of(x))
		}
		power := at.of(gains).Real().Row(0)
		for j, v := range power {
			power[j] = 1 / max(v, least)
		}
		at.of(gains).Imag().Zero()
	}})
	return func(diagonals []float64) { p.tree.filter(diagonals, 0, diagonals, 0, times(gains)) }
}
