// Package zkconn adapts go-zookeeper, and is the only package that imports it.
//
// A Conn is exactly one ZooKeeper session, over a series of Links (TCP connections). Its
// calls are safe from many goroutines. A read is repeated after a lost connection, and
// withdrawn if its context ends before it is sent; once sent it blocks until it is
// answered. A write reports ErrInterrupted.
//
// The client does the handshake, pings, plain reads and writes. The socket under it sends
// the rest by itself: SASL, credentials, all that concerns watches, lease rounds, multiRead
// and the session's close. The client never sees those frames.
//
// That relies on behaviour that go-zookeeper does not document. Each point has a test
// in client_test.go:
//
//   - It passes each request to one Write call, whole, under a positive xid.
//   - It writes nothing but its hello until it has read the server's welcome.
//   - It has failed the requests of one connection before it dials the next, and never resends them.
//   - It asks its HostProvider before each dial, and on "retryStart" it notices Close.
//   - It reports an unknown code as "unknown error: N".
//   - It fails to decode the result of a container's create inside a Multi, and
//     returns the results before that.
package zkconn
