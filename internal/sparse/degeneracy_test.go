package sparse

import (
	"testing"
)

func TestDegeneracy(t *testing.T) {
	const n = 30
	for name, c := range map[string]struct {
		in   func(i, j int) bool
		want int
	}{
		"empty":     {func(_, _ int) bool { return false }, 0},
		"full":      {func(_, _ int) bool { return true }, n},
		"band":      {func(i, j int) bool { return max(i-j, j-i) <= 2 }, 3},
		"arrowhead": {func(i, j int) bool { return i == j || i*j == 0 }, 2},
		"staircase": {func(i, j int) bool { return (i+1)*(j+1) <= n }, 5},
	} {
		s := Support{Rows: n, Cols: n, Start: []int{0}}
		for i := range n {
			for j := range n {
				if c.in(i, j) {
					s.Col = append(s.Col, int32(j))
				}
			}
			s.Start = append(s.Start, len(s.Col))
		}
		if got := s.Degeneracy(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
