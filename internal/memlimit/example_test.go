package memlimit_test

import (
	"fmt"

	"github.com/matprobe/matprobe/internal/memlimit"
)

func Example() {
	const n = 1 << 24
	if need := int64(8 * n * n); need > memlimit.Default() {
		fmt.Println("a dense copy needs", memlimit.Format(need))
	}
	// Output: a dense copy needs 2.3 PB
}
