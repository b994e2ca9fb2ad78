package atomicfile

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A temp is the file that is to become target. Where the system allows, it has
// no name until it is whole, so a killed process leaves nothing. Elsewhere, the
// next write to target removes what was left.
type temp struct {
	*os.File
	target, path string
	unnamed      bool
}

// tryUnnamed is switched off by tests.
var tryUnnamed = true

func createTemp(target string, mode fs.FileMode) (t temp, err error) {
	folder := filepath.Dir(target)
	t = temp{target: target, path: filepath.Join(folder, tempPrefix(target)+rand.Text()[:12]+".tmp")}
	if tryUnnamed {
		t.File = createUnnamed(folder, mode)
	}
	if t.unnamed = t.File != nil; !t.unnamed {
		t.File, err = os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	return t, err
}

// tempPrefix holds a hash, since the name of target may be as long as a name can be.
func tempPrefix(target string) string {
	return fmt.Sprintf(".matprobe-%.6x-", sha256.Sum256([]byte(filepath.Base(target))))
}

// commit makes t the target.
func (t temp) commit() error {
	if err := t.Sync(); err != nil {
		return err
	}
	if t.unnamed {
		if err := link(t.File, t.path); err != nil {
			return err
		}
	}
	if err := t.Close(); err != nil {
		return err
	}
	if err := os.Rename(t.path, t.target); err != nil {
		return err
	}
	// The file is whole even if its folder cannot be read or synced.
	if folder, err := os.Open(filepath.Dir(t.target)); err == nil {
		defer folder.Close()
		if !t.unnamed {
			t.removeLeftovers(folder)
		}
		_ = folder.Sync()
	}
	return nil
}

// removeLeftovers spares the temporary files of other targets. Their writers may
// be alive on another node, where no lock would show it.
func (t temp) removeLeftovers(folder *os.File) {
	names, _ := folder.Readdirnames(0)
	prefix := tempPrefix(t.target)
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			os.Remove(filepath.Join(folder.Name(), name))
		}
	}
}

// discard removes t, unless it has been committed.
func (t temp) discard() {
	t.Close()
	os.Remove(t.path)
}
