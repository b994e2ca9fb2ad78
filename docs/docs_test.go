package docs

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fence = regexp.MustCompile("(?ms)^```([\\w ]*)\\n(.*?)^```$")
	link  = regexp.MustCompile(`\]\(([^)#:]*)(#[^)]*)?\)`)

	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// contents returns the text of the repository's files whose names end in suffix.
func contents(t *testing.T, suffix string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := filepath.WalkDir("..", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != ".." && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, suffix) {
			return err
		}
		text, err := os.ReadFile(path)
		texts[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

// TestBlocksRun runs the sh and python blocks of each page, in order, in an
// empty folder. A python block continues the ones before it.
func TestBlocksRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the command")
	}
	if exec.Command("python", "-c", "import scipy").Run() != nil {
		t.Skip("the pages need a python with SciPy, as scripts/test provides")
	}
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, "../cmd/matprobe").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	source, err := filepath.Abs("../python")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("PYTHONPATH", source)
	for page, text := range contents(t, ".md") {
		t.Run(filepath.Base(page), func(t *testing.T) { runBlocks(t, text) })
	}
}

func runBlocks(t *testing.T, text string) {
	folder, program := t.TempDir(), ""
	for _, block := range fence.FindAllStringSubmatch(text, -1) {
		var cmd *exec.Cmd
		switch block[1] {
		case "sh":
			cmd = exec.Command("bash", "-euo", "pipefail", "-c", block[2])
		case "python":
			program += block[2]
			cmd = exec.Command("python", "-c", program)
		default:
			continue
		}
		cmd.Dir = folder
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s\n%v\n%s", block[0], err, out)
		}
	}
}

// TestEveryBlockIsTested leaves no command in a block that nothing runs. Blocks
// of bash need a checkout and more tools, and python/tests/test_manual.py runs
// them. Blocks of Go, and those marked as excerpts, come from tested programs.
func TestEveryBlockIsTested(t *testing.T) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var sources strings.Builder
	for _, suffix := range []string{".go", ".py", ".m"} {
		for _, text := range contents(t, suffix) {
			sources.WriteString(squeeze(text))
		}
	}
	command := regexp.MustCompile(`(?m)^(matprobe|python|pip|go|cc|sbatch) `)
	for page, text := range contents(t, ".md") {
		for _, block := range fence.FindAllStringSubmatch(text, -1) {
			switch kind, body := block[1], block[2]; {
			case kind == "go" || strings.HasSuffix(kind, " excerpt"):
				if !strings.Contains(sources.String(), squeeze(body)) {
					t.Errorf("%s: no program holds\n%s", page, body)
				}
			case kind != "sh" && kind != "python" && kind != "bash" && command.MatchString(body):
				t.Errorf("%s: nothing runs\n%s", page, body)
			}
		}
	}
}

// anchors returns the fragments that lead to the headings of a page.
func anchors(text string) (fragments []string) {
	for _, title := range heading.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(title[1]), "")
		fragments = append(fragments, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return fragments
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := contents(t, ".md")
	for page, text := range pages {
		folder := filepath.Dir(page)
		if filepath.Base(page) == "page.md" {
			folder = filepath.Join("..", "docs") // it is the template of a page there
		}
		for _, target := range link.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
			path, fragment := page, target[2]
			if target[1] != "" {
				path = filepath.Join(folder, target[1])
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if fragment != "" && !slices.Contains(anchors(pages[path]), fragment) {
				t.Errorf("%s: %s has no heading %s", page, path, fragment)
			}
		}
	}
}
