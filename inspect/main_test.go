package inspect

import (
	"testing"

	"github.com/zkrecipes/zkrecipes/internal/testkit"
)

func TestMain(m *testing.M) { testkit.RunWithServer(m) }
