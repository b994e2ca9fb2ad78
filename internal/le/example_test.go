package le_test

import (
	"fmt"

	"github.com/matprobe/matprobe/internal/le"
)

func ExampleBytes() {
	v := []float64{1}
	fmt.Printf("% x\n", le.Bytes(v))
	le.Bytes(v)[7] |= 0x80 // the sign bit
	fmt.Println(v)
	// Output:
	// 00 00 00 00 00 00 f0 3f
	// [-1]
}
