package kerberos

import (
	"context"
	"encoding/asn1"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/require"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/sasl"
	"github.com/zkrecipes/zkrecipes/session"
)

var sessionKey = types.EncryptionKey{KeyType: etypeID.AES128_CTS_HMAC_SHA1_96, KeyValue: []byte("a key of sixteen")}

// slowSource takes a minute for a ticket that lasts an hour.
type slowSource struct{ asked atomic.Int32 }

func (*slowSource) client() principal { return principal{"anna", "A"} }

func (s *slowSource) ticketFor(server principal, _ profile) (*ticket, error) {
	s.asked.Add(1)
	time.Sleep(time.Minute)
	return &ticket{Ticket: messages.Ticket{Realm: server.realm, SName: server.wireName()}, key: sessionKey, ends: time.Now().Add(time.Hour)}, nil
}

func withSlowSource(t *testing.T, test func(*testing.T, *slowSource, session.SASLMechanism)) {
	synctest.Test(t, func(t *testing.T) {
		slow := new(slowSource)
		mechanism, err := newMechanism([]Option{noConfig}, func(profile) (source, error) { return slow, nil })
		require.NoError(t, err)
		test(t, slow, mechanism)
	})
}

func connect(t *testing.T, mechanism session.SASLMechanism, server sasl.Send) error {
	exchange, err := mechanism(t.Context(), "zk1")
	require.NoError(t, err)
	return exchange(server)
}

// accepting is a server that can read the ticket, and offers these security layers.
func accepting(t *testing.T, layers byte) sasl.Send {
	return func(token []byte) ([]byte, error) {
		if new(gssapi.WrapToken).Unmarshal(token, false) == nil {
			return nil, nil
		}
		var outer asn1.RawValue
		_, err := asn1.Unmarshal(token, &outer)
		require.NoError(t, err)
		var request messages.APReq
		require.NoError(t, request.Unmarshal(outer.Bytes[len(requestHeader):]))
		require.NoError(t, request.DecryptAuthenticator(sessionKey))
		offer := gssapi.WrapToken{Flags: 1, EC: 12, Payload: []byte{layers, 0, 0, 0}}
		require.NoError(t, offer.SetCheckSum(request.Authenticator.SubKey, keyusage.GSSAPI_ACCEPTOR_SEAL))
		return offer.Marshal()
	}
}

func answering(token []byte, err error) sasl.Send {
	return func([]byte) ([]byte, error) { return token, err }
}

func TestAttemptsShareOneRequestAndItsTicketUntilThatExpires(t *testing.T) {
	withSlowSource(t, func(t *testing.T, slow *slowSource, mechanism session.SASLMechanism) {
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := mechanism(ctx, "zk1")
			cancel()
			require.ErrorContains(t, err, "KDC")
			require.NotErrorIs(t, err, errs.ErrPermission)
		}
		time.Sleep(time.Hour)
		require.NoError(t, connect(t, mechanism, accepting(t, noSecurityLayer)))
		require.ErrorIs(t, connect(t, mechanism, answering(nil, io.EOF)), io.EOF)
		require.NoError(t, connect(t, mechanism, accepting(t, noSecurityLayer)))
		require.EqualValues(t, 1, slow.asked.Load())
		time.Sleep(time.Minute)
		require.NoError(t, connect(t, mechanism, accepting(t, noSecurityLayer)))
		require.EqualValues(t, 2, slow.asked.Load())
	})
}

func TestOnlyANewTicketsRejectionIsARefusal(t *testing.T) {
	withSlowSource(t, func(t *testing.T, slow *slowSource, mechanism session.SASLMechanism) {
		require.NoError(t, connect(t, mechanism, accepting(t, noSecurityLayer)))
		err := connect(t, mechanism, answering(nil, sasl.ErrRejected))
		require.Error(t, err)
		require.NotErrorIs(t, err, errs.ErrPermission)
		err = connect(t, mechanism, answering(nil, sasl.ErrRejected))
		require.ErrorIs(t, err, errs.ErrPermission)
		require.ErrorContains(t, err, "zookeeper/zk1@A")
		require.EqualValues(t, 2, slow.asked.Load())
	})
}

func TestTheServerMustProveItselfOnEachConnection(t *testing.T) {
	withSlowSource(t, func(t *testing.T, _ *slowSource, mechanism session.SASLMechanism) {
		var earlier []byte
		require.ErrorIs(t, connect(t, mechanism, func(token []byte) ([]byte, error) {
			earlier, _ = accepting(t, noSecurityLayer)(token)
			return nil, io.EOF
		}), io.EOF)
		for cause, server := range map[string]sasl.Send{
			"could not read": answering(earlier, nil), "no GSSAPI wrap token": answering([]byte("welcome"), nil),
			"JAAS": answering(nil, nil), "security layer": accepting(t, 4),
		} {
			err := connect(t, mechanism, server)
			require.ErrorIs(t, err, errs.ErrPermission)
			require.ErrorContains(t, err, cause)
		}
	})
}

func TestAKDCWithoutItsDatabaseIsNoRefusal(t *testing.T) {
	answer := func(code int32) error {
		return classify(fmt.Errorf("login: %w", krberror.Errorf(messages.KRBError{ErrorCode: code}, krberror.KDCError, "AS")))
	}
	require.NotErrorIs(t, answer(errorcode.KDC_ERR_SVC_UNAVAILABLE), errs.ErrPermission)
	require.ErrorIs(t, answer(errorcode.KDC_ERR_CLIENT_REVOKED), errs.ErrPermission)
}
