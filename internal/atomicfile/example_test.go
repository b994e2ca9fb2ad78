package atomicfile_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/matprobe/matprobe/internal/atomicfile"
)

// A write that fails leaves the file as it was.
func ExampleWrite() {
	folder, err := os.MkdirTemp("", "")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "model")
	for _, failure := range []error{nil, errors.New("interrupted")} {
		_ = atomicfile.Write(path, func(w io.Writer) error {
			_, err := fmt.Fprint(w, "failed: ", failure != nil)
			return errors.Join(err, failure)
		})
	}
	text, err := os.ReadFile(path)
	fmt.Println(string(text), err)
	// Output: failed: false <nil>
}
