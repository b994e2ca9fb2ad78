package umbridge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

var errTimeout = errors.New("no answer within the timeout")

// A queue times the requests that await an answer. A server may take them one
// at a time, in any order, and does not say which it has begun. So only the
// oldest is timed, and afresh whenever another is answered.
type queue struct {
	timeout time.Duration // 0 for none

	mu      sync.Mutex
	waiting []*place
	timer   *time.Timer
}

// A place is kept by a request through all its tries.
type place struct {
	cancel context.CancelCauseFunc // ends the present try
}

// try returns the context for one try, and the function that releases it.
func (q *queue) try(ctx context.Context, p *place) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	q.mu.Lock()
	defer q.mu.Unlock()
	if p.cancel == nil {
		q.waiting = append(q.waiting, p)
	}
	if p.cancel = cancel; q.waiting[0] == p {
		q.restart()
	}
	return ctx, func() { cancel(nil) }
}

func (q *queue) leave(p *place) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(other *place) bool { return other == p })
	q.restart()
}

func (q *queue) restart() {
	if q.timer != nil {
		q.timer.Stop()
	}
	if q.timeout > 0 && len(q.waiting) > 0 {
		cancel := q.waiting[0].cancel
		q.timer = time.AfterFunc(q.timeout, func() { cancel(errTimeout) })
	}
}
