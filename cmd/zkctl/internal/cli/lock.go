package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/guard"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
	"github.com/zkrecipes/zkrecipes/recipes"
	"github.com/zkrecipes/zkrecipes/recipes/mutex"
	"github.com/zkrecipes/zkrecipes/recipes/once"
	"github.com/zkrecipes/zkrecipes/recipes/rwlock"
	"github.com/zkrecipes/zkrecipes/session"
)

// curatorRW names an exclusive holder as the writer of a read/write lock, which
// is all that Curator's InterProcessReadWriteLock sees.
const curatorRW = "curator-rw"

var namings = []string{string(recipes.CuratorNames), curatorRW, string(recipes.LatchNames), string(recipes.KazooNames)}

// lockRequest is the command line of zkctl lock, cron or rerun.
type lockRequest struct {
	path    string
	program guard.Program

	shared, nonblock, retry, revocable bool
	wait, period                       duration
	busyCode                           uint8
	id, naming                         string
}

func (a *app) lock() *cobra.Command {
	var r lockRequest
	cmd := &cobra.Command{
		Use:   "lock PATH [flags] -- COMMAND [ARG...]",
		Short: "Run a command under a lock",
		Long: `Wait for the lock at PATH, run COMMAND, and release the lock when it exits.

If the lock is lost, the command and its descendants get TERM and then KILL
before anyone else can be granted it, even if zkctl is killed or stopped. What
the command leaves running gets 2 s, and is ended before the release. It gets
ZKCTL_LOCK_PATH, ZKCTL_LOCK_NODE and ZKCTL_FENCING_TOKEN. A zkctl lock inside
another on the same path fails at once instead of waiting for itself.

The exit code is the command's, or 128+N if signal N ended it, 126 if it cannot
be run, 127 if it is not found, 74 if the lock was lost, 75 if it was busy, and
0 if the tick of --once-per was already claimed.`,
		Example: `  zkctl lock /locks/deploy -- ./deploy.sh production
  zkctl lock -w 30s /locks/db -- sh -c 'migrate && seed'
  zkctl lock --once-per 1h /jobs/report -- ./report.sh`,
		ValidArgsFunction: a.completePath,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return usagef("lock takes a PATH, then --, then the command: zkctl lock /locks/deploy -- ./deploy.sh")
			}
			if err := r.parse(cmd, args); err != nil {
				return err
			}
			return a.runLocked(cmd.Context(), r, lockAsAsked)
		},
	}
	a.addRunFlags(cmd, &r)
	f := cmd.Flags()
	f.BoolVarP(&r.shared, "shared", "s", false, "take a shared (read) lock")
	f.BoolVarP(&r.nonblock, "nonblock", "n", false, "fail at once if the lock is busy")
	f.VarP(&r.wait, "wait", "w", "fail after this long, connecting included, such as 5 or 5s")
	f.Uint8VarP(&r.busyCode, "conflict-exit-code", "E", exitBusy, "exit `code` if the lock is busy")
	f.Var(&r.period, "once-per", "run only if no host has yet in this period, such as 1h")
	f.BoolVar(&r.retry, "retry", false, "with --once-per, wait for the run, and take over if it fails or crashes")
	return cmd
}

// addRunFlags adds what every command has that runs another under a lock.
func (a *app) addRunFlags(cmd *cobra.Command, r *lockRequest) {
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if errors.As(err, new(*pflag.NotExistError)) {
			return usagef("%w (a command and its flags go after --)", err)
		}
		return err
	})
	f := cmd.Flags()
	f.StringVar(&r.id, "id", "", "`name` that status shows for this holder (default host:pid)")
	f.BoolVarP(&a.verbose, "verbose", "v", false, "log connecting, waiting, holding and losing on stderr")
	f.BoolVar(&r.revocable, "revocable", false, "send the command TERM on zkctl revoke")
	f.StringVar(&r.naming, "naming", string(recipes.CuratorNames), "`style` of node name: "+strings.Join(namings, ", "))
}

// parse takes the path and the command, and checks all that can be checked without a server.
func (r *lockRequest) parse(cmd *cobra.Command, args []string) (err error) {
	given := cmd.Flags().Changed
	r.naming = strings.ToLower(strings.TrimSpace(r.naming))
	switch {
	case !slices.Contains(namings, r.naming):
		return usagef("--naming is one of %s, not %q", strings.Join(namings, ", "), r.naming)
	case r.nonblock && r.wait > 0:
		return usagef("-n and -w contradict each other")
	case given("once-per") && r.period == 0:
		return usagef("--once-per needs a period above zero")
	case given("once-per") && (r.shared || r.naming == curatorRW):
		return usagef("--once-per takes a mutex, so it cannot go with -s or --naming %s", curatorRW)
	case cmd.Name() != "lock" && r.naming == curatorRW:
		return usagef("a job takes a mutex, so it cannot go with --naming %s", curatorRW)
	case cmd.Name() == "lock" && r.retry && !given("once-per"):
		return usagef("--retry needs --once-per")
	}
	r.nonblock = r.nonblock || given("wait") && r.wait == 0
	r.path, err = zpath.Clean(args[0])
	if err != nil {
		return err
	}
	r.program, err = guard.Find(args[1:])
	return err
}

func (r lockRequest) options() (options []recipes.Option) {
	if r.naming != curatorRW {
		options = append(options, recipes.WithNaming(recipes.Naming(r.naming)))
	}
	if r.nonblock {
		options = append(options, recipes.WithMaxWait(0))
	} else if r.wait > 0 {
		options = append(options, recipes.WithMaxWait(r.wait.Duration()))
	}
	if r.retry {
		options = append(options, once.WithRetry())
	}
	return options
}

func lockAsAsked(ctx context.Context, s *session.Session, r lockRequest, fn work) error {
	options := r.options()
	switch {
	case r.period > 0:
		return once.New(s, r.path, r.period.Duration(), options...).Do(ctx, fn)
	case r.shared:
		return rwlock.New(s, r.path, options...).RDo(ctx, fn)
	case r.naming == curatorRW:
		return rwlock.New(s, r.path, options...).Do(ctx, fn)
	}
	return mutex.New(s, r.path, options...).Do(ctx, fn)
}
