package ensemble

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Role is a server's part in its ensemble, by its own account.
type Role string

// The roles.
const (
	Leader     Role = "leader"
	Follower   Role = "follower"
	Observer   Role = "observer"
	Standalone Role = "standalone"
	// NoQuorum answers, but serves no writes: it is starting, electing, or cut off from the majority.
	NoQuorum Role = "no-quorum"
	// Down gave no answer that could be understood.
	Down Role = "down"
)

// Serves reports whether a server in this role takes sessions.
func (r Role) Serves() bool { return r != NoQuorum && r != Down }

// Stats are what a running server says about itself.
type Stats struct {
	Version string
	// Zxid is the last transaction that it has applied.
	Zxid uint64
	// The latency of its requests since it began to serve, in milliseconds.
	MinLatency, MeanLatency, MaxLatency float64
	// Connections includes the one that asked. Outstanding counts the requests that wait.
	Connections, Outstanding, Nodes int
}

const maxAnswer = 64 << 10

var (
	errSilent  = errors.New("it hung up without an answer")
	errStrange = errors.New("its answer is not ZooKeeper's")
)

// readSrvr reads the answer to "srvr", the one four-letter word that no setting turns off. The
// stats are nil if the server gives none. It does not wait for the end, as a server may not hang up.
func readSrvr(answer io.Reader) (Role, *Stats, error) {
	fields, first := map[string]string{}, ""
	lines := bufio.NewScanner(io.LimitReader(answer, maxAnswer))
	for fields["Node count"] == "" && lines.Scan() {
		line := strings.TrimSpace(lines.Text())
		if strings.Contains(line, "not currently serving") {
			return NoQuorum, nil, nil
		}
		key, value, _ := strings.Cut(line, ": ")
		fields[key], first = value, cmp.Or(first, line)
	}
	switch role := Role(fields["Mode"]); role {
	case Leader, Follower, Observer, Standalone:
		return role, statsOf(fields), nil
	case "read-only":
		return NoQuorum, statsOf(fields), nil
	}
	if first == "" {
		return Down, nil, cmp.Or(lines.Err(), errSilent)
	}
	return Down, nil, fmt.Errorf("%w: %.40q", errStrange, first)
}

// statsOf leaves at zero what it cannot read.
func statsOf(fields map[string]string) *Stats {
	var s Stats
	s.Version, _, _ = strings.Cut(strings.ReplaceAll(fields["Zookeeper version"], ",", "-"), "-")
	s.Zxid, _ = strconv.ParseUint(fields["Zxid"], 0, 64)
	s.Connections, _ = strconv.Atoi(fields["Connections"])
	s.Outstanding, _ = strconv.Atoi(fields["Outstanding"])
	s.Nodes, _ = strconv.Atoi(fields["Node count"])
	latencies := []*float64{&s.MinLatency, &s.MeanLatency, &s.MaxLatency}
	for i, text := range strings.SplitN(fields["Latency min/avg/max"], "/", len(latencies)) {
		ms, _ := strconv.ParseFloat(text, 64)
		if !math.IsNaN(ms) && !math.IsInf(ms, 0) {
			*latencies[i] = ms
		}
	}
	return &s
}
