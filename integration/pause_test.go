//go:build unix

package integration

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPausedHolderKnowsOfItsLossAsSoonAsItWakes(t *testing.T) {
	s := begin(t)
	holder := exec.CommandContext(s.ctx, os.Args[0], s.path)
	holder.Env, holder.Stderr = append(os.Environ(), holderEnv+"="+ensemble.ConnectString()), os.Stderr
	questions, err := holder.StdinPipe()
	require.NoError(t, err)
	out, err := holder.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, holder.Start())
	answers := bufio.NewScanner(out)
	require.True(t, answers.Scan())

	require.NoError(t, holder.Process.Signal(syscall.SIGSTOP))
	s.unlock(s.hold(s.client().mutex().Lock))
	_, err = fmt.Fprintln(questions)
	require.NoError(t, err)
	require.NoError(t, holder.Process.Signal(syscall.SIGCONT))

	require.True(t, answers.Scan())
	require.Equal(t, "lost: true true", answers.Text())
	require.NoError(t, holder.Wait())
}
