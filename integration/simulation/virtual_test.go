package simulation

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// As a user writes it: nothing waits for goroutines at the end, so synctest panics if Close leaves one.
func TestAnHoursHoldAndItsLoss(t *testing.T) {
	for name, fault := range map[string]func(*zktest.Link){
		"drop": (*zktest.Link).Drop, "refuse": (*zktest.Link).Refuse,
		"expire": func(l *zktest.Link) { require.NoError(t, l.Expire()) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				link := zktest.Start(t, zktest.WithRuntime(zktest.Memory)).Link()
				s, err := session.Open(t.Context(), link.ConnectString(), session.WithDialer(link.Dial))
				require.NoError(t, err)
				defer s.Close()
				err = mutex.New(s, "/locks/job").Do(t.Context(), func(ctx context.Context, h *recipes.Hold) error {
					time.Sleep(time.Hour)
					require.NoError(t, h.Err())
					fault(link)
					<-ctx.Done()
					return nil
				})
				require.ErrorIs(t, err, recipes.ErrLost)
			})
		})
	}
}

func TestALapsedHoldKeepsItsNodeUntilItsLeaseHasRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := zktest.Start(t, zktest.WithRuntime(zktest.Memory))
		lockVia := func(link *zktest.Link) (*recipes.Hold, error) {
			s, err := session.Open(t.Context(), link.ConnectString(), session.WithDialer(link.Dial))
			require.NoError(t, err)
			t.Cleanup(func() { s.Close() })
			return mutex.New(s, "/lock").Lock(t.Context())
		}
		link := e.Link()
		h, err := lockVia(link)
		require.NoError(t, err)
		time.Sleep(time.Minute)
		link.Refuse()
		<-h.Context().Done()
		link.Heal()
		_, err = lockVia(e.Link())
		require.NoError(t, err)
		require.False(t, time.Now().Before(h.ValidUntil()), "a rival holds %v before the lease's end", time.Until(h.ValidUntil()))
	})
}

func TestMemoryRefusesWhatItCannotImitate(t *testing.T) {
	for _, option := range []zktest.Option{
		zktest.WithServers(3), zktest.WithTLS(), zktest.WithRequiredAuth(), zktest.WithConfig("syncLimit", "5"), zktest.WithProperty("jute.maxbuffer", "big"),
	} {
		_, err := zktest.Launch(t.Context(), zktest.WithRuntime(zktest.Memory), option)
		require.ErrorContains(t, err, "the Memory runtime")
	}
	t.Setenv("ZKTEST_RUNTIME", "memory")
	_, err := zktest.Launch(t.Context())
	require.ErrorContains(t, err, "want docker or local")
}
