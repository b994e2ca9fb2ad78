package atomicfile

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// TestMain lets the test binary be a writer that is killed halfway.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "killed" {
		tryUnnamed = os.Args[2] == "unnamed"
		_ = Write(os.Args[3], func(w io.Writer) error {
			_ = text("half")(w)
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		})
	}
	m.Run()
}

func killWhileWriting(t *testing.T, kind, path string) {
	t.Helper()
	if out, err := exec.Command(os.Args[0], "killed", kind, path).CombinedOutput(); err == nil || len(out) > 0 {
		t.Fatalf("the writer ended with %v: %s", err, out)
	}
}

func TestKillLeavesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m")
	f := createUnnamed(filepath.Dir(path), 0o600)
	if f == nil {
		t.Skip("this file system has no unnamed files")
	}
	f.Close()
	must(t, Write(path, text("old")))
	killWhileWriting(t, "unnamed", path)
	expectOnly(t, path, "old")
}

func TestNextWriteRemovesWhatAKillLeft(t *testing.T) {
	tryUnnamed = false
	defer func() { tryUnnamed = true }()
	folder := t.TempDir()
	path, other := filepath.Join(folder, "m"), filepath.Join(folder, "other")
	killWhileWriting(t, "named", path)
	if left, _ := os.ReadDir(folder); len(left) != 1 {
		t.Fatalf("the kill left %v", left)
	}
	// A write to another file, which is under way meanwhile, is not disturbed.
	must(t, Write(other, func(io.Writer) error { return Write(path, text("new")) }))
	must(t, os.Remove(other))
	expectOnly(t, path, "new")
}
