package butterfly

import (
	"context"
	"errors"

	"github.com/matprobe/matprobe/family/internal/hier/arena"
	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/oracle"
)

// pilot is the middle method at one depth, with only one lane sampled.
type pilot struct {
	*middle
	lane *lane
	goal float64 // what the lane may miss
}

func (p pilot) settled() bool { return p.lane.width > 0 && p.lane.miss <= p.goal }

// cost returns the products that the middle method would take if every lane were
// like the pilot's.
func (r *toleranceRun) cost(p pilot) int { return r.strips(p.shape) * p.lane.width }

// search returns the pilot at the depth that promises the fewest products.
func (r *toleranceRun) search(ctx context.Context) (pilot, error) {
	// A pilot may stop where reading is cheaper, or where the user's cap ends.
	affordable := min(r.problem.Rows, r.problem.Cols)
	if r.capped() {
		affordable = min(affordable, r.oracle.Remaining())
	}
	best, err := r.runPilot(ctx, r.shape, affordable)
	if err != nil || r.family.Leaf > 0 {
		return best, err
	}
	for levels := best.direction(); levels != 0 && levels == best.direction(); {
		s, ok := best.shape.deeper(levels)
		if !ok {
			break
		}
		next, err := r.runPilot(ctx, s, min(affordable, int(worthMoving*float64(r.cost(best)))))
		if err != nil || !next.settled() {
			return best, err
		}
		best = next
	}
	return best, nil
}

// runPilot widens one central lane until it is accurate enough, or until all lanes
// would cost more than the given products at its width.
func (r *toleranceRun) runPilot(ctx context.Context, s shape, products int) (pilot, error) {
	m := newMiddle(r.prober, s, r.problem.PaidSides() == 1)
	p := pilot{m, m.lanes[s.nodes(colSide)/m.lanes[0].count/2], r.missGoal() / float64(len(m.lanes))}
	most := min(products/r.strips(s)+1, r.affordableRank(s, s.fullRank())+spareProbes)
	for !p.settled() {
		r.widen(p.lane, p.goal)
		p.lane.aim(min(max(p.lane.want, 2), most))
		if err := m.ask(ctx); errors.Is(err, oracle.ErrBudget) {
			break
		} else if err != nil {
			return p, err
		}
	}
	p.lane.want = p.lane.width
	return p, nil
}

// direction returns how many levels to add, 2 or −2, for fewer products, or 0.
//
// The rank of a block is taken to be a constant plus a term in proportion to its
// area, which halving the pilot's blocks reveals. Two more levels quarter that
// term and double the nodes.
func (p pilot) direction() int {
	blocks := p.strip(rowSide, p.lane.first).blocks
	loss := p.goal / float64(len(blocks))
	var whole, halved int
	for k := range blocks {
		answers := blocks[k].expand(arena.Heap, blocks[k].r)
		whole = max(whole, limit{anyRank, loss}.keep(dense.SingularValues(blocks[k].r)))
		for c := range 2 {
			halved = max(halved, limit{anyRank, loss / 2}.keep(dense.SingularValues(axis(answers.Rows).rows(answers, 1, c))))
		}
	}
	width, byArea := float64(p.lane.width), 2*float64(whole-halved)
	switch {
	case 2*(width-0.75*byArea) < worthMoving*width:
		return 2
	case (width+3*byArea)/2 < worthMoving*width:
		return -2
	}
	return 0
}
