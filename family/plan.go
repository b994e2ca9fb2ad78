package family

import (
	"cmp"
	"context"
	"fmt"

	"github.com/matprobe/matprobe/internal/memlimit"
	"github.com/matprobe/matprobe/linop"
)

// Forecast predicts what learning will cost.
type Forecast struct {
	Family     string   `json:"family"`
	Method     string   `json:"method"`
	Rows       int      `json:"rows"`
	Cols       int      `json:"cols"`
	Parameters int      `json:"parameters"`
	Products   int      `json:"products"`        // expected for the fit: typical, not a bound
	Check      int      `json:"check"`           // spent on checks besides
	WorstCase  *int     `json:"worst_case"`      // under a published bound; nil if none gives a number
	Bound      string   `json:"bound,omitempty"` // the published bound, in words
	Floor      int      `json:"floor"`           // needed by any method
	Read       int      `json:"read"`            // needed to read the whole matrix
	Memory     int64    `json:"memory"`          // bytes
	Notes      []string `json:"notes,omitempty"`
}

// Plan predicts what [Learn] would spend on a rows×cols operator that has a
// transpose.
func Plan(ctx context.Context, f Family, rows, cols int, opt Options) (Forecast, error) {
	j, err := prepare(ctx, f, rows, cols, linop.Traits{Transpose: true}, opt)
	if err != nil {
		return Forecast{}, err
	}
	p, cost := j.problem, j.cost
	plan := Forecast{
		Family: f.String(), Method: cmp.Or(cost.Method, p.Method), Rows: rows, Cols: cols, Parameters: cost.Parameters,
		Products: j.expectedProducts(), Check: opt.checks(), Bound: cost.Bound,
		Floor: min(max(cost.Floor, 1), p.readCost()), Read: p.readCost(), Memory: j.memory(), Notes: cost.Notes,
	}
	if cost.Describe != nil {
		plan.Notes = append(plan.Notes, cost.Describe()...)
	}
	if cost.WorstCase > 0 {
		plan.WorstCase = &cost.WorstCase
	}
	if j.readsAtOnce() {
		plan.Method, plan.Check = ReadMethod, min(plan.Check, 1)
	}
	if err := j.fitsMemory(); err != nil {
		plan.Notes = append(plan.Notes, err.Error())
	}
	return plan, nil
}

// expectedProducts returns the products that the fit will probably take.
func (j *job) expectedProducts() int {
	switch p := j.problem; {
	case j.readsAtOnce():
		return p.readCost()
	case p.Untargeted():
		return p.Budget
	case p.Budget > 0:
		return min(j.cost.Expected, p.Budget)
	}
	return j.cost.Expected
}

func (j *job) fitsMemory() error {
	if p := j.problem; j.memory() > p.Memory {
		return fmt.Errorf("%s of a %d×%d operator needs about %s of memory, but the limit is %s",
			j.family, p.Rows, p.Cols, memlimit.Format(j.memory()), memlimit.Format(p.Memory))
	}
	return nil
}
