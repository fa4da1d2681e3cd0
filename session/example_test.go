package session_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/zkrecipes/zkrecipes/session"
)

func ExampleOpen() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	for event := range s.Events(ctx) {
		fmt.Println(event.State)
		s.Close()
	}
	// Output:
	// connected
	// closed
}

func ExampleSession_Health() {
	ctx := context.Background()
	s, err := session.Open(ctx, os.Getenv("ZK_SERVERS"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	ready := func(w http.ResponseWriter, _ *http.Request) {
		if err := s.Health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}

	answer := httptest.NewRecorder()
	ready(answer, nil)
	fmt.Println(answer.Code)
	// Output: 200
}
