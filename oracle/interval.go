package oracle

import (
	"encoding/json"
	"math"

	"github.com/matprobe/matprobe/internal/oracle"
)

// Interval is an estimate of ‖A − B‖_F, with a 95% interval. What is not known
// is NaN, and null in JSON.
type Interval struct {
	Estimate, Low, High float64
	Relative            float64 // Estimate/‖A‖_F
}

type intervalJSON struct {
	Estimate *float64 `json:"estimate"`
	Low      *float64 `json:"low"`
	High     *float64 `json:"high"`
	Relative *float64 `json:"relative"`
}

// MarshalJSON implements [json.Marshaler].
func (e Interval) MarshalJSON() ([]byte, error) {
	known := func(v float64) *float64 {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
		return &v
	}
	return json.Marshal(intervalJSON{known(e.Estimate), known(e.Low), known(e.High), known(e.Relative)})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (e *Interval) UnmarshalJSON(text []byte) error {
	*e = Interval(oracle.Unmeasured())
	return json.Unmarshal(text, &intervalJSON{&e.Estimate, &e.Low, &e.High, &e.Relative})
}
