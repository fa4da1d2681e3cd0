package zktest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkrecipes/zkrecipes/zktest"
)

// A create whose reply is lost fails for the client, yet the node is there.
// In a test, zktest.Start(t) takes the place of Launch and Close.
func Example() {
	e, err := zktest.Launch(context.Background())
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = e.Close() }()

	link := e.Link()
	conn, _, err := zk.Connect([]string{link.ConnectString()}, 10*time.Second, zk.WithLogInfo(false))
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()

	lost := link.LoseReply(zktest.Create)
	_, err = conn.Create("/job", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
	<-lost
	fmt.Println("client:", err)

	stats, err := e.Servers()[0].Stats()
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("ephemeral nodes:", stats.Ephemerals)
	// Output:
	// client: zk: connection closed
	// ephemeral nodes: 1
}
