package contract

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/usage"
)

// NoSize is what [Size] returns for a size that was left out.
const NoSize = -1

// Size parses s.Text as an optional size, at least least, followed by settings
// such as ",leaf=64". It stores each setting, a positive integer, through the
// pointer that has its name.
func Size(s family.Spec, least int, settings map[string]*int) (int, error) {
	size := NoSize
	if s.Text == "" {
		return size, nil
	}
	for i, field := range strings.Split(s.Text, ",") {
		key, value, named := strings.Cut(field, "=")
		var err error
		switch target := settings[strings.TrimSpace(key)]; {
		case !named && i == 0:
			size, err = integer(s, "the size", field, least)
		case named && target != nil:
			*target, err = integer(s, key, value, 1)
		default:
			err = usage.Errorf("%s has no setting %q", s.Name, field)
		}
		if err != nil {
			return 0, err
		}
	}
	return size, nil
}

// Rank is Size for a rank, which is at least 1, or 0 if it was left out.
func Rank(s family.Spec, settings map[string]*int) (int, error) {
	rank, err := Size(s, 1, settings)
	return max(rank, 0), err
}

// SpellTree spells a family that has a rank and a leaf size, as in "hss:8,leaf=64".
// One that is 0 is left out.
func SpellTree(name string, rank, leaf int) string {
	if rank != 0 {
		name += fmt.Sprintf(":%d", rank)
	}
	if leaf != 0 {
		name += fmt.Sprintf(",leaf=%d", leaf)
	}
	return name
}

// RequiredSize is Size for a family that cannot choose its own.
func RequiredSize(s family.Spec, least int) (int, error) {
	size, err := Size(s, least, nil)
	if err == nil && size == NoSize {
		err = usage.Errorf("%s needs a size, as in %s:4", s.Name, s.Name)
	}
	return size, err
}

// Bare returns an error unless nothing follows the name.
func Bare(s family.Spec) error {
	if s.Text != "" {
		return usage.Errorf("%s takes no size, but was given %q", s.Name, s.Text)
	}
	return nil
}

// File returns s.Text as the name of a file.
func File(s family.Spec) (string, error) {
	if s.Text == "" {
		return "", usage.Errorf("%s needs a file, as in %s:FILE", s.Name, s.Name)
	}
	return s.Text, nil
}

func integer(s family.Spec, what, text string, least int) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || int(n) < least {
		return 0, usage.Errorf("%s: %s must be a whole number from %d to 2147483647, not %q", s.Name, what, least, text)
	}
	return int(n), nil
}
