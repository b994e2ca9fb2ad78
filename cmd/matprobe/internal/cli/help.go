package cli

import (
	"strings"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/gallery"
)

func familyHelp() string {
	var t table
	for _, e := range matprobe.Families() {
		names := make([]string, len(e.Methods))
		for i, m := range e.Methods {
			names[i] = m.Name
		}
		t.add("  "+e.Spelling, "%s [%s]", e.Summary, strings.Join(names, ", "))
	}
	return "FAMILY, with its methods, the default first (all have the method read too):\n" + t.String()
}

func operatorHelp() string {
	var t table
	for _, p := range gallery.Problems() {
		t.add("  "+p.Name, "%s", p.Summary)
	}
	return `OPERATOR is a matrix file (.mtx, .npy, .npz, .mat or text; write FILE:name for one
of several), a model file, or one of --exec, --listen, --stdio and --umbridge. It
may also be gallery:NAME,n=N, where NAME is one of
` + strings.TrimSuffix(t.String(), "\n")
}
