package umbridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

const (
	maxTries     = 8 // when a load balancer has no server for us, or the connection breaks
	maxSlowTries = 3 // when the timeout passes
	maxInfoBytes = 1 << 20
	numberBytes  = 64 // room for one number of an answer, however it is indented
)

// firstPause precedes the second try, and doubles for each after. Tests shorten it.
var firstPause = 100 * time.Millisecond

type client struct {
	base *url.URL
	http *http.Client

	products queue
}

func newClient(address string, connections int, timeout time.Duration) (*client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the UM-Bridge address must be a URL such as http://localhost:4242")
	}
	return &client{base: base, products: queue{timeout: timeout}, http: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: connections, IdleConnTimeout: time.Minute},
		// A redirect would send the user's vectors to a place that they did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// A request is a call of one endpoint.
type request struct {
	endpoint string
	body     any // nil for a GET
	maxBytes int64
	timed    bool
}

// passing is an error that another try may not meet.
type passing struct{ error }

// call decodes the answer to r into reply, trying again after a passing error.
func (c *client) call(ctx context.Context, r request, reply any) error {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return fmt.Errorf("UM-Bridge %s: %w", r.endpoint, err)
		}
	}
	waiting, p := new(queue), new(place)
	if r.timed {
		waiting = &c.products
	}
	defer waiting.leave(p)
	for try, slow := 1, 0; ; try++ {
		timed, release := waiting.try(ctx, p)
		text, err := c.fetch(timed, r, body)
		release()
		if err == nil {
			err = decode(text, reply)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errTimeout) {
			slow++
			err = passing{fmt.Errorf("%w of %v", errTimeout, waiting.timeout)}
		}
		switch {
		case err == nil:
			return nil
		case !errors.As(err, new(passing)):
			return fmt.Errorf("UM-Bridge %s: %w", r.endpoint, err)
		case try == maxTries || slow == maxSlowTries:
			return fmt.Errorf("UM-Bridge %s: gave up after %d tries: %w", r.endpoint, try, err)
		}
		select {
		case <-time.After(firstPause << (try - 1)):
		case <-ctx.Done():
		}
	}
}

func (c *client) fetch(ctx context.Context, r request, body []byte) ([]byte, error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base.JoinPath(r.endpoint).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if err != nil {
		if body == nil { // the first contact: a wrong address should be told at once
			return nil, err
		}
		return nil, broken(ctx, err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, r.maxBytes+1))
	switch {
	case err != nil:
		return nil, broken(ctx, err)
	case resp.StatusCode >= http.StatusBadGateway && resp.StatusCode <= http.StatusGatewayTimeout:
		return nil, passing{errors.New(resp.Status)}
	case resp.StatusCode != http.StatusOK:
		if err := stated(text); err != nil {
			return nil, err
		}
		// The C++ server puts the text of an exception in a header.
		return nil, fmt.Errorf("%s: %s", resp.Status, excerpt(resp.Header.Get("EXCEPTION_WHAT")+" "+string(text)))
	case int64(len(text)) > r.maxBytes:
		return nil, fmt.Errorf("the answer has the wrong length: over %d bytes", r.maxBytes)
	}
	return text, nil
}

func broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return passing{err}
}

// serverError is an error in the protocol's form.
type serverError struct{ Type, Message string }

func (e *serverError) Error() string { return excerpt(e.Type + ": " + e.Message) }

// stated returns the error that a server describes in the protocol's form, if any.
func stated(text []byte) error {
	var reply struct{ Error *serverError }
	if !bytes.Contains(text, []byte(`"error"`)) || json.Unmarshal(text, &reply) != nil || reply.Error == nil {
		return nil
	}
	return reply.Error
}

// notFinite matches how servers spell what JSON has no number for: Python's
// writes nan and inf, and that of C++ null.
var notFinite = regexp.MustCompile(`(?i)[\[,(]\s*[-+]?(nan|inf|infinity|null)\s*[\],)]`)

func decode(text []byte, reply any) error {
	if err := stated(text); err != nil {
		return err
	}
	err := json.Unmarshal(text, reply)
	// A null in a list of numbers would silently be left as zero.
	if err != nil || bytes.Contains(text, []byte("null")) {
		if match := notFinite.FindSubmatch(text); match != nil {
			return fmt.Errorf("the operator returned NaN or Inf (written %s)", match[1])
		}
	}
	if err != nil {
		return fmt.Errorf("the answer is not the JSON that the protocol sets out: %s", excerpt(string(text)))
	}
	return nil
}

// excerpt quotes a server's text on one short line.
func excerpt(text string) string {
	return fmt.Sprintf("%.300q", strings.Join(strings.Fields(text), " "))
}
