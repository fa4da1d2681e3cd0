package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/ensemble"
	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/queue"
	"github.com/zkrecipes/zkrecipes/internal/supervisor"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/session"
)

// health is what zkctl ensemble finds.
type health struct {
	servers []ensemble.Server
	quorum  bool
	// members is how many servers the ensemble's own configuration has, or 0 if that is not known.
	members  int
	problems []string
}

func (a *app) ensemble() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "ensemble",
		Short: "Show whether the servers are healthy",
		Long: `Show the role, version, last transaction, latency and connections of each server
in --servers, and whether there is a quorum. It needs no setting on the servers.

The exit code is 0 if all is well, 69 with no quorum, and 1 for any other
problem, such as one server down.`,
		Example: `  zkctl ensemble --servers zk1,zk2,zk3
  zkctl ensemble --json | jq -r '.servers[] | select(.role == "down").address'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.checkHealth(cmd.Context())
			if err != nil {
				return err
			}
			if a.json {
				err = display.JSON(a.out, healthJSONOf(h))
			} else {
				err = a.out.Print(healthLines(a.out, h)...)
			}
			switch {
			case err != nil || len(h.problems) == 0:
				return err
			case h.quorum:
				return quietExit{code: exitFailure}
			}
			return quietExit{code: exitUnavailable}
		},
	})
}

func (a *app) checkHealth(ctx context.Context) (h health, _ error) {
	options, tls, err := a.settings()
	if err != nil {
		return h, err
	}
	names, _, err := zpath.ParseConnect(a.servers)
	if err != nil {
		return h, err
	}
	patience := max(a.timeout.Duration()/4, time.Second)
	h.servers = ensemble.Prober{Dial: new(net.Dialer).DialContext, TLS: tls, Patience: patience, LookUp: net.DefaultResolver.LookupNetIP}.Ask(ctx, names)
	h.problems = ensemble.Problems(h.servers)
	serving := ensemble.Serving(h.servers)
	if len(serving) == 0 {
		if a.servers == defaultServers {
			h.problems = append(h.problems, otherServersHint)
		}
		return h, nil
	}
	// A server keeps its role for some seconds after it is cut off. Opening a session is a write, and takes a quorum now.
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	s, err := session.Open(ctx, strings.Join(serving, ","), append(options, openWithin(2*patience))...)
	switch {
	case err == nil:
		defer closeInHaste(s)
		h.quorum, h.members = true, countMembers(ctx, s)
	case errs.Refusal(err):
		h.quorum = true
		a.note("the quorum is judged by the roles alone, as a session was refused: " + err.Error())
	case errors.Is(err, recipes.ErrUnavailable):
		h.problems = append(h.problems, fmt.Sprintf("no session could be opened in %v, whatever the servers say of their roles", 2*patience))
	default:
		return h, err
	}
	return h, nil
}

// countMembers returns 0 for a standalone server, and if the configuration cannot be read.
func countMembers(ctx context.Context, s *session.Session) int {
	config, _ := supervisor.Call(ctx, (*queue.Engine)(s).Supervisor(), func(ctx context.Context, zk *supervisor.ZKSession) ([]byte, error) {
		data, _, err := zk.Conn.Get(ctx, "/zookeeper/config")
		return data, err
	})
	return bytes.Count(append([]byte("\n"), config...), []byte("\nserver."))
}

func healthLines(screen *display.Screen, h health) []string {
	table := display.NewTable("SERVER", "ROLE", "VERSION", "ZXID", "LATENCY-MS", "CONNS", "QUEUED")
	for _, s := range h.servers {
		style := display.Green
		if !s.Role.Serves() {
			style = display.Red
		}
		var version, zxid, latency, connections, queued string
		if stats := s.Stats; stats != nil {
			version, zxid = stats.Version, fmt.Sprintf("%#x", stats.Zxid)
			latency = fmt.Sprintf("%.0f/%.1f/%.0f", stats.MinLatency, stats.MeanLatency, stats.MaxLatency)
			connections, queued = strconv.Itoa(stats.Connections), strconv.Itoa(stats.Outstanding)
		}
		table.Add(display.Text(s.Address), style.Of(string(s.Role)), display.Short(version, maxName),
			display.Text(zxid), display.Text(latency), display.Text(connections), display.Text(queued))
	}
	columns, _ := screen.Size()
	table.Fit(columns, []string{"QUEUED"}, "SERVER", "VERSION")
	verdict := display.Green.Of("healthy: there is a quorum")
	if !h.quorum {
		verdict = display.Red.Of("unhealthy: no quorum")
	} else if len(h.problems) > 0 {
		verdict = display.Yellow.Of("unhealthy, but there is a quorum")
	}
	lines := append(table.Lines(screen), screen.Paint(verdict))
	for _, problem := range h.problems {
		lines = append(lines, screen.Wrap(display.Plain, "- "+problem, "  ")...)
	}
	if h.members > len(h.servers) {
		lines = append(lines, fmt.Sprintf("the ensemble has %d servers, and --servers names only %d", h.members, len(h.servers)))
	}
	return lines
}
