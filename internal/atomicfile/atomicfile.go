// Package atomicfile writes a file so that a failure, a full disk or a crash
// leaves the old content or the new, and never a part of either.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write fills a temporary file beside path, syncs it and renames it to path.
// An existing file keeps its permissions, and a symbolic link is followed. A
// device or a pipe is written directly. The writer is not buffered.
func Write(path string, fill func(io.Writer) error) error {
	if IsStream(path) {
		return explain(path, writeStream(path, fill))
	}
	return explain(path, replace(path, fill))
}

// Check reports whether Write could create path now. It changes nothing.
func Check(path string) error {
	if IsStream(path) {
		return nil // opening a pipe would block, and closing it would end its reader
	}
	t, err := begin(path)
	if err == nil {
		t.discard()
	}
	return explain(path, err)
}

// IsStream reports whether path is a device, a pipe or an open descriptor such
// as /dev/stdout, which must be written to and not replaced.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	// These lead to a regular file when the shell has redirected them.
	path = filepath.Clean(path)
	descriptor := standardStream(path) != nil || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
	return descriptor || !info.Mode().IsRegular()
}

func standardStream(path string) *os.File {
	return map[string]*os.File{"/dev/stdout": os.Stdout, "/dev/stderr": os.Stderr}[filepath.Clean(path)]
}

func writeStream(path string, fill func(io.Writer) error) error {
	if f := standardStream(path); f != nil {
		return fill(f) // opened anew, it would have a position of its own
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := fill(f); err != nil {
		return err
	}
	return f.Close()
}

func replace(path string, fill func(io.Writer) error) error {
	t, err := begin(path)
	if err != nil {
		return err
	}
	defer t.discard()
	if err := fill(t.File); err != nil {
		return err
	}
	return t.commit()
}

// begin creates the temporary file that is to become the file that path leads to.
func begin(path string) (t temp, err error) {
	target, err := followLinks(path)
	if err != nil {
		return t, err
	}
	old, err := os.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return createTemp(target, 0o666)
	case err != nil:
		return t, err
	case old.IsDir():
		return t, errors.New("it is a folder")
	}
	// A rename would override the protection of a read-only file.
	f, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return t, err
	}
	f.Close()
	if t, err = createTemp(target, old.Mode().Perm()); err == nil {
		_ = t.Chmod(old.Mode().Perm()) // undoes the umask, on file systems that have permissions
	}
	return t, err
}

// followLinks resolves symbolic links, also one whose target is yet to be written.
func followLinks(path string) (string, error) {
	if path == "" {
		return "", errors.New("the name is empty")
	}
	for range 40 {
		folder, base := filepath.Split(path)
		resolved, err := filepath.EvalSymlinks(folder + ".")
		if errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("the folder %s does not exist", filepath.Clean(folder))
		}
		if err != nil {
			return "", err
		}
		path = filepath.Join(resolved, base)
		link, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if path = link; !filepath.IsAbs(link) {
			path = resolved + string(filepath.Separator) + link
		}
	}
	return "", errors.New("too many symbolic links")
}

// explain names path in an error, in place of the temporary file.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
