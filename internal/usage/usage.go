// Package usage marks the errors in how a job was asked for.
package usage

import (
	"errors"
	"fmt"
)

// Err is matched by every error from [Errorf].
var Err = errors.New("wrong usage")

// Errorf formats an error that matches [Err].
func Errorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

type usageError struct{ error }

func (e usageError) Is(target error) bool { return target == Err }

func (e usageError) Unwrap() error { return e.error }
