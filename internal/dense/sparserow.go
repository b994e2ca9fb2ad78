package dense

// SparseRow is a row vector that holds Values at the places that Index names.
type SparseRow struct {
	Index  []int32
	Values []float64
}

// Gather adds c·r·x to row i of dst, which r must not name if dst is x.
func (r SparseRow) Gather(dst *Mat, i int, c float64, x *Mat) {
	if x.Cols == 1 {
		entries, stride, values, sum := x.Data, x.Stride, r.Values[:len(r.Index)], 0.0
		for k, j := range r.Index {
			sum += values[k] * entries[int(j)*stride]
		}
		dst.Data[i*dst.Stride] += c * sum
	} else if len(r.Index) > 0 && x.Cols > 0 {
		indexedRows(false, c, r, x, dst.from(i, 0).data[:x.Cols])
	}
}

// Scatter adds c·rᵀ times row i of x to dst. If dst is x, r must not name i.
func (r SparseRow) Scatter(dst *Mat, c float64, x *Mat, i int) {
	if x.Cols == 1 {
		entries, stride, values, weight := dst.Data, dst.Stride, r.Values[:len(r.Index)], c*x.Data[i*x.Stride]
		for k, j := range r.Index {
			entries[int(j)*stride] += values[k] * weight
		}
	} else if len(r.Index) > 0 && x.Cols > 0 {
		indexedRows(true, c, r, dst, x.from(i, 0).data[:dst.Cols])
	}
}

// indexedRowsPortable adds c·r·m to row, or with scatter set c·rᵀ·row to m.
func indexedRowsPortable(scatter bool, c float64, r SparseRow, m *Mat, row []float64) {
	for k, j := range r.Index {
		if scatter {
			Axpy(c*r.Values[k], row, m.Row(int(j)))
		} else {
			Axpy(c*r.Values[k], m.Row(int(j)), row)
		}
	}
}
