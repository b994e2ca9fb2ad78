package familytest_test

import (
	"testing"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family/internal/familytest"
)

func TestEveryFamily(t *testing.T) {
	for _, e := range matprobe.Families() {
		for _, spelling := range e.Examples {
			t.Run(spelling, func(t *testing.T) { familytest.Run(t, matprobe.Families(), spelling) })
		}
	}
}
