package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/session"
	"github.com/zkrecipes/zkrecipes/zktest"
)

func TestReplicasPayAnOrderOneAtATime(t *testing.T) {
	ensemble := zktest.Start(t)
	replica := func(connect string, pay payFunc) func(order string) int {
		s, err := session.Open(t.Context(), connect)
		require.NoError(t, err)
		t.Cleanup(func() { s.Close() })
		return func(order string) int {
			answer := httptest.NewRecorder()
			routes(s, pay).ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/orders/"+order+"/pay", nil))
			return answer.Code
		}
	}
	link, paying, answer := ensemble.Link(), make(chan struct{}), make(chan int)
	stuck := replica(link.ConnectString(), func(ctx context.Context, _ string, _ int64) error {
		close(paying)
		<-ctx.Done()
		return ctx.Err()
	})
	quick := replica(ensemble.ConnectString(), func(context.Context, string, int64) error { return nil })

	go func() { answer <- stuck("7") }()
	<-paying
	require.Equal(t, http.StatusConflict, quick("7"))
	require.Equal(t, http.StatusNoContent, quick("a%2F%F0%9F%94%92"), "any other id is free")

	require.NoError(t, link.Expire())
	require.Equal(t, http.StatusServiceUnavailable, <-answer, "the payment is cancelled when the lock is lost")
	require.Equal(t, http.StatusNoContent, quick("7"))

	unlucky := replica(link.ConnectString(), func(ctx context.Context, _ string, _ int64) error {
		require.NoError(t, link.Expire())
		<-ctx.Done()
		return nil
	})
	require.Equal(t, http.StatusNoContent, unlucky("8"), "a payment that went through is no failure")
}
