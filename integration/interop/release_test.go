package interop

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
)

// releaseCommit is the latest release. The checkout must have its history.
const releaseCommit = "f49016a"

// startReleasePeer builds testdata/releasepeer against releaseCommit, and runs it until the test ends.
func startReleasePeer(t *testing.T) *peer {
	directory := t.TempDir()
	archive := filepath.Join(directory, "release.tar")
	testkit.Run(t, testkit.Root(t), "git", "archive", "--output", archive, releaseCommit)
	testkit.Run(t, directory, "tar", "-xf", archive)
	testkit.Run(t, "", "cp", "-r", "testdata/releasepeer", directory)
	testkit.Run(t, directory, "env", "GOWORK=off", "go", "build", "-trimpath", "-o", "peer", "./releasepeer")
	p, err := startPeer(testkit.Context(t), exec.Command(filepath.Join(directory, "peer"), connect))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.stop()) })
	return p
}
