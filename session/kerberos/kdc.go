package kerberos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/messages"

	"github.com/zkrecipes/zkrecipes/internal/errs"
)

// headStart is how long a KDC has before the next is asked too. gokrb5 alone would wait 5 s, longer than a hold can.
const headStart = 250 * time.Millisecond

// kdcs asks for a client's tickets. It uses gokrb5's single exchanges, since its Login starts a goroutine for renewals.
type kdcs struct {
	owner   principal
	keys    *keytab.Keytab
	profile profile
}

// question is one exchange with a KDC.
type question func(*client.Client) (messages.KDCRepFields, error)

func (k kdcs) logIn() (*ticket, error) {
	// A KDC answers in the first type for which the client has a key, which must be in the keytab too.
	var kinds []int32
	for _, entry := range k.keys.Entries {
		kinds = append(kinds, entry.Key.KeyType)
	}
	login, err := k.ask(k.owner.realm, func(c *client.Client) (messages.KDCRepFields, error) {
		request, err := messages.NewASReqForTGT(k.owner.realm, c.Config, k.owner.wireName())
		if err != nil {
			return messages.KDCRepFields{}, err
		}
		request.ReqBody.EType = slices.Concat(kinds, aes())
		reply, err := c.ASExchange(k.owner.realm, request, 0)
		return reply.KDCRepFields, err
	})
	if err != nil {
		return nil, fmt.Errorf("the Kerberos login of %s with its keytab: %w", k.owner, err)
	}
	return login, nil
}

func (k kdcs) ticketFor(server principal, login *ticket) (_ *ticket, err error) {
	if server.realm != k.owner.realm {
		login, err = k.trade(login, k.owner.granting(server.realm))
		if err != nil {
			return nil, err
		}
	}
	return k.trade(login, server)
}

func (k kdcs) trade(login *ticket, service principal) (*ticket, error) {
	traded, err := k.ask(service.realm, func(c *client.Client) (messages.KDCRepFields, error) {
		_, reply, err := c.TGSREQGenerateAndExchange(service.wireName(), service.realm, login.Ticket, login.key, false)
		return reply.KDCRepFields, err
	})
	if err != nil {
		return nil, fmt.Errorf("the Kerberos ticket for %s: %w", service, err)
	}
	return traded, nil
}

// ask returns the first ticket or refusal from a realm's KDCs, or else the last failure.
func (k kdcs) ask(realm string, q question) (*ticket, error) {
	c, err := k.profile.config()
	if err != nil {
		return nil, err
	}
	_, addresses, err := c.GetKDCs(realm, c.LibDefaults.UDPPreferenceLimit == 1) // numbered from 1
	if err != nil {
		return nil, fmt.Errorf("no KDC is known: %w", err)
	}
	type answer struct {
		ticket *ticket
		err    error
	}
	answers := make(chan answer, len(addresses))
	for next, left := 1, len(addresses); ; next++ {
		if address, more := addresses[next]; more {
			go func() {
				t, err := k.askOne(config.Realm{Realm: realm, KDC: []string{address}}, q)
				answers <- answer{t, err}
			}()
		}
		select {
		case a := <-answers:
			left--
			if a.err == nil || errors.Is(a.err, errs.ErrPermission) || left == 0 {
				return a.ticket, a.err
			}
		case <-time.After(headStart):
		}
	}
}

func (k kdcs) askOne(only config.Realm, q question) (granted *ticket, _ error) {
	c, err := k.profile.config()
	if err != nil {
		return nil, err
	}
	c.Realms = append(c.Realms, only) // a realm's last entry counts
	// With that on, gokrb5 rejects the answers of Active Directory.
	asker := client.NewWithKeytab(k.owner.name, k.owner.realm, k.keys, c, client.DisablePAFXFAST(true))
	defer asker.Destroy() // a referral starts a goroutine too
	err = safely(func() error {
		reply, err := q(asker)
		if err != nil {
			return classify(err)
		}
		granted = &ticket{Ticket: reply.Ticket, key: reply.DecryptedEncPart.Key, ends: reply.DecryptedEncPart.EndTime}
		return nil
	})
	return granted, err
}

// classify marks what trying again cannot mend. gokrb5 keeps a KDC's code only as text.
func classify(err error) error {
	failure, _ := errors.AsType[krberror.Krberror](err)
	if failure.RootCause == krberror.NetworkingError || failure.RootCause == krberror.EncodingError ||
		strings.Contains(err.Error(), "KDC_ERR_SVC_UNAVAILABLE") {
		return err
	}
	return fmt.Errorf("%w: %w", errs.ErrPermission, err)
}
