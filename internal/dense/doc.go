// Package dense holds matprobe's dense linear algebra, real and complex. Assembly
// stays inside it.
//
// Every function accepts zero dimensions and padded strides, panics on shapes
// that do not agree, and gives the same bits whatever the number of threads.
//
// # Fields
//
// A [Mat] has a [Field], which its views, copies and factors inherit. A complex one has a
// second plane, of imaginary parts, at the stride of the first. Code that is written in
// whole-matrix operations serves both fields, under these rules:
//
//   - Wherever a name has T or Transpose, or a flag is called transpose, it means the
//     adjoint: [Mat.T], [Mat.TransposeFrom], [TMul], [MulT], [Gram], [Gemm], the solves and
//     ApplyQ. Likewise [SymEig] and [Mat.Symmetrize] mean Hermitian. Any other form is spelled
//     out with an [Op] ([Mat.As], [Mat.SetTo], [GemmC]) or the word Plain. A change of layout
//     alone needs [PlainTransposed].
//   - Operands may mix fields, and a real one is not copied to do so. A new result is complex
//     if any operand is. The field never depends on the values.
//   - To store a complex result in a real matrix panics. So make destinations with
//     FieldOf(a, b).New(rows, cols), or with [Field.Clone] where a copy is to be overwritten.
//     [New], [Wrap], [Eye] and [Of] are real.
//   - Whatever takes or returns entries as float64 panics on a complex matrix: At, Set, Row,
//     Col, SetCol, Dense, [Inner], [AddColDots], [AddMoments], LogDet and DetSign. Their twins
//     for either field are AtC, SetC, [InnerC] or [RealInner], [AddColInners], LogDetC and Det.
//     Real factors, norms, singular values and eigenvalues serve both fields as they are.
//   - The Data of a complex matrix is empty: an index into it panics, but range, len and copy
//     find nothing and say nothing, and reflect.DeepEqual is no [Equal]. Reach the numbers
//     through [Mat.Real] and [Mat.Imag], which are views, and make unusual views with [Mat.View].
//   - A vector of either field is a matrix of one row or column. The functions on slices are real.
//
// The diagonals of the triangles from QR, LQ and Cholesky are real. Interleaved numbers, as
// Go, gonum and files hold them, are copied in and out by [Deinterleave], [Interleave] and
// their wrappers.
package dense
