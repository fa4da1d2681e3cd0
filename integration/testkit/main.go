package testkit

import (
	"flag"
	"fmt"
	"log"
	"testing"
)

// Must ends a TestMain on an error.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Main is the TestMain of a package whose every test needs servers. run starts them,
// calls tests, and stops them. Under -short nothing runs.
func Main(m *testing.M, run func(tests func() error) error) {
	if flag.Parse(); testing.Short() {
		return
	}
	Must(run(func() error {
		if code := m.Run(); code != 0 {
			return fmt.Errorf("tests ended with code %d", code)
		}
		return nil
	}))
}
