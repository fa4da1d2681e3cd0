package protocol

import (
	"fmt"
	"io"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// CloseSession takes a session over on a new connection, presents auth, and asks to close it. It
// reports whether the session was gone already: the one proof that it is.
func CloseSession(conn io.ReadWriter, session wire.Session, auth wire.Request) (gone bool, err error) {
	frame, err := exchange(conn, session.Hello(0))
	if err != nil {
		return false, err
	}
	if granted, err := wire.ParseWelcome(frame); err != nil || granted.ID == 0 {
		return err == nil, err
	}
	return false, sendAndClose(conn, auth, nil)
}

// LogTransactions opens a session, presents auth, commits count transactions that change no znode,
// and closes the session.
func LogTransactions(conn io.ReadWriter, auth wire.Request, count int) error {
	const timeoutMillis = 10_000
	if _, err := exchange(conn, wire.Session{Timeout: timeoutMillis}.Hello(0)); err != nil {
		return err
	}
	return sendAndClose(conn, auth, slices.Repeat([]wire.Request{wire.Probe()}, count))
}

// sendAndClose presents auth, sends requests pipelined, and closes the connection's session.
func sendAndClose(conn io.ReadWriter, auth wire.Request, requests []wire.Request) error {
	const authXid = -4
	frame, err := exchange(conn, auth.Frame(authXid))
	if err != nil {
		return err
	}
	if code := wire.ParseReply(frame).Code; code != wire.OK {
		return fmt.Errorf("the server refused zktest's credentials (error %d)", code)
	}
	requests = append(requests, wire.Request{Op: wire.OpCloseSession})
	var frames []byte
	for i, request := range requests {
		frames = append(frames, request.Frame(int32(i+1))...)
	}
	_, err = conn.Write(frames)
	for i := 0; i < len(requests) && err == nil; i++ {
		_, err = wire.ReadFrame(conn)
	}
	return err
}

func exchange(conn io.ReadWriter, frame []byte) ([]byte, error) {
	if _, err := conn.Write(frame); err != nil {
		return nil, err
	}
	return wire.ReadFrame(conn)
}
