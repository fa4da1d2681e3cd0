// Package curator runs Apache Curator, from Debian's jars, in a JVM that takes its rounds over a pipe.
package curator

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/zkrecipes/zkrecipes/bench/internal/child"
	"github.com/zkrecipes/zkrecipes/bench/internal/contest"
	"github.com/zkrecipes/zkrecipes/bench/internal/load"
)

// Name is Curator's name as a contestant.
const Name = "Curator"

//go:embed java
var sources embed.FS

var jars = []string{"slf4j-nop", "curator-recipes", "curator-framework", "curator-client", "zookeeper", "jackson-databind"}

// Driver is the compiled Java program.
type Driver struct{ dir string }

// Compile builds the driver in a temporary directory.
func Compile(ctx context.Context) (*Driver, error) {
	dir, err := os.MkdirTemp("", "zkrecipes-curator")
	if err != nil {
		return nil, err
	}
	d := &Driver{dir}
	if err := os.CopyFS(dir, sources); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	src := filepath.Join(dir, "java")
	javac := exec.CommandContext(ctx, "javac", "-cp", d.classPath(), "-d", dir, "-sourcepath", src, filepath.Join(src, "Driver.java"))
	if out, err := javac.CombinedOutput(); err != nil {
		err = fmt.Errorf("compile the Curator driver (it needs a JDK and libcurator-recipes-java): %w\n%s", err, out)
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close removes the compiled program.
func (d *Driver) Close() error { return os.RemoveAll(d.dir) }

func (d *Driver) classPath() string {
	path := []string{d.dir}
	for _, jar := range jars {
		path = append(path, "/usr/share/java/"+jar+".jar")
	}
	return strings.Join(path, ":")
}

// JVM is a running driver. It stays warm from one round to the next.
type JVM struct{ *child.Process }

// Start runs the driver in a new JVM.
func (d *Driver) Start() (JVM, error) {
	// A heap of fixed size spends no round growing.
	p, err := child.Start("java", "-Xms512m", "-Xmx512m", "-cp", d.classPath(), "Driver")
	return JVM{p}, err
}

// Join opens a round's sessions.
func (j JVM) Join(ctx context.Context, r load.Round) (contest.Team, error) {
	_, err := j.call(ctx, "join", r)
	return team{j, r}, err
}

// Lead opens a session and returns once its LeaderLatch on the round's root leads.
func (j JVM) Lead(ctx context.Context, r load.Round) error {
	if _, err := j.Join(ctx, r); err != nil {
		return err
	}
	_, err := j.call(ctx, "lead", r)
	return err
}

func (j JVM) call(ctx context.Context, op string, r load.Round) (t load.Tally, err error) {
	err = j.Ask(ctx, struct {
		Op            string
		Round         load.Round
		Lease, Settle time.Duration
	}{op, r, load.Lease, r.Settle()}, &t)
	return t, err
}

type team struct {
	jvm   JVM
	round load.Round
}

func (t team) Play(ctx context.Context) (load.Tally, error) { return t.jvm.call(ctx, "play", t.round) }

func (t team) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), load.Lease)
	defer cancel()
	_, err := t.jvm.call(ctx, "close", t.round)
	return err
}
