package umbridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/linop"
)

// Mul sets dst = A·x.
func (op *Operator) Mul(ctx context.Context, dst, x *mat.Dense) error {
	return op.MulIncremental(ctx, dst, x, false, nil)
}

// MulT sets dst = Aᵀ·x.
func (op *Operator) MulT(ctx context.Context, dst, x *mat.Dense) error {
	return op.MulIncremental(ctx, dst, x, true, nil)
}

// MulIncremental implements [linop.Incremental]. done may be nil.
func (op *Operator) MulIncremental(ctx context.Context, dst, x *mat.Dense, transpose bool, done func(lo, hi int) error) error {
	if err := linop.CheckShapes(dst, op, x, transpose); err != nil {
		return err
	}
	if transpose = transpose && !op.traits.Symmetric; transpose && !op.traits.Transpose {
		return linop.ErrNoTranspose
	}
	answers, probes := dense.Of(dst), dense.Of(x)
	var reporting sync.Mutex
	requests, running := errgroup.WithContext(ctx)
	requests.SetLimit(op.config.Concurrency)
	for j := 0; j < probes.Cols && running.Err() == nil; j++ {
		requests.Go(func() error {
			answer, err := op.product(running, probes.Col(j), transpose)
			if err != nil {
				return err
			}
			if len(answer) != answers.Rows {
				return fmt.Errorf("the UM-Bridge model's answer has the wrong length, %d where %d was expected", len(answer), answers.Rows)
			}
			reporting.Lock()
			defer reporting.Unlock()
			answers.SetCol(j, answer)
			if done == nil {
				return nil
			}
			return done(j, j+1)
		})
	}
	if err := requests.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (op *Operator) product(ctx context.Context, v []float64, transpose bool) ([]float64, error) {
	c := op.config
	body := map[string]any{"name": c.Model, "config": c.ModelConfig, "input": op.point}
	r := request{endpoint: endpoints[c.Kind], body: body, timed: true}
	r.maxBytes = maxInfoBytes + numberBytes*int64(max(op.outputs, op.cols))
	switch {
	case transpose:
		r.endpoint = "Gradient"
		body["outWrt"], body["inWrt"], body["sens"] = c.Output, c.Input, v
	case c.Kind == Jacobian:
		body["outWrt"], body["inWrt"], body["vec"] = c.Output, c.Input, v
	case c.Kind == Hessian:
		body["outWrt"], body["inWrt1"], body["inWrt2"], body["sens"], body["vec"] = c.Output, c.Input, c.Input, c.Sens, v
	default:
		input := slices.Clone(op.point)
		input[c.Input], body["input"] = v, input
		var reply struct{ Output [][]float64 }
		if err := op.client.call(ctx, r, &reply); err != nil || c.Output >= len(reply.Output) {
			return nil, err
		}
		return reply.Output[c.Output], nil
	}
	var reply struct{ Output []float64 }
	err := op.client.call(ctx, r, &reply)
	return reply.Output, op.explain(err)
}

// explain knows a fault of UM-Bridge's older Python servers.
func (op *Operator) explain(err error) error {
	e, stated := errors.AsType[*serverError](err)
	if !stated || e.Type != "InvalidOutput" || op.config.Kind != Hessian || strings.Contains(e.Message, fmt.Sprintf("declared %d ", op.cols)) {
		return err
	}
	return fmt.Errorf("%w; older versions of UM-Bridge's Python server wrongly expect a Hessian product to have the output's size: "+
		"upgrade it, or give serve_models error_checks=False", err)
}
