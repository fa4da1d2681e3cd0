//go:build linux

package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/history"
	"github.com/zkrecipes/zkrecipes/integration/chaos/internal/worker"
	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// A client is one worker process.
type client struct {
	number  int
	process *os.Process
	input   io.WriteCloser
	reached chan worker.Phase
	latest  atomic.Pointer[history.Hold]
	exited  chan struct{}
	err     error // set before exited is closed
}

// spawn starts a worker behind link, and passes its reports on to the run.
func (r *run) spawn(link *zktest.Link) (*client, error) {
	c := &client{number: int(r.spawned.Add(1)), reached: make(chan worker.Phase, 1), exited: make(chan struct{})}
	config, err := json.Marshal(worker.Config{Connect: link.ConnectString(), Client: c.number, Seed: r.seed})
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(r.binary)
	// A race must end the worker at once, or a later kill would hide it.
	cmd.Env, cmd.Stderr = append(os.Environ(), worker.Env+"="+string(config), "GORACE=halt_on_error=1"), os.Stderr
	// A stopped worker would not notice the end of its input.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	c.input, err = cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c.process = cmd.Process
	go func() {
		defer close(c.exited)
		c.err = errors.Join(r.listen(c, output), cmd.Wait())
	}()
	return c, nil
}

func (r *run) listen(c *client, output io.Reader) error {
	for reports := json.NewDecoder(output); ; {
		var report worker.Report
		switch err := reports.Decode(&report); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case report.Hold != nil:
			r.log.Hold(*report.Hold)
			c.latest.Store(report.Hold)
		case report.Mark != nil:
			r.log.Mark(*report.Mark)
		case report.Batch != 0:
			r.batches.Add(1)
		case report.Reached != "":
			c.reached <- report.Reached
		default:
			r.t.Errorf("unexpected outcome: %s", report.Complaint)
		}
	}
}

func (c *client) begin(phase worker.Phase) error {
	_, err := fmt.Fprintln(c.input, phase)
	return err
}

// await waits until the worker has reached the phase that it last began.
func (c *client) await() error {
	select {
	case <-c.reached:
		return nil
	case <-c.exited:
		return fmt.Errorf("client %d exited: %w", c.number, c.err)
	case <-time.After(testkit.Patience):
		err := c.process.Signal(syscall.SIGQUIT) // makes it print its goroutines
		<-c.exited
		return errors.Join(fmt.Errorf("client %d is stuck", c.number), err)
	}
}

// kill is kill -9. It fails if the worker had died of something else.
func (c *client) kill() error {
	_ = c.process.Kill() // how it ended says more
	<-c.exited
	var exit *exec.ExitError
	if errors.As(c.err, &exit) && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		return nil
	}
	return errors.Join(fmt.Errorf("client %d had exited", c.number), c.err)
}

// quit has the worker close its session and look for leaked goroutines.
func (c *client) quit() error {
	if err := c.input.Close(); err != nil {
		return err
	}
	select {
	case <-c.exited:
		return c.err
	case <-time.After(testkit.Patience):
		return fmt.Errorf("client %d does not exit", c.number)
	}
}
