package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/matprobe/matprobe/internal/dense"
	"github.com/matprobe/matprobe/internal/usage"
	"github.com/matprobe/matprobe/remote/umbridge"
)

type umbridgeFlags struct {
	config            umbridge.Config
	point, sens, json string
}

func (u *umbridgeFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&u.config.URL, "umbridge", "", "the operator is a model on the UM-Bridge server at `URL`")
	f.StringVar(&u.config.Model, "umbridge-model", "", "the model's `NAME`, if the server has several")
	f.StringVar((*string)(&u.config.Kind), "umbridge-kind", "", "`KIND` is evaluate, jacobian or hessian (default: jacobian with a point, else evaluate)")
	f.StringVar(&u.point, "umbridge-point", "", "differentiate at the point in `FILE`: all the model's inputs, end to end")
	f.StringVar(&u.sens, "umbridge-sens", "", "for hessian, `FILE` has a weight for each entry of the output")
	f.StringVar(&u.json, "umbridge-config", "", "the model's config, as `JSON`")
	f.IntVar(&u.config.Input, "umbridge-input", 0, "vary the model's input `I`, from 0")
	f.IntVar(&u.config.Output, "umbridge-output", 0, "observe the model's output `I`, from 0")
}

func (u *umbridgeFlags) check() error {
	c := u.config
	switch {
	case c.URL == "" && (c.Model+string(c.Kind)+u.point+u.sens+u.json != "" || c.Input != 0 || c.Output != 0):
		return usage.Errorf("the --umbridge-… flags need --umbridge URL")
	case u.json != "" && !json.Valid([]byte(u.json)):
		return usage.Errorf("--umbridge-config is not valid JSON")
	case c.Kind == "" || c.Kind == umbridge.Evaluate:
		return nil
	case c.Kind != umbridge.Jacobian && c.Kind != umbridge.Hessian:
		return usage.Errorf("--umbridge-kind must be evaluate, jacobian or hessian, not %q", c.Kind)
	case u.point == "":
		return usage.Errorf("--umbridge-kind %s needs --umbridge-point FILE", c.Kind)
	}
	return nil
}

func (u *umbridgeFlags) connect(ctx context.Context, c *console, workers int, timeout time.Duration, notify func(string)) (op *umbridge.Operator, err error) {
	config := u.config
	config.ModelConfig, config.Concurrency, config.Timeout, config.Notify = json.RawMessage(u.json), workers, timeout, notify
	if config.Point, err = c.readList(u.point); err != nil {
		return nil, err
	}
	if config.Sens, err = c.readList(u.sens); err != nil {
		return nil, err
	}
	return umbridge.Connect(ctx, config)
}

// readList reads one row or one column of numbers, or none if name is empty.
func (c *console) readList(name string) ([]float64, error) {
	if name == "" {
		return nil, nil
	}
	m, err := c.readReal(name)
	if err != nil {
		return nil, err
	}
	if rows, cols := m.Dims(); min(rows, cols) != 1 {
		return nil, fmt.Errorf("%s must hold one row or one column, not a %d×%d matrix", name, rows, cols)
	}
	return dense.Of(m).Clone().Data, nil
}
