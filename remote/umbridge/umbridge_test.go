package umbridge

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/matprobe/matprobe/linop"
)

func init() { firstPause = time.Millisecond }

// model has the inputs (s) and (a, b), and the outputs (s·a²·b) and (a + 2b, 3a + 4b, s·b).
func model(w http.ResponseWriter, r *http.Request) {
	var q struct {
		Name                          string
		Config                        map[string]any
		Input                         [][]float64
		Vec, Sens                     []float64
		OutWrt, InWrt, InWrt1, InWrt2 int
	}
	if r.URL.Path == "/Info" && r.Method == http.MethodGet {
		fmt.Fprint(w, `{"protocolVersion": 1.0, "models": ["forward"]}`)
		return
	}
	if err := json.NewDecoder(r.Body).Decode(&q); err != nil || q.Name != "forward" || q.Config == nil && r.URL.Path != "/ModelInfo" {
		http.Error(w, "Server got itself in trouble", http.StatusInternalServerError)
		return
	}
	var s, a, b float64
	if q.Input != nil {
		s, a, b = q.Input[0][0], q.Input[1][0], q.Input[1][1]
	}
	v, key, value := q.Vec, "output", any(nil)
	switch fmt.Sprintf("%s %d%d%d%d", r.URL.Path, q.OutWrt, q.InWrt, q.InWrt1, q.InWrt2) {
	case "/ModelInfo 0000":
		key, value = "support", map[string]bool{"Evaluate": true, "Gradient": true, "ApplyJacobian": true, "ApplyHessian": true}
	case "/InputSizes 0000":
		key, value = "inputSizes", []int{1, 2}
	case "/OutputSizes 0000":
		key, value = "outputSizes", []int{1, 3}
	case "/Evaluate 0000":
		value = [][]float64{{s * a * a * b}, {a + 2*b, 3*a + 4*b, s * b}}
	case "/ApplyJacobian 1100":
		value = []float64{v[0] + 2*v[1], 3*v[0] + 4*v[1], s * v[1]}
	case "/Gradient 1100":
		value = []float64{q.Sens[0] + 3*q.Sens[1], 2*q.Sens[0] + 4*q.Sens[1] + s*q.Sens[2]}
	case "/ApplyHessian 0011":
		value = []float64{q.Sens[0] * 2 * s * (b*v[0] + a*v[1]), q.Sens[0] * 2 * s * a * v[0]}
	}
	_ = json.NewEncoder(w).Encode(map[string]any{key: value})
}

// connect serves model, but lets fault answer the requests to endpoint if it likes.
func connect(t *testing.T, config Config, endpoint string, fault func(http.ResponseWriter, *http.Request) bool) (*Operator, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != endpoint || !fault(w, r) {
			model(w, r)
		}
	}))
	t.Cleanup(server.Close)
	config.URL = server.URL + "/"
	return Connect(t.Context(), config)
}

func answering(status int, text string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		fmt.Fprint(w, text)
		return true
	}
}

// entries returns A, or Aᵀ.
func entries(t *testing.T, op *Operator, transpose bool) (string, error) {
	out, in := op.Dims()
	if transpose {
		in, out = out, in
	}
	x, y := mat.NewDense(in, in, nil), mat.NewDense(out, in, nil)
	for i := range in {
		x.Set(i, i, 1)
	}
	err := linop.Apply(t.Context(), y, op, x, transpose)
	return fmt.Sprint(y.RawMatrix().Data), err
}

var jacobian = Config{Input: 1, Output: 1, Point: []float64{5, 2, 3}}

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		config Config
		a, at  string
	}{
		{Config{Input: 1, Output: 1}, "[1 2 3 4 0 0]", "[1 3 0 2 4 0]"},
		{Config{Input: 1, Output: 1, Kind: Evaluate, Point: []float64{5, 2, 3}}, "[1 2 3 4 0 5]", "[1 3 0 2 4 5]"},
		{jacobian, "[1 2 3 4 0 5]", "[1 3 0 2 4 5]"},
		{Config{Input: 1, Kind: Hessian, Point: []float64{5, 2, 3}, Concurrency: 2}, "[30 20 20 0]", "[30 20 20 0]"},
	} {
		op, err := connect(t, c.config, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		for transpose, want := range map[bool]string{false: c.a, true: c.at} {
			if got, err := entries(t, op, transpose); got != want || err != nil {
				t.Errorf("%+v: got %s, %v, want %s", c.config, got, err, want)
			}
		}
	}
}

