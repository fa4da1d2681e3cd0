package zkconn

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/sasl"
	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// twoTokens takes a moment between its tokens, in which nothing else may be sent.
func twoTokens(context.Context, string) (sasl.Exchange, error) {
	return func(send sasl.Send) error {
		if _, err := send(nil); err != nil {
			return err
		}
		time.Sleep(timeout / 100)
		_, err := send([]byte("second"))
		return err
	}, nil
}

func with(mechanism sasl.Mechanism) func(*Config) { return func(c *Config) { c.SASL = mechanism } }

func TestSASLComesFirstOnEveryConnectionWhereverOneIsCut(t *testing.T) {
	// The frames are the hello, the welcome, and two tokens with their answers.
	for at := range 7 {
		synctest.Test(t, func(t *testing.T) {
			f := newFake()
			f.cut = func(conn, frame int) bool { return conn%2 == 0 && frame == at }
			c := f.open(t, with(twoTokens))
			for range 2 {
				require.Eventually(t, func() bool { return c.Confirm(t.Context()) == nil }, timeout, time.Millisecond)
				f.do(func() {
					requests := f.last().requests
					require.Equal(t, []wire.Request{wire.SASL(nil), wire.SASL([]byte("second"))}, requests[:2])
					require.Equal(t, wire.OpAuth, requests[2].Op)
				})
				f.disconnect()
				f.reconnect()
			}
		})
	}
}

func TestRejectedSASLEndsOnlyASessionThatNeverOpened(t *testing.T) {
	for _, code := range []wire.Code{wire.AuthFailed, wire.AuthRequired, wire.Unimplemented} {
		synctest.Test(t, func(t *testing.T) {
			f, rejecting := newFake(), false
			f.answer = func(request wire.Request, reply *wire.Reply) {
				if rejecting && request.Op == wire.OpSASL {
					reply.Code = code
				}
			}
			opened := f.open(t, with(twoTokens))
			require.NoError(t, opened.Confirm(t.Context()))
			f.do(func() { rejecting = true })
			f.disconnect()
			f.reconnect()
			require.ErrorIs(t, opened.DialErr(), errs.ErrPermission)

			require.ErrorIs(t, f.open(t, with(twoTokens)).Confirm(t.Context()), errs.ErrPermission)
			f.do(func() { rejecting = false })
			require.NoError(t, opened.Confirm(t.Context()))
		})
	}
}

func TestAMechanismThatWaitsIsCutShortAndAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, errSilentKDC := newFake(), errors.New("silent KDC")
		var answering atomic.Bool
		c := f.open(t, with(func(ctx context.Context, host string) (sasl.Exchange, error) {
			if answering.Load() {
				return twoTokens(ctx, host)
			}
			<-ctx.Done()
			return nil, errSilentKDC
		}))
		time.Sleep(timeout - time.Millisecond)
		require.ErrorIs(t, c.DialErr(), errSilentKDC)
		f.do(func() { require.Zero(t, f.conns[0].frames, "a session was opened") })
		answering.Store(true)
		require.NoError(t, c.Confirm(t.Context()))
	})
}

func TestAServerThatStallsInSASLIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake()
		f.delay = timeout * 2 / 3 // the welcome is in time, and the first answer is not
		c := f.open(t, with(twoTokens))
		time.Sleep(timeout + time.Millisecond)
		require.ErrorContains(t, c.DialErr(), "SASL")
		f.do(func() { f.delay = 0 })
		require.NoError(t, c.Confirm(t.Context()))
	})
}
