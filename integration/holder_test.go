package integration

import (
	"context"
	"errors"
	"fmt"

	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/session"
)

// holderEnv has a connect string, and turns the test binary into a process that holds a lock.
const holderEnv = "INTEGRATION_HOLDER"

// holdUntilAsked answers a line on its input with whether the lock at path is lost.
func holdUntilAsked(connect, path string) error {
	s, err := session.Open(context.Background(), connect, withShort)
	if err != nil {
		return err
	}
	defer s.Close()
	h, err := mutex.New(s, path).Lock(context.Background())
	if err != nil {
		return err
	}
	fmt.Println("held")
	_, err = fmt.Scanln()
	fmt.Println("lost:", h.Context().Err() != nil, errors.Is(h.Err(), recipes.ErrLost))
	return err
}
