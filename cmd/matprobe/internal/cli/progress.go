package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/matprobe/matprobe"
	"github.com/matprobe/matprobe/remote"
)

// display shows progress and messages: to a host as frames, and otherwise on
// stderr, with a bar if that is a terminal.
type display struct {
	*console
	mu  sync.Mutex
	bar *progressbar.ProgressBar
}

// attach makes frames take turns with the requests to a host that is the worker.
func (d *display) attach(host *remote.Pool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if host != nil {
		d.host = host
	}
}

func (d *display) onTerminal() bool {
	file, ok := d.stderr.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Failures to show something are dropped here: a host that has gone is noticed
// at the next product.
func (d *display) progress(p matprobe.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.host != nil {
		_ = sendJSON(d.host, remote.Progress, p)
		return
	}
	if d.bar == nil {
		if !d.onTerminal() {
			return
		}
		d.bar = progressbar.NewOptions(p.Expected+1, progressbar.OptionSetWriter(d.stderr), progressbar.OptionSetWidth(24),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionSetDescription("products"))
	}
	if p.Relative > 0 {
		d.bar.Describe(fmt.Sprintf("error %.1e, products", p.Relative))
	}
	d.bar.ChangeMax(max(p.Expected, p.Products+1)) // a full bar would draw no more
	_ = d.bar.Set(p.Products)
}

func (d *display) notify(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.host != nil {
		_ = d.host.Send(remote.Message, []byte(message))
		return
	}
	d.clearBar()
	d.console.notify(message)
}

// tell is notify for the time before a run.
func (c *console) tell(message string) { (&display{console: c}).notify(message) }

// finish removes the bar.
func (d *display) finish() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.clearBar()
	d.bar = nil
}

func (d *display) clearBar() {
	if d.bar != nil {
		_ = d.bar.Clear()
	}
}

func sendJSON(host remote.Host, frame remote.HostFrame, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return host.Send(frame, body)
}
