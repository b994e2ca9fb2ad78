package oracle_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/matprobe/matprobe/oracle"
)

func TestUnknownErrorIsNullInJSON(t *testing.T) {
	e := oracle.Interval{Estimate: 2, Low: math.NaN(), High: math.Inf(1), Relative: math.NaN()}
	text, err := json.Marshal(e)
	if err != nil || string(text) != `{"estimate":2,"low":null,"high":null,"relative":null}` {
		t.Fatalf("got %s, %v", text, err)
	}
	var back oracle.Interval
	if err := json.Unmarshal(text, &back); err != nil || back.Estimate != 2 || !math.IsNaN(back.Low) {
		t.Errorf("got %+v, %v", back, err)
	}
}
