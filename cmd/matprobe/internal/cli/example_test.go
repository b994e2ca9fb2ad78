package cli_test

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/matprobe/matprobe/cmd/matprobe/internal/cli"
)

// Messages go to the last stream, and the result is the exit status.
func ExampleMain() {
	status := cli.Main(context.Background(), []string{"learn"}, nil, io.Discard, os.Stdout)
	fmt.Println(status)
	// Output:
	// matprobe: learn needs FAMILY (see "matprobe learn --help")
	// 2
}
