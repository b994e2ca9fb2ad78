package sparse

// Degeneracy returns the least d for which the support can be emptied by
// removing, one after another, rows or columns that hold at most d places.
func (s Support) Degeneracy() int {
	byColumn, _ := s.T()
	lines := [2]Support{s, byColumn}
	type line struct{ kind, index int32 }
	var left [2][]int // places in each line; 0 once it is removed
	buckets := make([][]line, max(s.Widest(), byColumn.Widest())+1)
	for kind, of := range lines {
		left[kind] = make([]int, of.Rows)
		for i := range of.Rows {
			count := len(of.Row(i))
			left[kind][i], buckets[count] = count, append(buckets[count], line{int32(kind), int32(i)})
		}
	}
	degeneracy := 0
	for d := 1; d < len(buckets); d++ {
		for at := 0; at < len(buckets[d]); at++ { // the bucket grows as it is read
			l := buckets[d][at]
			if left[l.kind][l.index] == 0 {
				continue
			}
			left[l.kind][l.index], degeneracy = 0, d
			for _, crossing := range lines[l.kind].Row(int(l.index)) {
				if count := &left[1-l.kind][crossing]; *count > d {
					*count--
					buckets[*count] = append(buckets[*count], line{1 - l.kind, crossing})
				}
			}
		}
	}
	return degeneracy
}
