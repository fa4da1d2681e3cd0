// Orders is an HTTP service whose replicas never pay one order at the same time.
//
//	ZK_SERVERS=127.0.0.1:2181 go run ./examples/orders
//	curl -X POST 127.0.0.1:8080/orders/1042/pay
package main

import (
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
)

func main() {
	s, err := session.Open(context.Background(), os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	log.Print(http.ListenAndServe("127.0.0.1:8080", routes(s, func(_ context.Context, order string, token int64) error {
		log.Printf("paying order %q with token %d", order, token)
		return nil
	})))
}

// payFunc does the work. It should hand token to its database: see package sqlfence.
type payFunc func(ctx context.Context, order string, token int64) error

func routes(s *session.Session, pay payFunc) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders/{id}/pay", func(w http.ResponseWriter, r *http.Request) {
		order := r.PathValue("id")
		lock := mutex.New(s, recipes.Path("/locks/order", order), recipes.WithMaxWait(time.Second))
		paid := false
		err := lock.Do(r.Context(), func(ctx context.Context, h *recipes.Hold) error {
			err := pay(ctx, order, h.Token())
			paid = err == nil
			return err
		})
		// A payment that was committed stands, even if the lock was lost just after. An error would invite a second.
		if paid && err != nil {
			log.Printf("order %q is paid, but: %v", order, err)
			err = nil
		}
		w.WriteHeader(statusOf(err))
	})
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(statusOf(s.Health())) })
	return mux
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusNoContent
	case errors.Is(err, recipes.ErrUnavailable), errors.Is(err, recipes.ErrLost):
		return http.StatusServiceUnavailable
	case errors.Is(err, recipes.ErrBusy):
		return http.StatusConflict
	case errors.Is(err, recipes.ErrInvalidPath):
		return http.StatusBadRequest
	}
	log.Print(err)
	return http.StatusInternalServerError
}
