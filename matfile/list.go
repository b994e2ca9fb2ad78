package matfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/matprobe/matprobe/internal/parallel"
)

// ReadList reads matrices of one shape from a q×rows×cols array, from the
// variables of a file in their stored order, or from the files of a folder in
// natural order (m2 before m10, hidden files left out). The name is as for
// Read, and what follows a folder's name applies to each file. Sparse members
// stay sparse.
func ReadList(name string) ([]*Matrix, error) {
	path, want := splitName(name)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readFolder(path, want)
	}
	return withFile(path, func(src source) ([]*Matrix, error) { return readList(src, want) })
}

func readList(src source, want string) ([]*Matrix, error) {
	vars, want, err := listFor(src, want)
	if err != nil {
		return nil, err
	}
	isStack := func(v variable) bool { return len(v.shape) == 3 }
	members := filter(vars, func(v variable) bool { return !v.text })
	if want != "" || len(members) == 0 || slices.ContainsFunc(members, isStack) {
		v, err := choose(vars, want, asOperator)
		if err != nil {
			return nil, err
		}
		if isStack(v) && v.refusal == nil {
			list, err := readStack(v)
			return list, v.wrap(err)
		}
		members = []variable{v}
	}
	list := make([]*Matrix, len(members))
	for k, v := range members {
		if list[k], err = v.matrix(); err != nil {
			return nil, err
		}
	}
	return list, checkShapes(list, func(k int) string { return members[k].name })
}

// readStack splits a three-dimensional array along its first axis. The members share its memory.
func readStack(v variable) ([]*Matrix, error) {
	switch {
	case v.values == nil:
		return nil, fmt.Errorf("it is unclear which axis of this %s MATLAB array counts the matrices; save each as a variable of its own, or use a q×rows×cols .npy", formatShape(v.shape))
	case slices.Contains(v.shape, 0):
		return nil, fmt.Errorf("the array is empty (%s)", formatShape(v.shape))
	case v.shape[0] > maxMembers:
		return nil, fmt.Errorf("%d matrices are past the limit of %d", v.shape[0], maxMembers)
	}
	data, err := v.values()
	if err != nil {
		return nil, err
	}
	list := make([]*Matrix, 0, v.shape[0])
	size := v.shape[1] * v.shape[2]
	for k := range v.shape[0] {
		m, err := denseMatrix(v.shape[1:], data.slice(k*size, (k+1)*size))
		if err != nil {
			return nil, fmt.Errorf("member %d (counting from 0): %w", k, err)
		}
		list = append(list, m)
	}
	return list, nil
}

func readFolder(folder, want string) ([]*Matrix, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		if name := e.Name(); !strings.HasPrefix(name, ".") && name != "Thumbs.db" && name != "desktop.ini" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s: the folder holds no files", folder)
	}
	slices.SortStableFunc(names, compareNatural)

	list, errs := make([]*Matrix, len(names)), make([]error, len(names))
	parallel.Range(len(names), 16, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			list[k], errs[k] = withFile(filepath.Join(folder, names[k]), func(src source) (*Matrix, error) { return readMatrix(src, want) })
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	if err := checkShapes(list, func(k int) string { return names[k] }); err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	return list, nil
}

func checkShapes(list []*Matrix, name func(k int) string) error {
	for k, m := range list {
		if first := list[0]; m.Rows != first.Rows || m.Cols != first.Cols {
			return fmt.Errorf("the matrices must have one shape, but %s is %d×%d and %s is %d×%d",
				printable(name(0)), first.Rows, first.Cols, printable(name(k)), m.Rows, m.Cols)
		}
	}
	return nil
}

// compareNatural orders names as text, but runs of digits by their value.
func compareNatural(a, b string) int {
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, digits), strings.TrimLeft(b, digits)
		order := 0
		if restA != a && restB != b {
			x, y := strings.TrimLeft(a[:len(a)-len(restA)], "0"), strings.TrimLeft(b[:len(b)-len(restB)], "0")
			order, a, b = cmp.Or(len(x)-len(y), strings.Compare(x, y)), restA, restB
		} else {
			order, a, b = cmp.Compare(a[0], b[0]), a[1:], b[1:]
		}
		if order != 0 {
			return order
		}
	}
	return len(a) - len(b)
}
