package covariance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/family"
	"github.com/matprobe/matprobe/family/pattern"
	"github.com/matprobe/matprobe/family/sum"
)

// firstShrinkage is where the search for one begins.
var firstShrinkage = slices.Index(shrinkages, 0.05)

// chooseSize returns f with the size of greatest held-out likelihood, and a note
// of what was compared. The likelihood can have plateaus, as when the variables lie
// on a grid, so the search goes on past the best in longer steps while that is cheap.
func (s *study) chooseSize(ctx context.Context, f family.Family) (best family.Family, v validation, note string, err error) {
	n, count := s.all.z.Rows, s.all.z.Cols
	size, largest, weight := 1, max(1, n/2), nestedWork
	switch f := f.(type) {
	case pattern.Banded:
		size, largest, weight = 0, n-1, 1
	case sum.Family:
		if largest = max(1, n-1); !isFactorModel(f) {
			weight *= nestedWork * nestedWork // its projection iterates
		}
	}
	var scores []string
	for start, past, work := firstShrinkage, 0, 0; past < patience || work < searchWork; {
		sized, err := matprobe.Parse(withSize(f.String(), size))
		if err != nil {
			return nil, v, "", err
		}
		if err := enoughSamples(s.all, sized, s.Precision); errors.Is(err, ErrDegenerate) && best != nil {
			break
		}
		trial, err := s.validate(ctx, sized, start)
		if err != nil {
			return nil, v, "", err
		}
		scores = append(scores, fmt.Sprintf("%d: %.6g", size, trial.heldOut.mean()))
		if past++; trial.heldOut.mean() > v.heldOut.mean()+negligibleLoss || best == nil {
			best, v, past = sized, trial, 0
		}
		if trial.shrinkage > 0 {
			start = trial.shrinkage
		}
		if size == largest {
			break
		}
		step := 1 + size/5
		if past >= patience || weight > 1 && size >= wideSize/2 {
			step = 1 + size/2
		}
		size = min(size+step, largest)
		work += weight * len(s.folds) * n * size * (count + size) * (1 + size/wideSize)
	}
	return best, v, "the size was chosen by the held-out log-likelihood of a sample; " + strings.Join(scores, ", "), nil
}

func withSize(spelling string, size int) string {
	if name, settings, ok := strings.Cut(spelling, ","); ok {
		return fmt.Sprintf("%s:%d,%s", name, size, settings)
	}
	return fmt.Sprintf("%s:%d", spelling, size)
}
