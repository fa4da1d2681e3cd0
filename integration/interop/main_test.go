package interop

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/zkrecipes/zkrecipes/integration/testkit"
	"github.com/zkrecipes/zkrecipes/zktest"
)

// All tests share one server, one JVM and one Python process.
var (
	connect        string
	curator, kazoo *peer
)

// The manifest of the first jar names all that Curator needs.
const classPath = "/usr/share/java/curator-recipes.jar:/usr/share/java/slf4j-nop.jar"

func TestMain(m *testing.M) {
	testkit.Main(m, run)
}

func run(tests func() error) (err error) {
	// By default an empty container stays for up to a minute.
	ensemble, err := zktest.Launch(context.Background(), zktest.WithProperty("znode.container.checkIntervalMs", "500"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ensemble.Close()) }()
	connect = ensemble.ConnectString()

	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	java := exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-cp", classPath, "testdata/CuratorPeer.java", connect)
	curator, err = startPeer(ctx, java)
	if err != nil {
		return fmt.Errorf("start Curator, which needs the Debian packages default-jdk-headless and libcurator-recipes-java: %w", err)
	}
	defer func() { err = errors.Join(err, curator.stop()) }()

	// Another python3 on the PATH would not see Debian's modules.
	python := exec.Command("/usr/bin/python3", "-I", "-X", "utf8", "testdata/kazoo_peer.py", connect)
	kazoo, err = startPeer(ctx, python)
	if err != nil {
		return fmt.Errorf("start kazoo, which needs the Debian package python3-kazoo: %w", err)
	}
	defer func() { err = errors.Join(err, kazoo.stop()) }()

	return tests()
}
