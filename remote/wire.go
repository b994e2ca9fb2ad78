package remote

import (
	"encoding/binary"
	"io"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/le"
)

// Every frame starts with a four-letter tag and a uint32.
const (
	headerSize = 8

	tagMul      = "MULN"
	tagMulT     = "MULT"
	tagSolve    = "SOLN"
	tagSolveT   = "SOLT"
	tagLogDet   = "LDET"
	tagDefinite = "DEFN"
	tagError    = "ERRN"
	tagErrorT   = "ERRT"
	tagByRows   = "ROWS"
	tagComplex  = "CPLX"
	tagCopy     = "COPY"
	tagOkay     = "OKAY"
	tagFail     = "FAIL"
)

// A HostFrame is the tag of a frame that only a host receives: see [Pool.Send].
type HostFrame string

// The frames that a host receives besides requests. It answers none of them.
const (
	Progress HostFrame = "PROG" // a JSON object
	Report   HostFrame = "REPT" // a JSON object
	Message  HostFrame = "MESG" // a line of text for the user
)

func writeFrame(w io.Writer, tag string, count int, body []byte) error {
	head := binary.LittleEndian.AppendUint32([]byte(tag), uint32(count))
	if len(body) <= 4<<10 { // one write wakes the reader once
		_, err := w.Write(append(head, body...))
		return err
	}
	if _, err := w.Write(head); err != nil {
		return err
	}
	_, err := w.Write(body)
	return err
}

func parseHeader(head []byte) (tag string, count int) {
	return string(head[:4]), int(binary.LittleEndian.Uint32(head[4:]))
}

// vectors is a reusable block in the order of the wire: one vector after another.
type vectors struct {
	field  dense.Field // a complex number is its real part and then its imaginary one
	single bool        // the wire carries float32
	f8     []float64
	f4     []float32
}

// reserve makes room for n numbers and returns their bytes.
func (v *vectors) reserve(n int) []byte {
	n *= v.field.Planes()
	v.f8 = dense.Resize(v.f8, n)
	if !v.single {
		return le.Bytes(v.f8)
	}
	v.f4 = dense.Resize(v.f4, n)
	return le.Bytes(v.f4)
}

// pack returns the bytes of the columns of x.
func (v *vectors) pack(x dense.Mat) []byte {
	body := v.reserve(x.Rows * x.Cols)
	if v.field == dense.Complex {
		dense.Interleave(dense.AsComplex(v.f8), x.Rows, x.As(dense.PlainTransposed))
	} else {
		rearrange(dense.Wrap(x.Cols, x.Rows, v.f8), x)
	}
	for i := range v.f4 {
		v.f4[i] = float32(v.f8[i])
	}
	return body
}

// unpack sets the columns of dst from the bytes that reserve returned.
func (v *vectors) unpack(dst dense.Mat) {
	for i, f := range v.f4 {
		v.f8[i] = float64(f)
	}
	if v.field == dense.Complex {
		dst.SetTo(dense.PlainTransposed, dense.FromComplex(dst.Cols, dst.Rows, dense.AsComplex(v.f8)))
	} else {
		rearrange(dst, dense.Wrap(dst.Cols, dst.Rows, v.f8))
	}
}

// rearrange is TransposeFrom, except that a single vector is plainly copied.
func rearrange(dst, src dense.Mat) {
	if n := src.Rows * src.Cols; min(src.Rows, src.Cols) == 1 && len(src.Data) == n && len(dst.Data) == n {
		copy(dst.Data, src.Data)
		return
	}
	dst.TransposeFrom(src)
}
