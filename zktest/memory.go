package zktest

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/zkrecipes/zkrecipes/zktest/internal/memory"
)

// memoryAddr never resolves, so a client that was not given Dial fails, and reaches no other server.
const memoryAddr = "zktest-memory-needs-a-dialer.invalid:2181"

func (e *Ensemble) launchInMemory() error {
	config, err := e.settings.inMemory()
	if err != nil {
		return fmt.Errorf("the Memory runtime: %w", err)
	}
	s := &Server{ensemble: e, id: 1, addr: memoryAddr, process: memory.New(config)}
	e.servers = []*Server{s}
	e.onClose(s.close)
	return s.spawn()
}

// inMemory refuses what the imitation cannot do, so that no test passes for want of a setting.
func (s *settings) inMemory() (memory.Config, error) {
	config := memory.Config{Tick: s.tick, Reaping: time.Minute, Buffer: 1<<20 - 1, Sequences: s.sequences}
	if s.servers != 1 || s.tls || s.sasl.offered() || s.fullStrength || s.snapshotControl || len(s.config) > 0 {
		return config, errors.New("it is one server, without TLS, SASL, full strength, snapshots or zoo.cfg")
	}
	for key, value := range s.properties {
		number, err := strconv.Atoi(value)
		switch positive := err == nil && number > 0; {
		case key == "jute.maxbuffer" && positive:
			config.Buffer = number
		case key == "znode.container.checkIntervalMs" && positive:
			config.Reaping = time.Duration(number) * time.Millisecond
		default:
			return config, fmt.Errorf("it cannot imitate %s=%s; it takes a number for jute.maxbuffer and znode.container.checkIntervalMs", key, value)
		}
	}
	return config, nil
}
