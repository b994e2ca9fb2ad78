// Package umbridge makes an operator of a model served over UM-Bridge 1.0: the
// model itself if it is linear, or its Jacobian or Hessian at a point.
package umbridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/matprobe/matprobe/linop"
)

// Kind says which matrix of a model is wanted.
type Kind string

// The kinds of operator.
const (
	Evaluate Kind = "evaluate" // a linear model; Gradient, if served, is the transpose
	Jacobian Kind = "jacobian" // ApplyJacobian; Gradient, if served, is the transpose
	Hessian  Kind = "hessian"  // ApplyHessian, which is symmetric
)

// maxNumbers bounds the lengths of a model's inputs, and of its outputs, in all.
const maxNumbers = 1 << 27

// Config names a model and the operator to make of it.
type Config struct {
	URL   string
	Model string // may be empty if the server has only one

	// Kind is by default Jacobian if there is a Point, and Evaluate if not.
	Kind Kind

	// Input and Output pick one of the model's input and output vectors, from 0.
	Input, Output int

	// Point is all the model's inputs, end to end. Jacobian and Hessian need it.
	// Evaluate takes from it the inputs other than Input, which are otherwise zero.
	Point []float64

	// Sens weights the entries of the output for Hessian. An output of one entry
	// needs none.
	Sens []float64

	ModelConfig json.RawMessage // the "config" of every request; {} by default
	Concurrency int             // requests at once; 1 by default

	// Timeout is the longest that the server may go without answering any
	// product. There is none by default, and none for Connect.
	Timeout time.Duration

	// Notify, if set, is told when Connect has to wait.
	Notify func(message string)
}

// Operator is a matrix whose products are UM-Bridge requests, one for each
// vector. Those that meet a broken connection, the timeout or status 502, 503 or
// 504 are tried again a bounded number of times.
type Operator struct {
	config     Config
	client     *client
	point      [][]float64
	rows, cols int
	outputs    int // numbers in all outputs
	traits     linop.Traits
}

// Connect asks the server about the model. It spends no product.
func Connect(ctx context.Context, config Config) (*Operator, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	c, err := newClient(config.URL, config.Concurrency, config.Timeout)
	if err != nil {
		return nil, err
	}
	op := &Operator{config: config, client: c}
	for _, step := range []func(context.Context) error{op.findModel, op.findSupport, op.findShape} {
		if err := step(ctx); err != nil {
			op.Close()
			return nil, err
		}
	}
	return op, nil
}

func (c *Config) complete() error {
	if c.Kind == "" && c.Point != nil {
		c.Kind = Jacobian
	}
	c.Kind, c.Concurrency = cmp.Or(c.Kind, Evaluate), cmp.Or(c.Concurrency, 1)
	if len(c.ModelConfig) == 0 {
		c.ModelConfig = json.RawMessage("{}")
	}
	switch {
	case endpoints[c.Kind] == "":
		return fmt.Errorf("the kind of UM-Bridge operator must be evaluate, jacobian or hessian, not %q", c.Kind)
	case c.Kind != Evaluate && c.Point == nil:
		return fmt.Errorf("the %s needs the point at which it is taken", c.Kind)
	case !json.Valid(c.ModelConfig):
		return errors.New("the UM-Bridge model's config is not valid JSON")
	case c.Concurrency < 0 || c.Timeout < 0:
		return errors.New("the number of UM-Bridge requests at once and the timeout must be positive")
	}
	return nil
}

var endpoints = map[Kind]string{Evaluate: "Evaluate", Jacobian: "ApplyJacobian", Hessian: "ApplyHessian"}

// patience is how long Connect waits before it says so.
const patience = 5 * time.Second

// inquire calls an endpoint that describes the model. It has no timeout, since
// a load balancer may queue a cluster job to find the answer.
func (op *Operator) inquire(ctx context.Context, endpoint string, body, reply any) error {
	done := make(chan error, 1)
	go func() {
		done <- op.client.call(ctx, request{endpoint: endpoint, body: body, maxBytes: maxInfoBytes}, reply)
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(patience):
	}
	if op.config.Notify != nil {
		op.config.Notify(fmt.Sprintf("waiting for the UM-Bridge server to answer %s; a load balancer may have queued a job for it", endpoint))
	}
	return <-done
}

