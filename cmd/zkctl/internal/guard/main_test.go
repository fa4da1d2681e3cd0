package guard

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	if IsWatchdog() {
		os.Exit(Watchdog())
	}
	m.Run()
}
