// Package zktest gives a test a real ZooKeeper ensemble, and faults to put it
// through.
//
//	e := zktest.Start(t, zktest.WithServers(3))
//	link := e.Link()
//	client := connect(link.ConnectString())
//	link.Drop() // the client now hears nothing
//
// A [Server] can be stopped, paused or cut off from its peers. A [Link] stands
// between one client and the servers, and can reset, drop, refuse or delay its
// traffic, lose one reply, or expire its session. Any ZooKeeper client will do,
// in this process or another. Everything is safe for concurrent use.
//
// The runtime [Memory] needs no JVM, and runs in virtual time under testing/synctest.
//
// Real servers run in containers, or without Docker as local JVMs. None outlives the
// process that started it, even if that is killed. Three environment variables
// set defaults, which options override:
//
//	ZKTEST_RUNTIME  docker or local
//	ZKTEST_IMAGE    an image to use instead of the official one
//	ZKTEST_DEBIAN   bookworm (ZooKeeper 3.8) or trixie (3.9): build an image from Debian's packages
package zktest