func (op *Operator) findModel(ctx context.Context) error {
	var info struct {
		ProtocolVersion json.Number // a string by the specification, a number in practice
		Models          []string
	}
	if err := op.inquire(ctx, "Info", nil, &info); err != nil {
		return err
	}
	if v, _ := info.ProtocolVersion.Float64(); v != 1 {
		return fmt.Errorf("the server speaks UM-Bridge version %.20q, and matprobe speaks 1.0", info.ProtocolVersion)
	}
	if op.config.Model == "" && len(info.Models) == 1 {
		op.config.Model = info.Models[0]
	}
	if !slices.Contains(info.Models, op.config.Model) {
		return fmt.Errorf("name one of the server's UM-Bridge models: %s", excerpt(strings.Join(info.Models, ", ")))
	}
	return nil
}

func (op *Operator) findSupport(ctx context.Context) error {
	var info struct{ Support map[string]bool }
	if err := op.inquire(ctx, "ModelInfo", map[string]any{"name": op.config.Model}, &info); err != nil {
		return err
	}
	if needed := endpoints[op.config.Kind]; !info.Support[needed] {
		return fmt.Errorf("the UM-Bridge model %q does not support %s", op.config.Model, needed)
	}
	op.traits = linop.Traits{Transpose: op.config.Kind != Hessian && info.Support["Gradient"], Symmetric: op.config.Kind == Hessian}
	op.traits.Workers = op.config.Concurrency
	return nil
}

func (op *Operator) findShape(ctx context.Context) error {
	c := &op.config
	var sizes struct{ InputSizes, OutputSizes []int }
	for _, endpoint := range []string{"InputSizes", "OutputSizes"} {
		if err := op.inquire(ctx, endpoint, map[string]any{"name": c.Model, "config": c.ModelConfig}, &sizes); err != nil {
			return err
		}
	}
	inputs, err := total("input", sizes.InputSizes, c.Input)
	if err != nil {
		return err
	}
	if op.outputs, err = total("output", sizes.OutputSizes, c.Output); err != nil {
		return err
	}
	op.rows, op.cols = sizes.OutputSizes[c.Output], sizes.InputSizes[c.Input]

	point := slices.Clone(c.Point)
	if point == nil {
		point = make([]float64, inputs)
	}
	if len(point) != inputs {
		return fmt.Errorf("the point has %d numbers, and the model's inputs have %d in all", len(point), inputs)
	}
	for _, size := range sizes.InputSizes {
		op.point, point = append(op.point, point[:size]), point[size:]
	}
	if c.Kind == Hessian {
		if c.Sens == nil && op.rows == 1 {
			c.Sens = []float64{1}
		}
		if len(c.Sens) != op.rows {
			return fmt.Errorf("the hessian needs a weight (sens) for each of the output's %d entries, and has %d", op.rows, len(c.Sens))
		}
		op.rows = op.cols
	}
	return nil
}

// total checks the sizes of a model's inputs or outputs and returns their sum.
func total(what string, sizes []int, chosen int) (int, error) {
	if chosen < 0 || chosen >= len(sizes) || sizes[chosen] == 0 {
		return 0, fmt.Errorf("the UM-Bridge model has %d %ss, and none with index %d that holds a number", len(sizes), what, chosen)
	}
	sum := 0
	for _, size := range sizes {
		if size < 0 || size > maxNumbers-sum {
			return 0, fmt.Errorf("the UM-Bridge model has an %s of size %d, and the limit is %d numbers in all", what, size, maxNumbers)
		}
		sum += size
	}
	return sum, nil
}

// Close releases the connections to the server.
func (op *Operator) Close() { op.client.http.CloseIdleConnections() }

// Dims returns the shape of the operator.
func (op *Operator) Dims() (rows, cols int) { return op.rows, op.cols }

// Traits tells whether there is a transpose, and whether it is symmetric.
func (op *Operator) Traits() linop.Traits { return op.traits }
