package errs

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyACallsOwnExpiryOrLapseIsAnOutage(t *testing.T) {
	require.True(t, Outage(ErrExpired))
	require.True(t, Outage(ErrLapsed))
	require.False(t, Outage(ErrDeleted))
	require.False(t, Outage(Inherited(ErrExpired)))
	require.ErrorIs(t, Inherited(ErrExpired), ErrLost)
}

func TestAnEndedContextsErrorMatchesItsCauseToo(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	require.NoError(t, OfContext(ctx))
	cancel(ErrBusy)
	require.ErrorIs(t, OfContext(ctx), context.Canceled)
	require.ErrorIs(t, OfContext(ctx), ErrBusy)
}
