package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/guard"
	"github.com/zkrecipes/zkrecipes/internal/lease"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/session"
)

// work is what runs under a lock.
type work = func(context.Context, *recipes.Hold) error

// recipe runs fn under the lock that r asks for.
type recipe func(ctx context.Context, s *session.Session, r lockRequest, fn work) error

// However short -w is, or is by the time that zkctl has connected, a free lock is still taken.
const leastToConnect, leastToLock = time.Second, 250 * time.Millisecond

// runLocked connects, waits for the lock and runs the command under it.
func (a *app) runLocked(ctx context.Context, r lockRequest, do recipe) error {
	ctx, endWait := abortOnSignal(ctx)
	limited := r.nonblock || r.wait > 0
	s, nested, err := a.openFor(ctx, &r)
	if err != nil {
		return cmp.Or(endWait(), err)
	}
	r.nonblock = r.nonblock || nested
	ran := false
	defer func() {
		if r.wait > 0 && !ran {
			closeInHaste(s)
		} else {
			_ = s.Close()
		}
	}()
	defer a.logConnection(s)()

	hush := a.explainWait(ctx, s, r.path)
	err = do(ctx, s, r, func(ctx context.Context, h *recipes.Hold) error {
		hush()
		ran = true
		signals := guard.Catch() // first, so that no signal falls between the two
		if err := endWait(); err != nil {
			return err
		}
		return a.runHolding(ctx, s, h, r, signals)
	})
	hush()
	err = cmp.Or(endWait(), err)
	busy := exitCode(err) == exitBusy && errors.Is(err, recipes.ErrBusy)
	if busy && nested {
		err = waitsForItself(r.path)
	}
	switch {
	case errors.Is(err, once.ErrClaimed):
		a.aside(r.path + ": " + err.Error())
		return nil
	case busy && limited && r.busyCode == 0: // 0 says that it is no failure
		a.log(err.Error())
		return nil
	case busy && limited:
		a.note(err.Error())
		return quietExit{code: int(r.busyCode)}
	}
	return err
}

// openFor connects within r's wait, and takes the time for that off it. It also reports whether a zkctl around this one has r's lock.
func (a *app) openFor(ctx context.Context, r *lockRequest) (_ *session.Session, nested bool, _ error) {
	options := []session.Option{session.WithID(r.id), recordNesting}
	if wait, start := r.wait.Duration(), time.Now(); wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(wait, leastToConnect))
		defer cancel()
		options = append(options, openWithin(max(wait, leastToConnect)))
		defer func() { r.wait = duration(max(wait-time.Since(start).Truncate(100*time.Millisecond), leastToLock)) }()
	}
	s, err := a.open(ctx, options...)
	return s, err == nil && holdsAround(ctx, s, r.path), err
}

// runHolding runs the command, and hands it the signals.
func (a *app) runHolding(ctx context.Context, s *session.Session, h *recipes.Hold, r lockRequest, signals chan os.Signal) error {
	a.log(fmt.Sprintf("holding %s with token %d", r.path, h.Token()))
	defer meanwhile(h.Context(), func(ctx context.Context) { a.heed(ctx, h, r, signals) })()
	exit, err := guard.Run(h, guard.Command{
		Program: r.program, Env: commandEnv(r.path, h, once.TickOf(ctx)), Grace: lease.Timeout(s.Timeout()).Grace(), Signals: signals,
		Suspending: func(left time.Duration) {
			a.note(fmt.Sprintf("a stopped job cannot keep its lock: resume it within %v, or it is killed", left.Truncate(time.Second)))
		},
	})
	if exit.Survivors {
		a.note("the command left processes that this user cannot kill")
	}
	switch {
	case errors.Is(err, guard.ErrExpired):
		return fmt.Errorf("%s: %w; the command was stopped", r.path, cmp.Or(h.Err(), fmt.Errorf("%w: %w", recipes.ErrLost, err)))
	case err != nil:
		return err
	}
	a.log(fmt.Sprintf("releasing %s: the command exited with %d", r.path, exit.Code))
	if exit.Code == 0 {
		return nil
	}
	return quietExit{exit.Code, exit.Interrupted}
}

// heed turns a revocation into TERM, if that was asked for.
func (a *app) heed(ctx context.Context, h *recipes.Hold, r lockRequest, signals chan<- os.Signal) {
	if !r.revocable {
		return
	}
	select {
	case <-h.Revoked():
		a.log("asked to let go of " + r.path)
		select {
		case signals <- syscall.SIGTERM:
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}
}

// commandEnv leaves the tick of a job around this lock as it is, unless there is one of its own.
func commandEnv(path string, h *recipes.Hold, tick time.Time) []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return strings.EqualFold(name, authVariable) // Windows ignores case
	})
	node := zpath.Base(h.Node())
	env = append(env, "ZKCTL_LOCK_PATH="+path, "ZKCTL_LOCK_NODE="+node, fmt.Sprint("ZKCTL_FENCING_TOKEN=", h.Token()),
		nestingVariable+"="+strings.Join(append(enclosingNodes(), node), "/"))
	if !tick.IsZero() {
		env = append(env, "ZKCTL_TICK="+tick.Format(time.RFC3339Nano))
	}
	return env
}
