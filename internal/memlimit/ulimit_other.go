//go:build !linux

package memlimit

import "math"

func withinUlimit() uint64 { return math.MaxUint64 }
