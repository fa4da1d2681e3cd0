// Package worker is one client process of the chaos run.
package worker

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/goleak"

	"github.com/zkrecipes/zkrecipes/metrics"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

type worker struct {
	Config
	metrics.Nop
	session  *session.Session
	sessions atomic.Int32 // replaced so far
	ids      atomic.Int64

	mu  sync.Mutex
	out *json.Encoder
}

// Main runs a worker until its input ends, and exits on a failure.
func Main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	w := &worker{out: json.NewEncoder(os.Stdout)}
	if err := json.Unmarshal([]byte(os.Getenv(Env)), &w.Config); err != nil {
		return err
	}
	w.ids.Store(int64(w.Client) << 32)
	if err := w.open(); err != nil {
		return err
	}
	idle := runtime.NumGoroutine()
	var current *shift
	for round, lines := 0, bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch Phase(lines.Text()) {
		case Work:
			round++
			current = w.startShift(round)
		case Prove:
			current.prove()
			w.report(Report{Reached: Prove})
		case Rest:
			current.stop()
			if err := awaitGoroutines(idle); err != nil {
				return err
			}
			w.report(Report{Reached: Rest})
		}
	}
	return errors.Join(w.session.Close(), goleak.Find())
}

// open keeps trying, since a worker may be born into an outage.
func (w *worker) open() (err error) {
	for {
		w.session, err = session.Open(context.Background(), w.Connect, session.WithTimeout(Timeout), session.WithMetrics(w))
		if !errors.Is(err, recipes.ErrUnavailable) {
			return err
		}
	}
}

// awaitGoroutines goes by number, since a session's own are replaced with each connection.
func awaitGoroutines(idle int) error {
	for deadline := time.Now().Add(3 * Timeout); runtime.NumGoroutine() > idle; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			left := fmt.Errorf("%d goroutines at rest, and %d at the start", runtime.NumGoroutine(), idle)
			return errors.Join(left, pprof.Lookup("goroutine").WriteTo(os.Stderr, 1))
		}
	}
	return nil
}

func (w *worker) report(r Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.out.Encode(r); err != nil {
		log.Fatal(err)
	}
}

// Reconnected comes after the old session's holds have ended, and before the new one's begin.
func (w *worker) Reconnected(newSession bool) {
	if newSession {
		w.sessions.Add(1)
	}
}

func (w *worker) Batched(writes int) {
	if writes > 1 {
		w.report(Report{Batch: writes})
	}
}
