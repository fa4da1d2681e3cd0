// Package jdwp suspends one thread of a JVM at a breakpoint, through the Java Debug Wire Protocol.
//
// It assumes 8-byte identifiers, which every 64-bit OpenJDK uses.
package jdwp

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"

	"github.com/zkrecipes/zkrecipes/internal/wire"
)

// command is a JDWP command set in the high byte, and a command in the low byte.
type command uint16

const (
	classesBySignature command = 1<<8 | 2
	listMethods        command = 2<<8 | 5
	setEventRequest    command = 15<<8 | 1
)

const (
	handshake = "JDWP-Handshake"

	eventBreakpoint    = 2
	suspendEventThread = 1
	modifierCount      = 1
	modifierLocation   = 7
	typeTagClass       = 1
)

// header starts each packet. Code is the command of a request or event, and the error code of a reply.
type header struct {
	Length, ID uint32
	Flags      uint8
	Code       uint16
}

const (
	headerSize = 11
	flagReply  = 0x80
)

// Breakpoint suspends the first thread that enters a method, until Close.
type Breakpoint struct {
	conn        net.Conn
	isTriggered atomic.Bool
}

// SetBreakpoint attaches to the debug agent at address, and sets a breakpoint at the entry of a
// method of a loaded class. ctx bounds only this call.
func SetBreakpoint(ctx context.Context, address, className, methodName string) (*Breakpoint, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	b := &Breakpoint{conn: conn}
	defer context.AfterFunc(ctx, b.Close)()
	if err := b.install(className, methodName); err != nil {
		b.Close()
		return nil, fmt.Errorf("set a breakpoint at %s.%s: %w", className, methodName, err)
	}
	go func() {
		for err := error(nil); err == nil; {
			_, _, err = b.readPacket()
		}
	}()
	return b, nil
}

// IsTriggered reports whether a thread is suspended at the breakpoint.
func (b *Breakpoint) IsTriggered() bool { return b.isTriggered.Load() }

// Close detaches from the JVM, which removes the breakpoint and resumes the thread.
func (b *Breakpoint) Close() { _ = b.conn.Close() }

func (b *Breakpoint) install(className, methodName string) error {
	if _, err := io.WriteString(b.conn, handshake); err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, b.conn, int64(len(handshake))); err != nil {
		return err
	}
	classID, methodID, err := b.findMethod(className, methodName)
	if err != nil {
		return err
	}
	const modifierTotal, codeIndex, hitCount = 2, 0, 1
	request := wire.Record{eventBreakpoint, suspendEventThread}.Int(modifierTotal)
	request = append(request, modifierLocation, typeTagClass).Long(classID).Long(methodID).Long(codeIndex)
	_, err = b.sendCommand(setEventRequest, append(request, modifierCount).Int(hitCount))
	return err
}

func (b *Breakpoint) findMethod(className, methodName string) (classID, methodID int64, _ error) {
	classes, err := b.sendCommand(classesBySignature, wire.Record{}.Text("L"+strings.ReplaceAll(className, ".", "/")+";"))
	if err != nil {
		return 0, 0, err
	}
	if classes.Int() == 0 {
		return 0, 0, fmt.Errorf("class %s is not loaded", className)
	}
	classes.Take(1) // type tag
	classID = classes.Long()
	methods, err := b.sendCommand(listMethods, wire.Record{}.Long(classID))
	if err != nil {
		return 0, 0, err
	}
	for range methods.Int() {
		id, name, _, _ := methods.Long(), methods.Text(), methods.Text(), methods.Int()
		if name == methodName {
			return classID, id, nil
		}
	}
	return 0, 0, fmt.Errorf("class %s has no method %s", className, methodName)
}

// sendCommand sends one command and returns the body of its reply.
func (b *Breakpoint) sendCommand(c command, body wire.Record) (*wire.Reader, error) {
	packet, _ := binary.Append(nil, binary.BigEndian, header{Length: uint32(headerSize + len(body)), Code: uint16(c)})
	if _, err := b.conn.Write(append(packet, body...)); err != nil {
		return nil, err
	}
	for {
		h, reply, err := b.readPacket()
		switch {
		case err != nil:
			return nil, err
		case h.Flags != flagReply:
		case h.Code != 0:
			return nil, fmt.Errorf("JDWP command %#x failed with error code %d", c, h.Code)
		default:
			return reply, nil
		}
	}
}

// readPacket reads a reply or an event. It records a breakpoint event, which may precede the reply
// to the command that requested it.
func (b *Breakpoint) readPacket() (h header, _ *wire.Reader, _ error) {
	if err := binary.Read(b.conn, binary.BigEndian, &h); err != nil {
		return h, nil, err
	}
	body, err := io.ReadAll(io.LimitReader(b.conn, int64(h.Length)-headerSize))
	const eventKindOffset = 5 // after the suspend policy and the event count
	if h.Flags != flagReply && len(body) > eventKindOffset && body[eventKindOffset] == eventBreakpoint {
		b.isTriggered.Store(true)
	}
	return h, wire.NewReader(body), err
}
