package supervisor

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/zkrecipes/zkrecipes/internal/clock"
	"github.com/zkrecipes/zkrecipes/internal/wire"
	"github.com/zkrecipes/zkrecipes/internal/zkconn"
	"github.com/zkrecipes/zkrecipes/metrics"
)

// Time is virtual here, so the bound is exact.
func TestCancelledOpenReturnsWithin50msWhereverTheServerFallsSilent(t *testing.T) {
	serve := func(welcome []byte) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			_, _ = wire.ReadFrame(server)
			_, _ = server.Write(welcome)
			_, _ = io.Copy(io.Discard, server)
		}()
		return client, nil
	}
	for name, dial := range map[string]func(context.Context) (net.Conn, error){
		"in the dial": func(ctx context.Context) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		},
		"in the handshake":    func(context.Context) (net.Conn, error) { return serve([]byte{0}) },
		"after the handshake": func(context.Context) (net.Conn, error) { return serve(wire.Session{ID: 1, Timeout: 10_000}.Welcome()) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				_, err := Open(ctx, Config{Metrics: metrics.Nop{}, Config: zkconn.Config{
					Servers: zkconn.NewDirectory([]string{"127.0.0.1:1"}, nil), Timeout: 10 * time.Second, ServerBuffer: 1 << 20,
					Dial:  func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
					Clock: clock.System(), Log: zap.NewNop(),
				}})
				require.ErrorIs(t, err, context.DeadlineExceeded)
				deadline, _ := ctx.Deadline()
				require.LessOrEqual(t, time.Since(deadline), 50*time.Millisecond)
				time.Sleep(time.Minute) // for the client's last timers
			})
		})
	}
}
