package matprobe_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/internal/testkit"
)

var ctx = context.Background()

// examples returns small instances of every row of the table.
func examples(t testing.TB) (spellings []string) {
	for _, e := range matprobe.Families() {
		if len(e.Examples) == 0 && e.Decode != nil { // auto has no members of its own
			t.Errorf("%s has no example", e.Name)
		}
		spellings = append(spellings, e.Examples...)
	}
	return spellings
}

func example(t testing.TB, spelling string, rows, cols int) matprobe.Family {
	t.Helper()
	f, err := matprobe.Families().Parse(spelling, testkit.MadeUpFiles(rows, cols, 1))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEveryFamilyHasAPlan(t *testing.T) {
	for _, spelling := range examples(t) {
		p, err := matprobe.Plan(ctx, example(t, spelling, 2000, 2000), 2000, 2000, matprobe.Options{})
		if err != nil || p.Floor < 1 || p.Products < p.Floor || p.Products > p.Read || p.Memory < 8*int64(p.Parameters) {
			t.Errorf("%s: %+v, %v", spelling, p, err)
		}
	}
}

func TestBadSpellingsNameTheCause(t *testing.T) {
	for spelling, want := range map[string]string{
		"":                             "unknown family",
		"lowrnk:3":                     `unknown family "lowrnk"`,
		"lowrank:x":                    `not "x"`,
		"lowrank:-1":                   `not "-1"`,
		"lowrank:2.5":                  "whole number",
		"lowrank:99999999999999999999": "whole number",
		"lowrank:3,leaf=4":             `no setting "leaf=4"`,
		"diagonal:3":                   "takes no size",
		"blockdiag":                    "needs a size",
		"pattern":                      "needs a file",
	} {
		if _, err := matprobe.Parse(spelling); !errors.Is(err, family.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", spelling, err, want)
		}
	}
}

// Whatever parses is spelled back in a form that parses to the same family.
func FuzzParse(f *testing.F) {
	for _, spelling := range append(examples(f), "lowrank", " Banded:2 ", "hodlr:8,leaf=64", "hss,leaf=3", "+lowrank:2", "a+b+lowrank", "pattern:a+b,c:d") {
		f.Add(spelling)
	}
	files := testkit.MadeUpFiles(4, 4, 1)
	f.Fuzz(func(t *testing.T, spelling string) {
		first, err := matprobe.Families().Parse(spelling, files)
		if err != nil {
			return
		}
		if second, err := matprobe.Families().Parse(first.String(), files); err != nil || second.String() != first.String() {
			t.Errorf("%q is spelled %q, which parses to %v, %v", spelling, first, second, err)
		}
	})
}
