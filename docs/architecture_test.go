package docs

import (
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/matprobe/matprobe"

type goPackage struct {
	Name, Dir, ImportPath     string
	Imports                   []string
	TestGoFiles, XTestGoFiles []string
}

// product returns the packages of the library and the command.
func product(t *testing.T) (packages []goPackage) {
	out, err := exec.Command("go", "list", "-json", "../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	aside := regexp.MustCompile(`^` + module + `/(bench|docs|examples|integration)\b`)
	for list := json.NewDecoder(strings.NewReader(string(out))); list.More(); {
		var p goPackage
		if err := list.Decode(&p); err != nil {
			t.Fatal(err)
		}
		if !aside.MatchString(p.ImportPath) {
			packages = append(packages, p)
		}
	}
	return packages
}

// layers returns the patterns in each row of the table of packages, top first.
func layers(t *testing.T) (rows [][]string) {
	text, err := os.ReadFile("architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(text), "| package | holds |")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, line := range strings.Split(table, "\n")[2:] {
		var row []string
		for _, name := range strings.Split(strings.Split(line, "|")[1], ",") {
			row = append(row, path.Join(module, strings.Trim(name, " `")))
		}
		rows = append(rows, row)
	}
	return rows
}

func TestImportsRunOneWay(t *testing.T) {
	rows := layers(t)
	layerOf := func(name string) int {
		return slices.IndexFunc(rows, func(row []string) bool {
			return slices.ContainsFunc(row, func(pattern string) bool {
				ok, _ := path.Match(pattern, name)
				return ok
			})
		})
	}
	for _, p := range product(t) {
		own := layerOf(p.ImportPath)
		if own < 0 {
			t.Errorf("architecture.md does not list %s", p.ImportPath)
		}
		for _, name := range p.Imports {
			if strings.HasPrefix(name, module) && layerOf(name) < own {
				t.Errorf("%s imports %s, which lies above it", p.ImportPath, name)
			}
		}
	}
}

func TestLibrariesStayInTheirPackages(t *testing.T) {
	homes := map[string]string{
		"github.com/spf13/cobra":         "cmd/matprobe/internal/cli",
		"github.com/schollz/progressbar": "cmd/matprobe/internal/cli",
		"gonum.org/v1/plot":              "cmd/matprobe/internal/cli",
		"gonum.org/v1/gonum/lapack":      "internal/dense",
	}
	for _, p := range product(t) {
		for _, name := range p.Imports {
			for library, home := range homes {
				if strings.HasPrefix(name, library) && p.ImportPath != path.Join(module, home) {
					t.Errorf("%s imports %s, which only %s should", p.ImportPath, name, home)
				}
			}
		}
	}
}

func TestEveryPublicPackageHasAnExample(t *testing.T) {
	runnable := regexp.MustCompile(`(?ms)^func Example.*// Output:`)
	for _, p := range product(t) {
		found := slices.ContainsFunc(slices.Concat(p.TestGoFiles, p.XTestGoFiles), func(name string) bool {
			text, err := os.ReadFile(filepath.Join(p.Dir, name))
			return err == nil && runnable.Match(text)
		})
		if !found && p.Name != "main" && !strings.Contains(p.ImportPath, "/internal/") {
			t.Errorf("%s has no runnable example", p.ImportPath)
		}
	}
}
