package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/moby/moby/client"
)

// Debian returns an image of the ZooKeeper in a Debian suite, building it on
// first use. Processes that ask at once share one build.
func Debian(ctx context.Context, docker client.APIClient, suite string) (string, error) {
	name := debianName(suite)
	if cached(ctx, docker, name) {
		return name, nil
	}
	lock := flock.New(filepath.Join(os.TempDir(), "zktest-"+suite+".lock"))
	if _, err := lock.TryLockContext(ctx, 250*time.Millisecond); err != nil {
		return "", fmt.Errorf("wait for the build of %s: %w", name, err)
	}
	defer func() { _ = lock.Unlock() }()
	if cached(ctx, docker, name) {
		return name, nil
	}
	log.Printf("zktest: building %s from Debian's packages; this takes a few minutes, once", name)
	if err := build(ctx, docker, suite); err != nil {
		return "", fmt.Errorf("build %s (needs root, apt and debootstrap): %w", name, err)
	}
	return name, nil
}

func debianName(suite string) string { return "zktest-debian:" + suite }

func build(ctx context.Context, docker client.APIClient, suite string) error {
	mirror, err := aptMirror(ctx)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "zktest-build-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	root, archive := filepath.Join(dir, "root"), filepath.Join(dir, "root.tar")
	for _, step := range [][]string{
		// All current suites use the script of sid, and an older debootstrap has none under a newer suite's name.
		{"debootstrap", "--variant=minbase", suite, root, mirror, "sid"},
		// Left to debootstrap, the choice of a Java runtime falls on one that needs a desktop.
		{"unshare", "--pid", "--kill-child", "--mount-proc", "--root", root,
			"env", "DEBIAN_FRONTEND=noninteractive", "TMPDIR=/tmp",
			"apt-get", "install", "--yes", "--no-install-recommends", "default-jre-headless", "zookeeper"},
		{"tar", "-cf", archive, "-C", root, "--one-file-system",
			"--exclude=./var/cache/apt", "--exclude=./var/lib/apt", "--exclude=./usr/share/doc", "."},
	} {
		if _, err := run(ctx, step[0], step[1:]...); err != nil {
			return err
		}
	}
	return load(ctx, docker, archive, debianName(suite))
}

// aptMirror returns the Debian archive that this machine installs from.
func aptMirror(ctx context.Context) (string, error) {
	out, err := run(ctx, "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
	if err != nil {
		return "", err
	}
	mirrors := strings.Fields(out)
	if len(mirrors) == 0 {
		return "", errors.New("apt knows no Debian mirror: run apt-get update")
	}
	return mirrors[0], nil
}

func load(ctx context.Context, docker client.APIClient, archive, name string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	source := client.ImageImportSource{Source: file, SourceName: "-"}
	progress, err := docker.ImageImport(ctx, source, name, client.ImageImportOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = progress.Close() }()
	report, err := io.ReadAll(progress)
	if err == nil && !cached(ctx, docker, name) {
		return fmt.Errorf("import: %s", report)
	}
	return err
}

func run(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	// Interrupted rather than killed, debootstrap unmounts what it mounted.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, out[max(0, len(out)-1000):])
	}
	return string(out), nil
}
