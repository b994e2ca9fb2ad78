package dense

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/matprobe/matprobe/internal/parallel"
)

const (
	// screenGroup is how many rows are compared at once. For each pair of columns a
	// group has two bytes for each row, with 128 standing for zero.
	screenGroup = 128

	// screenTile is about how many bytes of a screen stay in the nearest cache.
	screenTile = 24 << 10

	// rowLength and queryLength are the lengths at which vectors are rounded.
	// Their product fits in 16 bits, with room for what rounding adds.
	rowLength, queryLength = 127, 200
)

// Screen holds the directions of the rows of a matrix in 8 bits an entry. It
// finds the few that may be near a vector much faster than a product could.
type Screen struct {
	Inverse []float64 // 1 over the length of each row

	bytes      []byte
	groupBytes int
	tileGroups int
}

// NewScreen returns the screen of x, which is not empty.
func NewScreen(x Mat) *Screen {
	x.mustBeReal()
	groups, size := (x.Rows+screenGroup-1)/screenGroup, (x.Cols+1)/2*2*screenGroup
	s := &Screen{Make[float64](x.Rows), make([]byte, groups*size), size, max(1, screenTile/size)}
	parallel.Range(x.Rows, 32*screenGroup, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row, square := x.Row(i), math.SmallestNonzeroFloat64
			for _, v := range row {
				square += v * v
			}
			s.Inverse[i] = 1 / math.Sqrt(square)
		}
		for i := lo; i < hi; i++ {
			row, to, scale := x.Row(i), s.bytes[i/screenGroup*size+2*(i%screenGroup):], rowLength*s.Inverse[i]
			for j := 0; j < len(row); j += 2 {
				to[j*screenGroup], to[j*screenGroup+1] = byte(int(128.5+scale*row[j])), byte(int(128.5+scale*row[min(j+1, len(row)-1)]))
			}
		}
	})
	return s
}

// Tiles returns the number of runs of rows into which the screen is cut. Many
// queries are quickest if each tile in turn sees them all.
func (s *Screen) Tiles() int { return (len(s.bytes)/s.groupBytes + s.tileGroups - 1) / s.tileGroups }

// Near appends the rows of a tile whose inner product with q, were they of length
// 1, may exceed least in magnitude. It misses one only if rounding errs by four
// standard deviations, and gives the same rows on every processor.
func (s *Screen) Near(rows []int, tile int, q *Query, least float64) []int {
	var buffer [screenTile / 2 / 32]uint32
	lo := tile * s.tileGroups
	hi := min(lo+s.tileGroups, len(s.bytes)/s.groupBytes)
	found := buffer[:(hi-lo)*screenGroup/32]
	match(found, s.bytes[lo*s.groupBytes:hi*s.groupBytes], q.entries, q.bias, int(max(-1, min(least*q.scale-q.slack, math.MaxInt16))))
	for w, word := range found {
		for ; word != 0; word &= word - 1 {
			if i := lo*screenGroup + 32*w + bits.TrailingZeros32(word); i < len(s.Inverse) {
				rows = append(rows, i)
			}
		}
	}
	return rows
}

// Query is a vector rounded for a [Screen].
type Query struct {
	entries []int8  // an even number
	bias    int     // cancels the offset of the screen's bytes
	scale   float64 // an inner product of bytes, over that with a row of length 1
	slack   float64 // four standard deviations of its rounding error
}

// Set rounds v, which is not zero. Each pair of entries adds up to 128 at most,
// so that its product with two bytes does not overflow.
func (q *Query) Set(v []float64) {
	var widest float64
	for j := 0; j < len(v); j += 2 {
		if pair := math.Abs(v[j]) + math.Abs(v[min(j+1, len(v)-1)]); pair > widest {
			widest = pair
		}
	}
	length := math.Sqrt(Dot(v, v))
	scale := min(127/widest, queryLength/length)
	*q = Query{entries: q.entries[:0], scale: rowLength * scale, slack: 4 * math.Hypot(rowLength, scale*length) / math.Sqrt(12)}
	for _, entry := range v {
		rounded := int(128.5+scale*entry) - 128
		q.entries, q.bias = append(q.entries, int8(rounded)), q.bias-128*rounded
	}
	if len(v)%2 == 1 {
		q.entries = append(q.entries, 0)
	}
}

// matchPortable sets bit j of found if |bias + row j · entries| > cut. It keeps
// four sums in each 64-bit word.
func matchPortable(found []uint32, rows []byte, entries []int8, bias, cut int) {
	const lanes, low, zero = 0x0001000100010001, 0x00ff00ff00ff00ff, 1 << 15
	clear(found)
	for first := 0; first < 32*len(found); first += screenGroup {
		var sums [screenGroup / 4]uint64
		for k := 0; k < len(entries); k += 2 {
			even, odd, pair := uint64(entries[k]), uint64(entries[k+1]), (*[2 * screenGroup]byte)(rows)
			for w := range sums {
				word := binary.LittleEndian.Uint64(pair[8*w:])
				sums[w] += (word&low)*even + (word>>8&low)*odd
			}
			rows = rows[2*screenGroup:]
		}
		for w, sum := range sums {
			sum += uint64(zero+bias) * lanes
			for j := first + 4*w; j < first+4*w+4; j, sum = j+1, sum>>16 {
				if score := int(uint16(sum)) - zero; score > cut || -score > cut {
					found[j/32] |= 1 << (j % 32)
				}
			}
		}
	}
}
