package shards_test

import (
	"testing"

	"github.com/zkrecipes/zkrecipes/testdata/server"
)

func TestMain(m *testing.M) { server.Main(m) }
