package sketch

// Trend is how an error has fallen as a sketch grew, oldest first.
type Trend []Point

// Point is an error, and the size of the sketch that gave it.
type Point struct {
	Size  int
	Error float64
}

// Add records the error at a size. It replaces an earlier one at that size.
func (t *Trend) Add(size int, err float64) {
	if n := len(*t); n > 0 && (*t)[n-1].Size == size {
		*t = (*t)[:n-1]
	}
	*t = append(*t, Point{size, err})
}

// Since returns the last point, and the latest that had at most the given share
// of its size; ok is false if there is none.
func (t Trend) Since(share float64) (then, now Point, ok bool) {
	for i := len(t) - 2; i >= 0; i-- {
		if now = t[len(t)-1]; float64(t[i].Size) <= share*float64(now.Size) {
			return t[i], now, true
		}
	}
	return Point{}, Point{}, false
}

// Stalled reports whether the error has not fallen by a fifth since the sketch
// had the given share of its size.
func (t Trend) Stalled(share float64) bool {
	then, now, ok := t.Since(share)
	return ok && now.Error > 0.8*then.Error
}