func TestRequestsRunAtOnce(t *testing.T) {
	var together sync.WaitGroup
	together.Add(3)
	config := jacobian
	config.Concurrency = 3
	op, _ := connect(t, config, "/Gradient", func(http.ResponseWriter, *http.Request) bool {
		together.Done()
		together.Wait()
		return false
	})
	if got, err := entries(t, op, true); got != "[1 3 0 2 4 5]" {
		t.Error(got, err)
	}
}

func TestDeadServersAreRetried(t *testing.T) {
	var calls atomic.Int32
	op, _ := connect(t, jacobian, "/ApplyJacobian", func(w http.ResponseWriter, r *http.Request) bool {
		n := calls.Add(1)
		if n == 3 {
			panic(http.ErrAbortHandler)
		}
		return n < 3 && answering(501+int(n), "no server")(w, r)
	})
	if got, err := entries(t, op, false); got != "[1 2 3 4 0 5]" || calls.Load() != 5 {
		t.Error(got, err, calls.Load())
	}
}

func TestTimeout(t *testing.T) {
	config := jacobian
	config.Timeout = 20 * time.Millisecond
	op, _ := connect(t, config, "/ApplyJacobian", func(_ http.ResponseWriter, r *http.Request) bool {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		return true
	})
	_, err := entries(t, op, false)
	wantError(t, err, "after 3 tries: no answer within the timeout of 20ms")
}

// serial serves one product at a time, and goes on with those
// whose clients have left. It returns the number of requests for 24 products.
func serial(t *testing.T, workers int, duration func(request int32) time.Duration) (requests int32, err error) {
	synctest.Test(t, func(t *testing.T) {
		config := jacobian
		config.Concurrency, config.Timeout = workers, time.Minute
		op := &Operator{config: config, point: [][]float64{{5}, {2, 3}}, rows: 3, cols: 2}
		op.config.Model, op.config.Kind, op.config.ModelConfig = "forward", Jacobian, []byte("{}")
		op.client, _ = newClient("server", workers, config.Timeout)
		var (
			count   atomic.Int32
			serving sync.WaitGroup
			busy    = make(chan bool, 1)
		)
		op.client.http.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
			w, done := httptest.NewRecorder(), make(chan bool)
			serving.Go(func() {
				busy <- true
				time.Sleep(duration(count.Add(1)))
				model(w, r)
				<-busy
				close(done)
			})
			select {
			case <-done:
				return w.Result(), nil
			case <-r.Context().Done():
				return nil, r.Context().Err()
			}
		})
		err = op.Mul(t.Context(), mat.NewDense(3, 24, nil), mat.NewDense(2, 24, nil))
		serving.Wait()
		requests = count.Load()
	})
	return requests, err
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTimeInTheServersQueueDoesNotCount(t *testing.T) {
	for _, workers := range []int{1, 2, 16} {
		if requests, err := serial(t, workers, func(int32) time.Duration { return 55 * time.Second }); requests != 24 || err != nil {
			t.Errorf("%d workers: %d requests, %v", workers, requests, err)
		}
		oneSlow := func(request int32) time.Duration {
			return map[bool]time.Duration{false: 20 * time.Second, true: 70 * time.Second}[request == 3]
		}
		if requests, err := serial(t, workers, oneSlow); requests != 25 || err != nil {
			t.Errorf("%d workers and one slow product: %d requests, %v", workers, requests, err)
		}
		_, err := serial(t, workers, func(int32) time.Duration { return time.Hour })
		wantError(t, err, "after 3 tries: no answer within the timeout of 1m")
	}
}

func TestConnectWaitsForAQueuedJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said []string
		op := &Operator{config: Config{Model: "forward", ModelConfig: []byte("{}"), Notify: func(s string) { said = append(said, s) }}}
		op.client, _ = newClient("server", 1, time.Second)
		op.client.http.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
			time.Sleep(24 * time.Hour)
			w := httptest.NewRecorder()
			model(w, r)
			return w.Result(), r.Context().Err()
		})
		if err := op.findShape(t.Context()); err != nil || len(said) != 2 || !strings.Contains(said[0], "InputSizes") {
			t.Errorf("%v, having said %q", err, said)
		}
	})
}

func TestExceptionOfTheCppServer(t *testing.T) {
	op, _ := connect(t, jacobian, "/ApplyJacobian", func(w http.ResponseWriter, r *http.Request) bool {
		w.Header()["EXCEPTION_WHAT"] = []string{"no mesh"}
		return answering(500, "")(w, r)
	})
	_, err := entries(t, op, false)
	wantError(t, err, `500 Internal Server Error: "no mesh"`)
}

func TestHessianCheckOfThePythonServer(t *testing.T) {
	for message, serversFault := range map[string]bool{"declared 1 but returned 2": true, "declared 2 but returned 1": false} {
		text := fmt.Sprintf(`{"error": {"type": "InvalidOutput", "message": "Model %s."}}`, message)
		op, _ := connect(t, Config{Input: 1, Kind: Hessian, Point: []float64{5, 2, 3}}, "/ApplyHessian", answering(500, text))
		_, err := entries(t, op, false)
		if wantError(t, err, message); strings.Contains(err.Error(), "error_checks=False") != serversFault {
			t.Error(err)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("the error is %v, want one line with %q", err, want)
	}
}

func TestBadAnswers(t *testing.T) {
	for _, c := range []struct {
		status     int
		text, want string
		tries      int32
	}{
		{200, `{"output": [1.0, nan, 2.0] }`, "NaN", 1},
		{200, `{"output": [1.0, 2.0, -inf] }`, "Inf", 1},
		{200, `{"output":[null,1,2]}`, "NaN", 1},
		{200, `{"output": [1, 2]}`, "wrong length, 2 where 3", 1},
		{200, `<html>`, "not the JSON", 1},
		{200, strings.Repeat(" ", 2*maxInfoBytes), "wrong length", 1},
		{400, `{"error": {"type": "InvalidInput", "message": "no mesh"}}`, "InvalidInput: no mesh", 1},
		{500, "500 Internal Server Error\n\nServer got itself in trouble", "got itself in trouble", 1},
		{503, "", "after 8 tries: 503", 8},
	} {
		var tries atomic.Int32
		op, _ := connect(t, jacobian, "/ApplyJacobian", func(w http.ResponseWriter, r *http.Request) bool {
			tries.Add(1)
			return answering(c.status, c.text)(w, r)
		})
		_, err := entries(t, op, false)
		if wantError(t, err, c.want); tries.Load() != c.tries {
			t.Errorf("%s: %d tries", c.want, tries.Load())
		}
	}
}

func TestConnectRefuses(t *testing.T) {
	for _, c := range []struct {
		config               Config
		endpoint, text, want string
	}{
		{Config{}, "/Info", `{"protocolVersion": "0.9"}`, `version "0.9"`},
		{Config{}, "/Info", `{"protocolVersion": "1.0", "models": ["a", "b"]}`, `models: "a, b"`},
		{Config{}, "/ModelInfo", `{"support": {"Gradient": true}}`, "does not support Evaluate"},
		{Config{}, "/InputSizes", `{"inputSizes": [1000000000000]}`, "the limit is"},
		{Config{Model: "other"}, "", "", `models: "forward"`},
		{Config{Input: 2}, "", "", "none with index 2"},
		{Config{Kind: "curl"}, "", "", "evaluate, jacobian or hessian"},
		{Config{Kind: Jacobian}, "", "", "needs the point"},
		{Config{Point: []float64{1}}, "", "", "the point has 1 numbers"},
		{Config{Kind: Hessian, Output: 1, Point: []float64{1, 2, 3}}, "", "", "each of the output's 3 entries"},
		{Config{ModelConfig: []byte("{level: 1}")}, "", "", "not valid JSON"},
	} {
		_, err := connect(t, c.config, c.endpoint, answering(200, c.text))
		wantError(t, err, c.want)
	}
}
