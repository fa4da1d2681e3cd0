package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"golang.org/x/sync/singleflight"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/sasl"
	"github.com/zkrecipes/zkrecipes/session"
)

// ticket is a Kerberos ticket, and the key that goes with it.
type ticket struct {
	messages.Ticket
	key      types.EncryptionKey
	ends     time.Time
	accepted atomic.Bool // by a server, at some time
}

func (t *ticket) valid() bool { return t != nil && time.Now().Before(t.ends) }

// source is where a client's tickets come from. An error about its file is no
// refusal: the file was good at first, and may be in the middle of its replacement.
type source interface {
	client() principal
	ticketFor(server principal, p profile) (*ticket, error)
}

// tickets keeps a client's service tickets.
type tickets struct {
	source  source
	service service
	profile profile
	realmOf func(host string) string
	asking  singleflight.Group

	mu   sync.Mutex
	kept map[principal]*ticket
}

func newTickets(s settings, open func(profile) (source, error)) (*tickets, error) {
	service, err := parseService(s.service)
	if err != nil {
		return nil, err
	}
	p, err := readProfile(s.config)
	if err != nil {
		return nil, fmt.Errorf("krb5.conf: %w", err)
	}
	c, err := p.config()
	if err != nil {
		return nil, err
	}
	source, err := open(p)
	if err != nil {
		return nil, err
	}
	realmOf := func(host string) string { return cmp.Or(c.ResolveRealm(host), source.client().realm) }
	return &tickets{source: source, service: service, profile: p, realmOf: realmOf, kept: map[principal]*ticket{}}, nil
}

func (t *tickets) mechanism(ctx context.Context, host string) (session.SASLExchange, error) {
	server := t.service.on(host, t.realmOf)
	held, err := t.get(ctx, server)
	if err != nil {
		return nil, err
	}
	return func(send sasl.Send) error {
		err := present(send, t.source.client(), held)
		if err == nil {
			held.accepted.Store(true)
		}
		if !errors.Is(err, errs.ErrPermission) {
			return err
		}
		t.keep(server, nil)
		if held.accepted.Load() {
			// No refusal yet: the server may have a new key, for which the next attempt gets a ticket.
			return fmt.Errorf("the server no longer takes the Kerberos ticket for %s", server)
		}
		return sasl.Explain(err, fmt.Sprintf("it does not take a Kerberos ticket for %s; "+
			"it may have another principal, key or time, or want DIGEST-MD5", server))
	}, nil
}

// get leaves a request to finish when ctx ends: gokrb5 cannot be interrupted, but gives up
// after 10 s. The next attempt then joins it, or finds its ticket.
func (t *tickets) get(ctx context.Context, server principal) (*ticket, error) {
	t.mu.Lock()
	kept := t.kept[server]
	t.mu.Unlock()
	if kept.valid() {
		return kept, nil
	}
	select {
	case result := <-t.asking.DoChan(server.String(), func() (any, error) { return t.fetch(server) }):
		return result.Val.(*ticket), result.Err
	case <-ctx.Done():
		return nil, fmt.Errorf("no answer yet from the KDC about a Kerberos ticket for %s", server)
	}
}

func (t *tickets) fetch(server principal) (*ticket, error) {
	fetched, err := t.source.ticketFor(server, t.profile)
	t.keep(server, fetched)
	return fetched, err
}

func (t *tickets) keep(server principal, held *ticket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept[server] = held
}
