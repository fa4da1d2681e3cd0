// Package zkctl tests the zkctl binary against real servers.
package zkctl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/zktest"
)

var ensemble *zktest.Ensemble

func TestMain(m *testing.M) { testkit.Main(m, run) }

// run puts zkctl on the PATH, built with the race detector if these tests are.
func run(tests func() error) error {
	dir, err := os.MkdirTemp("", "zkctl-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", fmt.Sprint("-race=", testkit.Race()), "-o", dir, testkit.Module+"/cmd/zkctl")
	build.Stderr = os.Stderr
	err = errors.Join(build.Run(), os.Setenv("GORACE", "atexit_sleep_ms=0"), os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")))
	if err != nil {
		return err
	}
	ensemble, err = zktest.Launch(context.Background())
	if err != nil {
		return err
	}
	return errors.Join(tests(), ensemble.Close())
}
