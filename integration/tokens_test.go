package integration

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
)

func TestTokensRiseThoughThePathIsDeletedInBetween(t *testing.T) {
	s := begin(t)
	var tokens []int64
	for _, c := range []*client{s.client(), s.client()} {
		for _, lock := range []lockFunc{c.mutex().Lock, c.rw().RLock, c.rw().Lock} {
			h := s.hold(lock)
			require.Equal(t, s.readFirstToken(h.Node()), h.Token())
			tokens = append(tokens, h.Token())
			s.unlock(h)
			s.awaitNothingLeft()
		}
	}
	require.IsIncreasing(t, tokens)
}

func TestTokensRiseAcrossAnExpiry(t *testing.T) {
	s := begin(t)
	a := s.client()
	old := s.hold(a.mutex().Lock)
	a.expire()
	h := s.hold(a.mutex().Lock)
	require.Greater(t, h.Token(), old.Token())
	require.ErrorIs(t, old.Unlock(), recipes.ErrLost)
	s.unlock(h)
}
