package recipes_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/recipes"
)

// These name stored locks: a release that changed one would not exclude the release before it.
func TestPathsNeverChange(t *testing.T) {
	for text, path := range map[string]string{
		"": "/p/%", ".": "/p/%2E", "..": "/p/.%2E", "%": "/p/%25", "a/b c": "/p/a%2Fb%20c", "é": "/p/%C3%A9",
		"Az09-_.~:@=+,": "/p/Az09-_.~:@=+,", "0123456789": "/p/0123456789", "lock-0000000001": "/p/lock-000000000%31",
	} {
		require.Equal(t, path, recipes.Path("/p/", text))
	}
}
