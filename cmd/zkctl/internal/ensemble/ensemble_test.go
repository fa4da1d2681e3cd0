package ensemble

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func answer(mode string) string {
	return "Zookeeper version: 3.9.2-e454e8c, built on 2024-02-12 20:59 UTC\nLatency min/avg/max: 1/2.5/30\nReceived: 9\nSent: 8\n" +
		"Connections: 4\nOutstanding: 5\nZxid: 0x100000002\nMode: " + mode + "\nNode count: 6\n"
}

func TestAnswers(t *testing.T) {
	want := &Stats{"3.9.2", 0x100000002, 1, 2.5, 30, 4, 5, 6}
	for mode, role := range map[string]Role{"leader": Leader, "observer": Observer, "read-only": NoQuorum} {
		got, stats, err := readSrvr(strings.NewReader(strings.ReplaceAll(answer(mode), "\n", "\r\n")))
		require.NoError(t, err)
		require.Equal(t, role, got)
		require.Equal(t, want, stats)
	}
	_, _, err := readSrvr(strings.NewReader("HTTP/1.1 400 Bad Request\r\n"))
	require.ErrorContains(t, err, "HTTP/1.1 400")
}

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{answer("follower"), "", "Mode: leader\nLatency min/avg/max: NaN/Inf/1/2", "Mode: down"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		role, stats, err := readSrvr(strings.NewReader(text))
		require.Equal(t, role == Down, err != nil)
		require.True(t, stats != nil || !role.Serves())
		_, err = json.Marshal(stats)
		require.NoError(t, err)
	})
}

func TestEachServerBehindANameShowsOnce(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, answer("leader"))
			_, _ = io.Copy(io.Discard, conn) // it never hangs up first
			_ = conn.Close()
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	records := map[string]string{"dual": "::1 127.0.0.1", "alias": "127.0.0.1", "all": "127.0.0.2 127.0.0.1"}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != listener.Addr().String() {
			return nil, syscall.ECONNREFUSED
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	ask := func(hosts ...string) (found []string) {
		for i := range hosts {
			hosts[i] += ":" + port
		}
		for _, s := range (Prober{Patience: 2 * time.Second, Dial: dial, LookUp: func(_ context.Context, _, host string) (ips []netip.Addr, _ error) {
			for text := range strings.FieldsSeq(records[host]) {
				ips = append(ips, netip.MustParseAddr(text))
			}
			if ips == nil {
				return nil, &net.DNSError{Name: host, IsNotFound: true}
			}
			return ips, nil
		}}).Ask(t.Context(), hosts) {
			found = append(found, strings.TrimSuffix(s.Address, ":"+port)+" "+string(s.Role))
		}
		return found
	}
	require.Equal(t, []string{"dual leader", "gone down"}, ask("dual", "alias", "gone"))
	require.Equal(t, []string{"127.0.0.1 leader", "127.0.0.2 down"}, ask("all"))
}

func TestServersThatDoNotBelongTogether(t *testing.T) {
	require.Empty(t, Problems([]Server{{Role: Leader}, {Role: Follower}, {Role: Observer}}))
	require.Contains(t, Problems([]Server{{Role: Leader}, {Role: Leader}})[0], "2 servers say that they lead")
	require.Contains(t, Problems([]Server{{Role: Leader}, {Role: Standalone}})[0], "is standalone")
}
