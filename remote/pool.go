// Package remote reaches operators that live in other processes, through the
// worker protocol of docs/operators.md.
//
// [Start] runs workers or lets them connect, [Connect] talks to one on a pair
// of streams, and [Serve] and [Join] are the worker's end.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/linop"
)

// MaxWorkers is the most processes that a pool starts.
const MaxWorkers = 4096

// Config says where workers come from. [Start] needs Command, Listen or both.
type Config struct {
	// Command is run by the shell to start a worker. It talks on its stdin and
	// stdout, or if Listen is set, connects to the address in its environment.
	Command string

	// Workers is how many copies of Command run at once, or without a Command how
	// many workers are expected to connect. The default is 1.
	Workers int

	// Listen is where workers may connect at any time: "HOST:PORT", a port on
	// loopback ("PORT" or ":PORT", 0 for any), or the path of a Unix socket.
	Listen string

	// Token is the secret that admits a worker at Listen. The default is random.
	Token string

	// Timeout bounds each product, once its worker is up. Zero is no bound.
	Timeout time.Duration

	// Stderr receives what the workers print besides answers. Nil discards it.
	Stderr io.Writer

	// Notify receives notices for the user, such as how to connect or that a
	// worker was replaced. By default they go to Stderr.
	Notify func(notice string)
}

// Pool is an operator whose products are shared among workers. Calls take turns.
// If they are complex, multiply with [linop.ApplyC].
//
// A worker that dies or passes the timeout is replaced, and each vector of its
// share is tried at most three times in all.
type Pool struct {
	config  Config
	log     *logger
	hello   hello          // of the first worker
	host    *worker        // the one worker of Connect
	copied  linop.Operator // the host's matrix, if we multiply by it ourselves
	door    *door          // nil unless listening
	events  chan any
	closing context.Context
	close   context.CancelFunc
	tasks   sync.WaitGroup

	stallTested atomic.Bool

	// Only the holder of turn receives events and touches what follows.
	turn      sync.Mutex
	idle      []*worker
	busy      int
	processes map[*process]int // running, with the number of workers of each
	vacancies int              // processes to start when there is work
	pace      pace
	answered  bool
	broken    error
}

// The events, besides a finished *exchange.
type (
	joined struct{ *worker }
	exited struct{ *process }
	fatal  struct{ error }
)

var errClosed = errors.New("the workers have been closed")

func newPool(config Config) (*Pool, error) {
	if config.Timeout < 0 {
		return nil, fmt.Errorf("the timeout must be positive, not %v", config.Timeout)
	}
	p := &Pool{
		config:    config,
		log:       &logger{w: config.Stderr, notify: config.Notify, said: map[string]time.Duration{}},
		events:    make(chan any),
		processes: map[*process]int{},
		pace:      pace{width: 1},
	}
	p.closing, p.close = context.WithCancel(context.Background())
	return p, nil
}

// Start starts the workers and returns once the first has said hello; ctx
// bounds only that wait. The caller must close the pool.
func Start(ctx context.Context, config Config) (*Pool, error) {
	if config.Command == "" && config.Listen == "" {
		return nil, errors.New("workers need a command to start them or an address to connect to")
	}
	if config.Workers < 0 || config.Workers > MaxWorkers {
		return nil, fmt.Errorf("the number of workers must be from 1 to %d, not %d", MaxWorkers, config.Workers)
	}
	p, err := newPool(config)
	if err != nil {
		return nil, err
	}
	if config.Listen != "" {
		if err := p.listen(); err != nil {
			p.close()
			return nil, err
		}
	}
	if config.Command != "" {
		p.vacancies = max(1, config.Workers)
	}
	return p.awaitFirst(ctx)
}

// Connect returns the pool of one worker, a host, that writes to r and reads
// from w. Workers is how many vectors the host multiplies at once, and the
// Command, Listen and Token of config play no part. Close leaves both streams open.
func Connect(ctx context.Context, r io.Reader, w io.Writer, config Config) (*Pool, error) {
	p, err := newPool(config)
	if err != nil {
		return nil, err
	}
	widenBuffers(r, w)
	p.host = newWorker(r, w, func() {})
	go func() {
		h, err := readHello(p.host.r, p.log)
		if errors.Is(err, io.EOF) {
			err = errors.New("the input ended before the worker's hello line")
		} else if err == nil {
			p.copied, err = p.host.copyStored(h)
		}
		if err != nil {
			p.post(fatal{err})
			return
		}
		p.host.begin(h)
		p.post(joined{p.host})
	}()
	return p.awaitFirst(ctx)
}

func (p *Pool) awaitFirst(ctx context.Context) (*Pool, error) {
	for len(p.idle) == 0 {
		if _, err := p.next(ctx, true); err != nil {
			_ = p.Close()
			return nil, err
		}
	}
	return p, nil
}

// post hands an event to the holder of the turn, unless the pool closes first.
func (p *Pool) post(event any) {
	select {
	case p.events <- event:
	case <-p.closing.Done():
	}
}

// Send gives the host of [Connect] a frame that is not a request. It is safe
// during a product and after Close.
func (p *Pool) Send(frame HostFrame, body []byte) error {
	if p.host == nil {
		return errors.New("only a host takes frames other than requests")
	}
	return p.host.send(string(frame), len(body), body)
}

// Dims returns the shape that the workers declared.
func (p *Pool) Dims() (rows, cols int) { return int(p.hello.Rows), int(p.hello.Cols) }

// Traits returns what the workers declared, and how many of them are expected.
func (p *Pool) Traits() linop.Traits {
	t := p.hello.traits()
	t.Workers, t.Stored = p.config.Workers, p.copied
	return t
}

// Mul sets dst = A·x.
func (p *Pool) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return p.MulIncremental(ctx, dst, x, false, nil)
}

// MulT sets dst = Aᵀ·x.
func (p *Pool) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return p.MulIncremental(ctx, dst, x, true, nil)
}

// Close ends the workers and all that they started. It returns an error if one
// wrote past its last answer: see [ErrDoubtful].
func (p *Pool) Close() error {
	p.close()
	p.turn.Lock()
	defer p.turn.Unlock()
	var err error
	for _, w := range p.idle {
		if stray, _ := w.unasked(0); len(stray) > 0 && w.answered {
			err = w.lateSurplus(stray)
		}
		p.dismiss(w, true)
	}
	p.idle = nil
	for process := range p.processes {
		process.stop(0)
	}
	p.tasks.Wait()
	return err
}
