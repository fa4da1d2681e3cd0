// Package server gives the public packages' examples a real ZooKeeper. They cannot import
// zktest, or Docker would be in every user's module graph, so it runs in a process of its own.
package server

import (
	"bufio"
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Main is the TestMain of a package whose examples connect to $ZK_SERVERS. Under -short it skips them.
func Main(m *testing.M) {
	flag.Parse()
	run := withServer
	if testing.Short() {
		run = withoutExamples
	}
	err := run(m)
	if err != nil {
		log.Fatal(err)
	}
}

func withoutExamples(m *testing.M) error {
	err := flag.Set("test.skip", "^Example")
	m.Run()
	return err
}

func withServer(m *testing.M) error {
	serve := exec.Command("go", "run", "github.com/zkrecipes/zkrecipes/integration/serve")
	serve.Stderr = os.Stderr
	in, inErr := serve.StdinPipe()
	out, outErr := serve.StdoutPipe()
	err := errors.Join(inErr, outErr, serve.Start())
	if err != nil {
		return err
	}
	connect, err := bufio.NewReader(out).ReadString('\n')
	if err == nil {
		err = os.Setenv("ZK_SERVERS", strings.TrimSpace(connect))
		m.Run()
	}
	return errors.Join(err, in.Close(), serve.Wait())
}
