package remote

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	maxFailText = 64 << 10
	strayWait   = 20 * time.Millisecond
)

// ErrDoubtful is wrapped by the error for surplus numbers that came so late that
// the answer before them, which they show to be wrong, had been taken.
var ErrDoubtful = errors.New("an earlier answer is in doubt")

var errProtocol = errors.New("the worker broke the protocol")

// A worker is our end of the byte stream to one worker.
type worker struct {
	hello
	process *process // nil unless we started it
	hangUp  func()   // closes the worker's input, and may close its output

	r        *bufio.Reader
	received atomic.Int64
	readable chan error // gets a value when r has a byte or has ended
	w        io.Writer
	writing  sync.Mutex

	request, answer vectors
	answered        bool // at least once
	hungUp          bool
}

// lostError means that a worker died or hung, so that another may do better.
type lostError struct{ error }

// failError is a worker's FAIL.
type failError string

func (e failError) Error() string { return "the operator failed: " + string(e) }

func newWorker(r io.Reader, w io.Writer, hangUp func()) *worker {
	wk := &worker{w: w, hangUp: hangUp, readable: make(chan error, 1)}
	wk.r = bufio.NewReaderSize(countingReader{r, &wk.received}, maxLine)
	return wk
}

type countingReader struct {
	r io.Reader
	n *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n.Add(int64(n))
	return n, err
}

func (w *worker) greet(banner io.Writer) error {
	h, err := readHello(w.r, banner)
	if err == nil {
		w.begin(h)
	}
	return err
}

// begin readies a worker that has said hello for requests.
func (w *worker) begin(h hello) {
	w.hello = h
	w.request = vectors{field: h.field(), single: h.single()}
	w.answer = w.request
	w.watch()
}

// watch waits in the background for the next byte, so that one that nobody
// asked for is noticed.
func (w *worker) watch() {
	if w.r.Buffered() > 0 {
		w.readable <- nil
		return
	}
	go func() {
		_, err := w.r.Peek(1)
		w.readable <- err
	}()
}

// unasked returns what the worker writes within wait although it owes nothing,
// and whether its output has ended.
func (w *worker) unasked(wait time.Duration) (stray []byte, ended bool) {
	var err error
	if len(w.readable) > 0 {
		err = <-w.readable
	} else if wait <= 0 {
		return nil, false
	} else {
		select {
		case err = <-w.readable:
		case <-time.After(wait):
			return nil, false
		}
	}
	stray, _ = w.r.Peek(w.r.Buffered())
	w.readable <- err
	return stray, err != nil
}

// surplus is the error for bytes that follow a complete answer or the hello.
func (w *worker) surplus(stray []byte) error {
	if isText(stray) {
		return printed(stray)
	}
	if !w.answered {
		return fmt.Errorf("%w: it wrote %.16q before any request", errProtocol, stray)
	}
	return fmt.Errorf("%w: its answer has the wrong length, too long for a %s operator, or has a print to stdout inside", errProtocol, w.shape())
}

func (w *worker) lateSurplus(stray []byte) error {
	if w.answered && !isText(stray) {
		return fmt.Errorf("%w; %w", w.surplus(stray), ErrDoubtful)
	}
	return w.surplus(stray)
}

func printed(stray []byte) error {
	text, _, _ := bytes.Cut(stray, []byte(tagOkay))
	return fmt.Errorf("%w: it printed %.60q to stdout, which must carry only answers; print to stderr instead", errProtocol, text)
}

func isText(b []byte) bool {
	b, _, _ = bytes.Cut(b, []byte(tagOkay))
	return len(b) > 0 && !bytes.ContainsFunc(b[:min(len(b), 32)], func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) && r != '\x1b'
	})
}

// endInput closes the worker's input and leaves its output open.
func (w *worker) endInput() {
	if conn, ok := w.w.(interface{ CloseWrite() error }); ok {
		_ = conn.CloseWrite()
		return
	}
	w.hangUp()
}

func (w *worker) send(tag string, count int, body []byte) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	return writeFrame(w.w, tag, count, body)
}

// receive reads the answer to a request for k vectors into body. It returns
// io.EOF if the output ends first.
func (w *worker) receive(k int, body []byte) error {
	if <-w.readable != nil {
		return io.EOF
	}
	if err := w.awaitTag(); err != nil {
		return err
	}
	var head [headerSize]byte
	if _, err := io.ReadFull(w.r, head[:]); err != nil {
		return io.EOF
	}
	tag, count := parseHeader(head[:])
	switch {
	case tag == tagFail && count > maxFailText:
		return fmt.Errorf("%w: its FAIL message claims %d bytes, and the limit is %d", errProtocol, count, maxFailText)
	case tag == tagFail:
		body = make([]byte, count)
	case count != k && isText(head[4:]):
		return printed(head[4:])
	case count != k:
		return fmt.Errorf("%w: its answer has the wrong length, %d vectors for a request of %d", errProtocol, count, k)
	}
	if _, err := io.ReadFull(w.r, body); err != nil {
		return io.EOF
	}
	w.watch()
	if tag == tagFail {
		return failError(oneLine(string(body)))
	}
	return nil
}

// awaitTag objects at the first byte that cannot start an answer.
func (w *worker) awaitTag() error {
	for n := 1; n <= len(tagOkay); n++ {
		start, err := w.r.Peek(n)
		if err != nil {
			return io.EOF
		}
		if string(start) != tagOkay[:n] && string(start) != tagFail[:n] {
			stray, _ := w.r.Peek(w.r.Buffered())
			if w.answered || isText(stray) {
				return w.lateSurplus(stray)
			}
			return fmt.Errorf("%w: its answer starts with %.16q, not with OKAY or FAIL", errProtocol, stray)
		}
	}
	return nil
}

// oneLine makes a worker's text fit for an error message.
func oneLine(text string) string {
	blank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), blank), " ")
}
