// Package cli is zkctl: its commands, their output and its exit codes.
package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/display"
	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/guard"
)

// version is set by the release build.
var version string

// app is what all commands share.
type app struct {
	connection
	out, errOut *display.Screen
	json        bool
	verbose     bool
	// parsed is set once cobra has accepted the command line.
	parsed bool
}

// Main runs zkctl with the process's arguments, and returns its exit code.
func Main() int {
	if guard.IsWatchdog() {
		return guard.Watchdog()
	}
	a := newApp()
	cmd, err := a.root().ExecuteC()
	if err != nil && !a.parsed {
		err = usageError{err}
	}
	return a.exit(cmd, err)
}

// Command returns zkctl's root command, for generating its manual.
func Command() *cobra.Command { return newApp().root() }

func newApp() *app {
	a := &app{out: display.Open(os.Stdout), errOut: display.Open(os.Stderr)}
	a.warn = a.note
	return a
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "zkctl",
		Short: "Inspect ZooKeeper locks, and run commands under them",
		Long: `zkctl shows who holds a ZooKeeper lock and who waits, finds deadlocks, checks
the servers, breaks a lock, and runs a command under one. It reads the nodes of
zkrecipes, Curator, kazoo and go-zookeeper's Lock.

Each connection flag has a variable: ZKCTL_SERVERS for --servers, ZKCTL_TLS_CA
for --tls-ca, and so on. ZKCTL_AUTH can hold user:password itself.

Exit codes: 64 usage, 69 no server reached, 74 lock lost, 75 busy,
77 not permitted, 1 any other failure.`,
		Example: `  export ZKCTL_SERVERS=zk1:2181,zk2:2181,zk3:2181
  zkctl ls /locks
  zkctl status /locks/deploy
  zkctl lock /locks/deploy -- ./deploy.sh`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(*cobra.Command, []string) {
			a.parsed = true
		},
	}
	cobra.AddTemplateFunc("columns", a.helpColumns)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped columns "))
	a.addFlags(root.PersistentFlags())
	root.AddCommand(a.ensemble(), a.status(), a.ls(), a.deadlocks(), a.watch(), a.leader(), a.lock(), a.cron(), a.rerun(), a.release(), a.revoke())
	return root
}

// helpColumns is the width that flags are described in, or 0 for any.
func (a *app) helpColumns() int {
	if !a.out.Live {
		return 0
	}
	columns, _ := a.out.Size()
	return columns
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	return cmp.Or(version, "(devel)")
}

// note tells the user something on stderr.
func (a *app) note(text string) { _, _ = fmt.Fprintln(a.errOut, "zkctl:", display.Escape(text)) }

// aside is a note that only a person or a log needs, and that cron should not mail.
func (a *app) aside(text string) {
	if a.errOut.Live || a.verbose {
		a.note(text)
	}
}
